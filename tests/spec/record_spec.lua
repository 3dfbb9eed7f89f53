local recording = require "recording"
local support = require "support"

local must, sh, tally, types = recording.must, recording.sh, recording.tally, recording.types

local function perf_script(folder, fields)
  return support.must("perf script --ns -F " .. fields, folder).stdout
end

describe("record", function()
  it("follows threads and children, and perf reads the same samples and symbols", function()
    support.need(pending, "cc", "recording")
    local run = must "perfscript record -e cpu-clock:u -c 1000000 -- workload spin 100"
    local ours = tally(run.data, "e.comm .. ' ' .. e.tid .. ' ' .. (e.symbol or '[unknown]')")
    local perfs, spinning = {}, {}
    for comm, tid, symbol in perf_script(run.folder, "comm,tid,ip,sym"):gmatch " *(%S+) +(%d+) +%x+ ([^\n]+)" do
      local key = comm .. " " .. tid .. " " .. symbol
      perfs[key] = (perfs[key] or 0) + 1
      if symbol == "work" then spinning[comm] = perfs[key] == ours[key] end
    end
    assert.same({ first = true, thread = true, child = true }, spinning)
    assert.equal(select(2, perf_script(run.folder, "tid"):gsub("\n", "")), tally(run.data, "'all'").all)
  end)

  it("stores build-ids and describes the machine", function()
    support.need(pending, "cc", "readelf", "recording")
    local run = must "perfscript record -e cpu-clock:u -- workload work 1"
    local id = support.must { "readelf", "-n", recording.workload() }.stdout:match "Build ID: (%x+)"
    assert.matches(id .. " " .. recording.workload(), support.must("perf buildid-list", run.folder).stdout, 1, true)
    local header = support.must("perf report --header-only", run.folder).stdout
    assert.matches("os release : " .. support.must("uname -r").stdout, header, 1, true)
    assert.matches("cmdline : perfscript record -e cpu-clock:u -- workload work 1", header, 1, true)
  end)

  for _, kind in ipairs { "fp", "dwarf" } do
    it("records call graphs by " .. kind, function()
      support.need(pending, "cc", "recording")
      local run = must("perfscript record -e cpu-clock:u -F 500 --call-graph " .. kind .. " -- workload spin 50")
      assert.matches("\n%s*%x+ spin\n", perf_script(run.folder, "ip,sym --no-inline"))
      assert.truthy(tally(run.data, "e.callchain:folded():match 'main;spin;work$'")["main;spin;work"])
    end)
  end

  it("records every firing of a tracepoint, with its fields, and one in a period if asked", function()
    support.need(pending, "cc", "tracepoints")
    local run = must "perfscript record -F 99 -e 'syscalls:sys_*_getppid' -- workload calls 30000"
    assert.same({ ["syscalls:sys_enter_getppid"] = 30000, ["syscalls:sys_exit_getppid"] = 30000 },
      tally(run.data, "e.name"))
    assert.equal(30000, select(2, perf_script(run.folder, "event,trace"):gsub("sys_exit_getppid: 0x%x+\n", "")))
    local thinned = must "perfscript record -c 100 -e syscalls:sys_enter_getppid -- workload calls 30000"
    assert.near(300, tally(thinned.data, "e.period")["100"], 1 + support.must("getconf _NPROCESSORS_ONLN").stdout)
  end)

  it("understands perf's names for events", function()
    support.need(pending, "cc", "recording")
    local list = "faults:u,task-clock/period=50000/u,cs:u,software/config=5,period=7,name=minor/u"
    local describe = "t.name, t.attr.type, t.attr.config, t.attr.sample_period, t.attr.sample_freq"
    assert.same(types(must("perf record -q -N -o perf.data -e " .. list .. " true").data, describe),
      types(must("perfscript record -e " .. list .. " true").data, describe))
  end)

  describe("with a PMU in sysfs", function()
    -- It stands for the kernel's software events, and is mounted where only this run sees it.
    local function with_pmu(cpumask, words)
      support.need(pending, "cc", "recording")
      if support.sh("unshare -m true").status ~= 0 then pending "needs a mount namespace" end
      return sh(([[mkdir -p pmus/mock/format pmus/mock/events; cd pmus/mock
        echo 1 >type; echo config:0,1-3 >format/event; echo event=0x5 >events/minor; %s; cd ../..
        unshare -m sh -c 'mount --bind pmus /sys/bus/event_source/devices && exec perfscript record "$@" true' sh %s]])
        :format(cpumask and ("echo %d >cpumask"):format(cpumask) or ":", words))
    end

    it("puts terms in their bits, and refuses a value that does not fit", function()
      assert.same({ "5", "6" }, types(with_pmu(nil, "-e mock/minor/u,mock/event=6/u").data, "t.attr.config"))
      local run = with_pmu(nil, "-e mock/event=0x15/u")
      assert.equal(1, run.status)
      assert.matches("0x15 does not fit in config:0,1-3", run.stderr, 1, true)
    end)

    it("opens a shared counter only on the CPUs of its cpumask", function()
      assert.same({ "1" }, types(with_pmu(0, "-C 0 -e mock/minor/u").data, "#t.ids"))
      local run = with_pmu(1, "-C 0 -e mock/minor/u")
      assert.equal(1, run.status)
      assert.matches("takes -a -C 1\n", run.stderr, 1, true)
    end)
  end)

  it("attaches to all threads of a running process, and names its code", function()
    support.need(pending, "cc", "recording")
    local run = must "start busy 300; perfscript record -e cpu-clock:u -p $target -- workload spin 50; kill -0 $target"
    local counts = tally(run.data, "e.comm, e.symbol")
    assert.truthy(counts["busy\twork"])
    assert.is_nil(counts["first\twork"])
    assert.matches("busy +%x+ work", perf_script(run.folder, "comm,ip,sym"))
    assert.same({ tostring(302 * support.must("getconf _NPROCESSORS_ONLN").stdout) }, types(run.data, "#t.ids"))
  end)

  for call, inherited in ipairs { "none", "some" } do
    it(("records a thread once that starts while it attaches, and inherits %s of the events"):format(inherited),
      function()
        support.need(pending, "cc", "tracepoints")
        local run = must(([[export BEFORE_CALL_%d='touch go; until [ -e started ]; do sleep 0.01; done'
          workload late 500 &
          refusing '' perfscript record -e syscalls:sys_enter_getppid,syscalls:sys_exit_getppid -p $!]]):format(call))
        assert.same({ ["syscalls:sys_enter_getppid"] = 500, ["syscalls:sys_exit_getppid"] = 500 },
          tally(run.data, "e.name"))
        assert.not_matches("warning", run.stderr)
      end)
  end

  for _, refused in ipairs { "", "pidfd=38" } do
    it("ends with the process that it is attached to, or the command " .. refused, function()
      support.need(pending, "cc", "recording")
      must(([[
        sh -c 'until [ -e perf.data ]; do sleep 0.05; done' & target=$!
        refusing '%s' perfscript record -e cpu-clock:u -p $target & wait $target; wait $! &&
        refusing '%s' perfscript record -e cpu-clock:u true]]):format(refused, refused))
    end)
  end

  it("runs the script on what it declares, with its options", function()
    support.need(pending, "cc", "recording")
    local script = support.script [[
      local options = perf.script {
        options = { { "--label", argument = "TEXT" } }, events = { "page-faults:u" },
        record = { period = 1, data = true, switch_events = true, optional_events = { "no:such", "cpu-clock:u" } },
      }
      local addresses, switches = 0, 0
      perf.on("page-faults", function(e) addresses = addresses + (e.addr > 0 and e.period or 0) end)
      perf.on("switch", function() switches = switches + 1 end)
      perf.on("report", function(report)
        report:note(("%s %s %s %d"):format(options.label, addresses > 10, switches > 0, #perf.context().session.events))
      end)]]
    assert.matches("mine true true 2", must("perfscript record -s " .. script .. " --label mine -- sleep 0.01").stdout)
    local run = must("perfscript record -s " .. script .. " --label mine --report out.json -- sleep 0.01")
    assert.equal("", run.stdout)
    assert.matches('^{.*"mine true true 2"', support.read(run.folder .. "/out.json"))
  end)

  it("counts as perf stat record does", function()
    support.need(pending, "cc", "recording")
    local script = support.script [[
      perf.script { events = { "task-clock:u" }, record = { counting = true } }
      local total, rounds = 0, 0
      perf.on("stat", function(_, f) total = f.value end)
      perf.on("stat_round", function() rounds = rounds + 1 end)
      perf.on("end", function() print(total, rounds) end)]]
    local run = must("perfscript record -s " .. script .. " -I 20 -- workload spin 100")
    local total, rounds = run.stdout:match "(%d+)\t(%d+)"
    assert.is_true(tonumber(total) > 250e6 and tonumber(rounds) > 1)
    assert.matches(" " .. total .. " ", support.must("perf script", run.folder).stdout)
  end)

  it("writes a pipe that perf reads, with the command's output kept out of it", function()
    support.need(pending, "cc", "tracepoints")
    local run = must [[perfscript record -e syscalls:sys_enter_getppid -o - -- workload calls 500 |
      perf script -i - -F comm,event]]
    assert.equal(500, select(2, run.stdout:gsub("workload +syscalls:sys_enter_getppid", "")))
    assert.is_false(support.exists(run.data))
  end)

  it("counts what the kernel drops, up to the very end", function()
    support.need(pending, "cc", "tracepoints")
    local run = must [[perfscript record -m 1 -e syscalls:sys_enter_getppid -- \
      sh -c 'kill -STOP $PPID; workload calls 20000; kill -CONT $PPID']]
    local samples, lost = support.lua('perf.on("end", function(s) print(s:counts().samples, s:counts().lost) end)',
      run.data):match "(%d+)\t(%d+)"
    assert.near(20000, samples + lost, 30) -- the shell's call, and some records that are not samples
    assert.matches(lost .. " events were lost", run.stderr)
  end)

  it("reports the command's fate, and exits as it did, after the report", function()
    support.need(pending, "cc", "recording")
    for _, live in ipairs { "", "--live" } do
      for command, fate in pairs { ["exit 3"] = { 3, "exited with status 3" }, ["kill -9 $$"] = { 137, "signal 9" } } do
        local run = sh(([[perfscript record %s --eval 'perf.on("end", function() print "done" end)' \
          -e cpu-clock:u -- sh -c '%s']]):format(live, command))
        assert.same({ fate[1], "done\n" }, { run.status, run.stdout })
        assert.matches(fate[2], run.stderr)
      end
    end
    assert.matches("exited with status 0",
      must "env --ignore-signal=CHLD perfscript record -e cpu-clock:u true".stderr)
  end)

  it("still runs the script after a signal, and ends the command", function()
    support.need(pending, "cc", "tracepoints")
    local script = support.script 'perf.on("end", function(session) print(session:counts().samples) end)'
    local run = must(([[
      perfscript record -s %s -e syscalls:sys_enter_getppid -- sh -c 'exec workload linger 700 >pid' &
      await test -s pid; kill -TERM $!; wait $! && ! kill -0 $(cat pid)]]):format(script))
    assert.near(700, tonumber(run.stdout), 1)
    assert.matches("ended by signal 15", run.stderr)
  end)

  it("leaves a file that reads whole, with fields, when it is killed", function()
    support.need(pending, "cc", "tracepoints")
    local run = must [[
      complete() { [ "$(perfscript -F event 2>/dev/null | wc -l)" = 700 ]; }
      perfscript record -e syscalls:sys_exit_getppid -- workload linger 700 >pid & recorder=$!
      await test -s pid; await complete; kill -9 $recorder $(cat pid); echo $recorder]]
    assert.same({ ["syscalls:sys_exit_getppid\tworkload\t" .. tonumber(run.stdout)] = 700 },
      tally(run.data, "e.name, e.comm, f.ret"))
  end)

  it("says so when the disk is full, and keeps what it has", function()
    support.need(pending, "cc", "tracepoints")
    local run = sh "ulimit -f 1000; perfscript record -e syscalls:sys_enter_getppid -- workload calls 50000"
    assert.equal(1, run.status)
    assert.matches("cannot write perf.data: File too large", run.stderr)
    assert.is_true(tally(run.data, "e.comm").workload > 1000)
  end)

  it("keeps an existing file as .old, and makes the new one private", function()
    support.need(pending, "cc", "recording")
    local run = must [[echo before >x.data; perfscript record -e cpu-clock:u -o x.data true
      cat x.data.old; stat -c %a x.data; ls]]
    assert.equal("before\n600\nx.data\nx.data.old\n", run.stdout)
  end)

  it("writes through a link, and to a FIFO", function()
    support.need(pending, "cc", "recording")
    must [[echo before >real; ln -s real link; perfscript record -e cpu-clock:u -o link true &&
      test -L link && grep before real.old && perfscript real]]
    local run = must [[mkfifo fifo; perfscript record -e cpu-clock:u -o fifo -- workload spin 20 &
      perfscript -F comm fifo && wait $! && test -p fifo]]
    assert.matches("child", run.stdout)
  end)

  for words, expected in pairs {
    ["-e nonsense -- touch ran"] = { 1, "cannot record nonsense: this machine has no such event" },
    ["-e cpu-clock/speed=1/ -- touch ran"] = { 1, "'speed=1' is not understood" },
    ["-e cpu-clock:u -- ./missing"] = { 1, "cannot run ./missing" },
    ["-e cpu-clock:u -- ./broken"] = { 1, "cannot run the command: No such file" },
    ["-e cpu-clock:u -p 2147483646"] = { 1, "there is no process" },
    ["-e cpu-clock:u -C 9999 -- touch ran"] = { 1, "CPU 9999 is not online" },
    ["-e cpu-clock:u -o missing/x -- touch ran"] = { 1, "missing/x: No such file" },
    ["-e cpu-clock:u -o . -- touch ran"] = { 1, "%.: Is a directory" },
    ["-s missing.lua -- touch ran"] = { 1, "missing.lua" },
    ["-e cpu-clock:u"] = { 2, "what to record" },
    ["-a -p 1"] = { 2, "%-a" },
    ["-F 0 -- touch ran"] = { 2, "%-F" },
    ["-F 9 -c 9 -- touch ran"] = { 2, "%-F" },
    ["--call-graph lbr -- touch ran"] = { 2, "call%-graph" },
    ["--live -- touch ran"] = { 2, "script" },
    ["-s stackcollapse --report perf.data -- touch ran"] = { 2, "perf.data" },
    ["-s stackcollapse --format nonsense -- touch ran"] = { 2, "nonsense" },
  } do
    it("touches nothing given " .. words, function()
      support.need(pending, "cc", "recording")
      local run = sh([[echo new >perf.data; echo old >perf.data.old; echo '#!/missing' >broken; chmod +x broken
        perfscript record ]] .. words .. "; status=$?; ls; cat perf.data*; exit $status")
      assert.equal(expected[1], run.status)
      assert.matches(expected[2], run.stderr)
      assert.equal("broken\nperf.data\nperf.data.old\nnew\nold\n", run.stdout)
    end)
  end
end)

describe("record's probes", function()
  local script

  local function need_probes()
    support.need(pending, "cc", "objdump", "tracepoints")
    if support.sh("test -w /sys/kernel/tracing/uprobe_events").status ~= 0 then pending "needs uprobes, and root" end
    script = script or recording.probing_script()
  end

  local HELD = [[
    held() { grep -q "perfscript_[0-9]*_$1_" /sys/kernel/tracing/uprobe_events; }
    gone() { ! held "$1"; }
  ]]

  it("fire with their arguments, in two runs at once, and are gone afterwards", function()
    need_probes()
    local run = must(HELD .. ([[
      perfscript record -s %s -o slow.data -- workload linger 10 >slow & slow=$!
      await test -s slow
      cp $(command -v workload) 'odd #name'
      perfscript record -s %s -- './odd #name' calls 100 & quick=$!
      wait $quick && gone $quick && held $slow &&
      kill $(head -1 slow) && ! wait $slow && gone $slow && cat slow]]):format(script, script))
    assert.matches("probed\t100\t4950\t5050\n.*probed\t10\t45\t55\n", run.stdout)
    assert.matches("perfscript:probed__return: %(.*%) value=100\n", perf_script(run.folder, "event,trace"))
  end)

  it("are removed after a failure, and after kill -9", function()
    need_probes()
    must(HELD .. ([[
      perfscript record -s %s -o missing/x -- workload calls 1 & wait $!; gone $! || exit 1
      perfscript record -s %s -- workload linger 1 >pid &
      await test -s pid; held $! && kill -9 $! $(cat pid) && await gone $!]]):format(script, script))
  end)

  it("are swept up by the next run when nothing survived to remove them", function()
    need_probes()
    must(HELD .. ([[
      perfscript record -s %s -- workload linger 1 >pid & killed=$!
      await test -s pid; kill -STOP $killed; kill -9 $(cat /proc/$killed/task/$killed/children) $killed
      wait $killed; perfscript record -e cpu-clock true && gone $killed]]):format(script))
  end)

  it("are printed as perf commands that record the same", function()
    need_probes()
    local run = must(([[perfscript record -s %s --print-perf-command -- workload calls 100 >lines
      ls; flock /sys/kernel/tracing/README sh lines >&2; perfscript -s %s]]):format(script, script))
    assert.equal("lines\nprobed\t100\t4950\t5050\n", run.stdout)
  end)
end)
