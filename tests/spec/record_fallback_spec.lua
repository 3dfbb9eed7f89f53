-- Errors are injected into perf_event_open() by tests/data/record/refuse.c.
local recording = require "recording"
local support = require "support"

local must, sh, tally, types = recording.must, recording.sh, recording.tally, recording.types
local EPERM, ENOENT, ESRCH, E2BIG, EACCES = 1, 2, 3, 7, 13
local EBUSY, EINVAL, EMFILE, ENOSYS, EOPNOTSUPP = 16, 22, 24, 38, 95

local function refusing(conditions, words)
  return sh(("refusing '%s' perfscript record %s -- workload spin 20"):format(conditions, words))
end

local function recorded(run)
  assert.equal(0, run.status, run.stderr)
  assert.truthy(tally(run.data, "e.symbol").work)
  support.must("perf script", run.folder)
  return run
end

-- Of the calls that succeeded on the target: how often each thread, CPU and event was opened, and by how many callers.
local function opened(run)
  local times, callers, caller_count = {}, {}, 0
  for caller, what in support.read(run.folder .. "/calls"):gmatch "(%d+) ([1-9]%d* %d+ %d+ %d+) 0\n" do
    times[what] = (times[what] or 0) + 1
    caller_count, callers[caller] = caller_count + (callers[caller] and 0 or 1), true
  end
  local how_often = {}
  for _, count in pairs(times) do how_often[count] = (how_often[count] or 0) + 1 end
  return how_often, caller_count
end

describe("when the kernel refuses, record", function()
  local function cpus()
    return tonumber(support.must("getconf _NPROCESSORS_ONLN").stdout)
  end

  local function need(...)
    support.need(pending, "cc", "recording", ...)
  end

  it("lowers the precision, and says so if a level was asked for", function()
    need()
    local run = recorded(refusing("precise=" .. EOPNOTSUPP, "-e cpu-clock:upp"))
    assert.matches("precise_ip: 1", support.must("perf evlist -v", run.folder).stdout)
    assert.matches("recorded with precise_ip 1", run.stderr)
    assert.not_matches("precise", recorded(refusing("precise=" .. EINVAL, "-e cpu-clock:uP")).stderr)
  end)

  for _, jobs in ipairs { 1, 4 } do
    it(("drops threads that have exited, and resumes where it stopped, with %d workers"):format(jobs), function()
      need()
      local run = must(([[start idle 200
        gone=$(ls /proc/$target/task | sed -n '2~20s/.*/thread-&=%d/p')
        refusing "$gone" perfscript record --open-jobs %d -e cpu-clock:u,faults:u -p $target true]])
        :format(ESRCH, jobs))
      assert.same({ [1] = 191 * cpus() * 2 }, (opened(run)))
      assert.same({ tostring(191 * cpus()), tostring(191 * cpus()) }, types(run.data, "#t.ids"))
      if jobs == 1 then assert.equal(1, select(2, opened(run))) end
    end)
  end

  it("reopens an event that changed after some threads had it", function()
    need()
    local run = must(([[start busy 200
      refusing "picky-$(ls /proc/$target/task | sed -n 150p)=%d" \
        perfscript record --open-jobs 1 -e cpu-clock:u -p $target -- workload spin 20]]):format(EINVAL))
    assert.not_matches("build_id", support.must("perf evlist -v", recorded(run).folder).stdout)
    assert.same({ tostring(202 * cpus()) }, types(run.data, "#t.ids"))
    assert.truthy(opened(run)[3])
  end)

  it("raises its descriptor limit, and not the command's", function()
    need()
    local run = must [[start idle 100; ulimit -Sn 40
      refusing '' perfscript record -e cpu-clock:u -p $target -- sh -c 'ulimit -Sn']]
    assert.equal("40\n", run.stdout)
    assert.same({ [1] = 101 * cpus() }, (opened(run)))
  end)

  it("gives the command the descriptors that it was given, and not a script's files", function()
    need()
    local run = must [[exec 7>given; ls /proc/self/fd >alone
      perfscript record -q -e cpu-clock:u --eval 'log = io.open("log", "w")' --report out.json \
        -- ls /proc/self/fd >recorded
      cmp alone recorded; grep -x 7 recorded]]
    assert.equal("7\n", run.stdout)
  end)

  it("drops what an older kernel lacks, and no more", function()
    need()
    local function attr(run) return support.must("perf evlist -v", recorded(run).folder).stdout end
    local recent = attr(refusing("lost=" .. EINVAL, "-e cpu-clock:u,faults:u"))
    assert.not_matches("LOST", recent)
    assert.matches("build_id: 1", recent)

    local run = refusing(("lost=%d build_id=%d ksymbol=%d switch=%d"):format(EINVAL, E2BIG, EINVAL, EINVAL),
      "-e cpu-clock:u --switch-events")
    assert.not_matches("ksymbol", attr(run))
    assert.matches("cannot record context switches", run.stderr)
    assert.matches(recording.workload(), support.must("perf buildid-list", run.folder).stdout, 1, true)
  end)

  it("samples no faster than is allowed", function()
    need()
    assert.matches("perf_event_max_sample_rate", recorded(refusing("", "-e cpu-clock:u -F 100000000")).stderr)
  end)

  it("uses cpu-clock for cycles, and user space only, saying both", function()
    need()
    local run = recorded(refusing(("kernel=%d hardware=%d"):format(EACCES, ENOENT), ""))
    assert.same({ "cpu-clock:u" }, types(run.data, "t.name"))
    assert.matches("user space only.*sysctl kernel.perf_event_paranoid=1.*cpu%-clock stands in for cycles", run.stderr)
  end)

  it("needs no fallback for -F max", function()
    need()
    local limit = support.read "/proc/sys/kernel/perf_event_max_sample_rate":match "%d+"
    local run = must "perfscript record -e cpu-clock:u -F max -- true"
    assert.matches("sample_freq }: " .. limit .. ",", support.must("perf evlist -v", run.folder).stdout, 1, true)
    assert.not_matches("warning", run.stderr)
  end)

  it("leaves out an optional event, at no cost to the others", function()
    need()
    local script = support.script [[
      perf.script { events = { "cpu-clock:u" }, record = { optional_events = { "branches:u" } } }]]
    local function attrs(run) return support.must("perf evlist -v", run.folder).stdout end
    local alone = attrs(recorded(refusing("", "-e cpu-clock:u")))
    for _, errno in ipairs { EBUSY, EINVAL } do
      local run = recorded(refusing("hardware=" .. errno, "-s " .. script))
      assert.same({ "cpu-clock:u" }, types(run.data, "t.name"))
      assert.matches("leaving out branches:u", run.stderr)
      assert.equal(alone, attrs(run))
    end
  end)

  for _, case in ipairs {
    { "hardware=" .. ENOENT, "instructions:u", "cannot record instructions:u: this machine does not support it" },
    { "all=" .. EPERM, "cpu-clock", "permission denied: .*perf_event_" },
    { "kernel=" .. EACCES, "cpu-clock:k", "cannot record cpu%-clock:k: permission denied" },
    { "tracepoint=" .. EACCES, "sched:sched_switch", "permission denied", "tracepoints" },
    { "all=" .. ENOSYS, "cpu-clock", "has no perf_event_open" },
    { "target=" .. EMFILE, "cpu-clock:u", "ulimit %-n %d+" },
    { "target=" .. EINVAL, "cpu-clock:u", "Invalid argument" },
    { "target=" .. ESRCH, "cpu-clock:u", "ended before it could be recorded" },
  } do
    it("explains " .. case[1] .. ", and runs and writes nothing", function()
      need(case[4])
      local run = sh(("refusing %s perfscript record -e %s -- touch ran; status=$?; ls; exit $status")
        :format(case[1], case[2]))
      assert.equal(1, run.status)
      assert.matches(case[3], run.stderr)
      assert.equal("calls\n", run.stdout)
    end)
  end
end)
