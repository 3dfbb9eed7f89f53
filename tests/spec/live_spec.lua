local recording = require "recording"
local support = require "support"

local must = recording.must

local COUNTER = [[
  perf.script { events = { "syscalls:sys_enter_getppid" } }
  local calls, reports = 0, 0
  perf.on("syscalls:sys_enter_getppid", function(e) calls = calls + (e.comm == "workload" and 1 or 0) end)
  perf.on("report", function(report)
    reports = reports + 1
    report:note(("%d calls in report %d"):format(calls, reports))
    for i = 1, 30 do report:note(("line %d "):format(i) .. ("."):rep(100)) end
  end)]]

describe("--live", function()
  it("delivers events, fires timers and flushes output while the target is idle", function()
    support.need(pending, "cc", "tracepoints")
    local script = support.script [[
      local calls = 0
      perf.on("sample", function() calls = calls + 1 end)
      perf.every(0.05, function() print("so far", calls) end)
      perf.on("end", function() print("in all", calls) end)]]
    local run = must(([[
      perfscript record --live -s %s -e syscalls:sys_enter_getppid -- workload linger 300 >out &
      await grep -q 'so far.300' out; kill -TERM $!; wait $! && tail -1 out && ls]]):format(script))
    assert.equal("in all\t300\nout\n", run.stdout)
    assert.matches("ended by signal 15", run.stderr)
  end)

  it("gives the script what it saves, and ends with the command", function()
    support.need(pending, "cc", "tracepoints")
    local script = support.script(COUNTER)
    local run = recording.sh(("perfscript record --live -s %s -o perf.data -- sh -c 'workload calls 20000 >&2; exit 4'")
      :format(script))
    assert.equal(4, run.status)
    assert.matches("^20000 calls", run.stdout)
    assert.equal(support.output("-s", script, run.data), run.stdout)
    assert.matches("exited with status 4", run.stderr)
  end)

  it("takes perf record's pipe", function()
    support.need(pending, "cc", "tracepoints")
    local run = must(([[perf record -q -e syscalls:sys_enter_getppid -o - -- workload calls 500 |
      perfscript --live -s %s -]]):format(support.script(COUNTER)))
    assert.matches("^500 calls", run.stdout)
  end)

  it("counts what a slow script misses, and keeps the file whole", function()
    support.need(pending, "cc", "tracepoints")
    local script = support.script [[
      local samples, lost = 0, 0
      perf.on("sample", function()
        while samples == 0 and not io.open "done" do os.execute "sleep 0.1" end
        samples = samples + 1
      end)
      perf.on("lost", function(_, f) lost = lost + f.count end)
      perf.on("end", function() print(samples, lost) end)]]
    local run = must(([[perfscript record --live -s %s -e syscalls:sys_enter_getppid -m 64M -o perf.data -- \
      sh -c 'for i in 1 2 3 4 5 6 7 8; do workload calls 100000 >&2; sleep 0.1; done; touch done']]):format(script))
    local samples, lost = run.stdout:match "(%d+)\t(%d+)"
    local saved = support.lua('perf.on("end", function(s) print(s:counts().samples) end)', run.data)
    assert.is_true(tonumber(lost) > 0 and tonumber(saved) >= 800000)
    assert.equal(tonumber(saved), samples + lost)
    assert.matches(lost .. " events were lost to the script, which could not keep up; perf.data has them", run.stderr)
  end)

  it("finishes the file and ends the command when the script fails", function()
    support.need(pending, "cc", "tracepoints")
    local script = support.script 'perf.on("sample", function() error "mistake" end)'
    local run = recording.sh(([[perfscript record --live -s %s -e syscalls:sys_enter_getppid -o perf.data -- \
      workload linger 5000]]):format(script))
    assert.equal(1, run.status)
    assert.matches("ended by signal 15.*mistake", run.stderr)
    assert.matches("sys_enter_getppid", support.must("perf script", run.folder).stdout)
  end)

  it("redraws a terminal, cut to fit, and leaves the whole report after Ctrl-C", function()
    support.need(pending, "cc", "tmux", "tracepoints")
    local run = must(([[
      tm() { tmux -u -f /dev/null -S "$PWD/socket" "$@"; }
      shows() { tm capture-pane -p | grep -q "$1"; }
      trap 'tm kill-server' EXIT
      tm new-session -d -x 80 -y 12 "trap : INT; echo earlier
        perfscript record --live -s %s -- workload linger 40; echo status \$?; sleep 100"
      await shows '40 calls in report [2-9]'; tm capture-pane -p >view
      tm send-keys C-c; await shows 'status 0'; tm capture-pane -p -J -S - >after]]):format(support.script(COUNTER)))
    local view, after = support.lines(support.read(run.folder .. "/view")), support.read(run.folder .. "/after")
    assert.matches("^case: %d+ s, 40 samples, 0 lost", view[1])
    assert.equal("line 8 " .. ("."):rep(72) .. "…", view[11])
    assert.matches("^earlier\n.*40 calls in report %d+\n.*line 30 " .. ("%."):rep(100) .. "\n", after)
    assert.matches("ended by signal 2", after)
    assert.not_matches("Ctrl%-C ends", after)
  end)
end)
