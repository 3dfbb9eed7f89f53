-- perf record's everyday flags. Those that record a whole machine are in guest_spec.lua.
local recording = require "recording"
local support = require "support"

local must, sh, tally, types = recording.must, recording.sh, recording.tally, recording.types

local function evlist(run, flags)
  return support.must("perf evlist " .. flags, run.folder).stdout
end

local function perf_lines(run)
  return #support.lines(support.must("perf script -F tid", run.folder).stdout)
end

describe("record", function()
  it("applies each --filter to the -e before it", function()
    support.need(pending, "cc", "tracepoints")
    local run = must [[perfscript record -e syscalls:sys_enter_write --filter 'count > 100' --filter 'fd == 1' \
      -e syscalls:sys_exit_write -- sh -c 'printf %50s x; printf %200s x; printf %300s x >&2' 2>/dev/null]]
    assert.same({ ["syscalls:sys_enter_write"] = 3, ["syscalls:sys_exit_write"] = 3 },
      tally(must [[perfscript record -e 'syscalls:sys_*_write' -- sh -c 'echo; echo; echo']].data, "e.name"))
    local counts = tally(run.data, "e.name")
    assert.equal(3, counts["syscalls:sys_exit_write"])
    assert.equal(2, counts["syscalls:sys_enter_write"]) -- the shell writes to stderr through descriptor 1 too
  end)

  it("records groups, and with :S the counts of all in the leader's samples", function()
    support.need(pending, "cc", "recording")
    local run = must "perfscript record -e '{cpu-clock,page-faults}:u,cs:u' -- workload spin 20"
    assert.equal("{cpu-clock:u,page-faults:u}\ncs:u\n", evlist(run, "-g"):gsub("anon group ", "") .. "")
    run = must "perfscript record -i -e '{cpu-clock,task-clock}:uS' -c 1000000 -- workload work 50"
    local counts = tally(run.data, "e.name")
    assert.is_true(counts["cpu-clock:uS"] > 5)
    assert.equal(counts["cpu-clock:uS"], counts["task-clock:uS"])
    assert.equal(2 * counts["cpu-clock:uS"], perf_lines(run))
  end)

  it("gives each event the stacks that its terms ask for", function()
    support.need(pending, "cc", "recording")
    local list = "cpu-clock/call-graph=dwarf,stack-size=1024/u,faults/call-graph=no/u,cs:u"
    local run = must("perfscript record --call-graph fp,64 -e " .. list .. " true")
    assert.same({ "true\t1024\t64", "false\t0\t0", "true\t0\t64" },
      types(run.data, "t.has.callchain == true, t.attr.sample_stack_user, t.attr.sample_max_stack"))
  end)

  it("records only the threads of -t", function()
    support.need(pending, "cc", "recording")
    local run = must [[start busy 3; tid=$(grep -l busy /proc/$target/task/*/comm | cut -d/ -f5)
      perfscript record -e cpu-clock:u -C 0-$(($(nproc --all) - 1)) -t $tid -- workload spin 50]]
    assert.same({ support.must("nproc --all").stdout:match "%d+" }, types(run.data, "#t.ids"))
    assert.truthy(tally(run.data, "e.comm, e.symbol")["busy\twork"])
  end)

  it("records the processes of the user of -u", function()
    support.need(pending, "cc", "setpriv", "recording")
    local AS_OTHER = "setpriv --reuid 63917 --regid 63917 --clear-groups "
    if support.sh(AS_OTHER .. "true").status ~= 0 then pending "needs root" end
    local run = must(AS_OTHER .. [[sh -c 'while :; do :; done' & trap "kill $!" EXIT
      await grep -qx sh /proc/$!/comm; echo $!
      perfscript record -e cpu-clock:u -u 63917 -- workload spin 50]])
    assert.same({ tally(run.data, "'all'").all }, { tally(run.data, "e.pid")[run.stdout:match "%d+"] })
  end)

  it("waits for -D, and still names what was mapped before", function()
    support.need(pending, "cc", "tracepoints")
    local run = must "perfscript record -D 60000 -e syscalls:sys_enter_getppid -- workload calls 100"
    assert.same({}, tally(run.data, "e.name"))
    run = must "perfscript record -D 50 -e cpu-clock:u -- workload spin 200"
    assert.truthy(tally(run.data, "e.symbol").work)
  end)

  it("stops at --duration and at --max-size, and ends the command", function()
    support.need(pending, "cc", "tracepoints")
    assert.matches("ended by signal 15", must "perfscript record --duration 50ms -e cpu-clock:u -- sleep 100".stderr)
    local run = must "perfscript record --max-size 1M -m 16 -e syscalls:sys_enter_getppid workload calls 1000000000"
    assert.matches("stopped at %-%-max%-size", run.stderr)
    assert.near(1.25, #support.read(run.data) / 2 ^ 20, 0.25)
  end)

  it("compresses with -z, for perf too", function()
    support.need(pending, "cc", "tracepoints")
    for _, flag in ipairs { "-z", "-z5", "--compression-level", "--compression-level=3" } do
      local run = must("perfscript record -e syscalls:sys_enter_getppid " .. flag .. " workload calls 20000")
      assert.same({ workload = 20000 }, tally(run.data, "e.comm"))
      assert.equal(20000, perf_lines(run))
      assert.is_true(#support.read(run.data) < 20000 * 20)
    end
  end)

  it("asks for the branches that perf does", function()
    support.need(pending, "cc", "recording")
    local ANY, USER_CALLS_AND_RETURNS = "8", "49"
    for flags, expected in pairs { ["-b"] = ANY, ["-j any_call,any_ret,u"] = USER_CALLS_AND_RETURNS } do
      local run = must("PRETEND=1 refusing '' perfscript record -e cycles:u " .. flags .. " true")
      assert.same({ expected }, types(run.data, "t.attr.branch_sample_type"))
      assert.matches("contains samples with branch stack", support.output("--header-only", run.data))
    end
  end)

  it("takes perf's spellings", function()
    support.need(pending, "cc", "recording")
    local run = must "perfscript record -gF 99 -k 4 -N -R -T --sample-cpu --all-user -e cpu-clock true"
    assert.same({ "true\t99\t4\ttrue" },
      types(run.data, "t.has.callchain, t.attr.sample_freq, t.attr.clockid, t.attr.exclude_kernel"))
  end)

  it("leaves a script the newer flags that it has itself", function()
    support.need(pending, "cc", "recording")
    local script = support.script [[
      local options = perf.script { events = { "cpu-clock:u" }, options = { { "-t --top", argument = "N" } } }
      perf.on("end", function() print(options.top) end)]]
    assert.equal("5\n", must("perfscript record -s " .. script .. " -t 5 true").stdout)
  end)

  it("prints perf commands with the same flags", function()
    support.need(pending, "cc", "tracepoints")
    local run = must [[perfscript record --print-perf-command -z -e '{cs,faults}:u' -e syscalls:sys_enter_write \
      --filter 'count == 3' -- sh -c 'echo a; echo bb' >lines; sh lines]]
    assert.equal(1, tally(run.data, "e.name")["syscalls:sys_enter_write"])
    assert.matches("{cs:u,faults:u}", evlist(run, "-g"), 1, true)
  end)

  for words, message in pairs {
    ["-v"] = "perf record's %-v is not supported",
    ["--off-cpu"] = "use %-s offcpu",
    ["--filter x -e cs"] = "%-%-filter goes after the %-e",
    ["-e cs:u --filter x"] = "cs:u is neither",
    ["-e sched:sched_switch --filter 'nonsense > 1'"] = "does not accept the filter 'nonsense > 1'",
    ["-e sched:sched_swich"] = "did you mean sched:sched_switch",
    ["-k realtime -e sched:sched_switch"] = "the clock realtime only for software events",
    ["-b -e cpu-clock"] = "cannot record branch stacks",
    ["-e cs/period=0/"] = "'period=0' is not understood",
    ["-s gil -D 5"] = "the GIL cannot be recorded with %-D",
    ["-j sideways"] = "%-j takes",
    ["-u no-such-user"] = "there is no user no%-such%-user",
    ["--duration soon"] = "%-%-duration takes",
    ["--max-size 1M -o /dev/null"] = "%-%-max%-size limits a file",
    ["-e '{cs,'"] = "no such event",
  } do
    it("explains " .. words, function()
      support.need(pending, "cc", "tracepoints")
      local run = sh("perfscript record " .. words .. " -- touch ran; status=$?; ls; exit $status")
      assert.is_true(run.status ~= 0 and run.stdout == "", run.stdout)
      assert.matches(message, run.stderr)
    end)
  end
end)

describe("on a hybrid CPU, record", function()
  -- The PMUs are mounted where only this run sees them. Returns each open of an event as "CPU TYPE CONFIG".
  local function on_hybrid(words)
    support.need(pending, "cc", "recording")
    if support.sh("unshare -m true").status ~= 0 then pending "needs a mount namespace" end
    if tonumber(support.must("nproc --all").stdout) < 2 then pending "needs two CPUs" end
    local run = must([[
      pmu() { mkdir -p pmus/$1/format pmus/$1/events; (cd pmus/$1; echo $2 >type; echo $3 >cpus
        echo config:0-7 >format/event; echo event=$4 >events/mem-stores); }
      pmu cpu_core 4 0 0xcd; pmu cpu_atom 10 1 0xd0
      PRETEND=1 refusing '' unshare -m sh -c \
        'mount --bind pmus /sys/bus/event_source/devices && exec perfscript record "$@" true' sh ]] .. words)
    local opens = {}
    for cpu, type, config in support.read(run.folder .. "/calls"):gmatch "%d+ [1-9]%d* (%d+) (%d+) (%d+) 0\n" do
      opens[#opens + 1] = type ~= "1" and ("%s %s %#x"):format(cpu, type, tonumber(config)) or nil
    end
    table.sort(opens)
    return opens, run
  end

  it("opens a generic event on each kind of core, under perf's names", function()
    local opens, run = on_hybrid "-e instructions:u"
    assert.same({ "0 0 0x400000001", "1 0 0xa00000001" }, opens)
    assert.same({ "cpu_atom/instructions/u", "cpu_core/instructions/u", "dummy:u" }, types(run.data, "t.name"))
  end)

  it("gives each kind its own numbers, or takes one kind alone", function()
    assert.same({ "0 4 0xcd", "1 10 0xd0" }, (on_hybrid "-e mem-stores:u"))
    assert.same({ "0 4 0x1c2", "1 10 0x1c2" }, (on_hybrid "-e r01c2:u"))
    assert.same({ "0 0 0x400000001", "1 10 0x3c" }, (on_hybrid "-e cpu_core/instructions/u,cpu_atom/event=0x3c/u"))
  end)

  it("makes a group for each kind", function()
    local _, run = on_hybrid "-e '{cycles,instructions}:u'"
    assert.matches("{cpu_atom/cycles/u,cpu_atom/instructions/u}.*{cpu_core/cycles/u,cpu_core/instructions/u}",
      support.output("--header-only", run.data))
  end)
end)

describe("recording to a pipe", function()
  it("takes the options of the script that chooses the events", function()
    support.need(pending, "recording")
    local script = support.script [[
      perf.script { summary = "", options = { { "--what", argument = "EVENT" } },
        events = function(given) return { given.what } end }]]
    local result = recording.must(
      ("perfscript record -q -s %s --what page-faults:u -c 1 -o - true | perfscript -"):format(script))
    assert.matches("page%-faults:u", result.stdout)
  end)
end)
