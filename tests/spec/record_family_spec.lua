-- What happens to the target's descendants, and what others do to them, against tests/data/record/family.c.
local json = require "dkjson"
local recording = require "recording"
local support = require "support"

local must, tally = recording.must, recording.tally
local EACCES, EINVAL, TICKS = 13, 22, 100

describe("uprobes fire in every descendant, although its siblings exit,", function()
  for kernel, refused in pairs { ["since Linux 6.12"] = "", ["before it"] = "inherited-read=" .. EINVAL } do
    it(kernel, function()
      support.need(pending, "cc", "tracepoints")
      if support.sh("test -w /sys/kernel/tracing/uprobe_events").status ~= 0 then pending "needs uprobes, and root" end
      for _ = 1, 3 do
        local run = must(("refusing '%s' perfscript record -e uprobe:%s:probed -- timeout 60 %s calls 50")
          :format(refused, recording.family(), recording.family()))
        assert.same({ all = 1000 }, tally(run.data, "'all'"), run.stderr)
      end
    end)
  end
end)

describe("a process that sleeps through the whole recording", function()
  it("has all of that time off the CPU", function()
    support.need(pending, "tracepoints")
    for script, column in pairs { offcpu = "time_ms", timechart = "sleep_ms" } do
      local run = must(([[sleep 100 & trap "kill $!" EXIT; await grep -q "(sleep) S" /proc/$!/stat
        perfscript record -z -s %s --format json -p $! --duration 0.5]]):format(script))
      local report = json.decode(run.stdout)
      local rows = report.places or report.threads
      assert.equal(1, #rows)
      assert.is_true(rows[1][column] >= 500, run.stdout)
    end
  end)
end)

describe("of a thread that a child starts,", function()
  -- The script's report, its row for that thread, and what the kernel counted.
  local function ticks(script, key, prefix)
    support.need(pending, "cc", "tracepoints")
    local run = must(("%s perfscript record -s %s --report r.json -- %s ticks %d"):format(
      prefix or "", script, recording.family(), TICKS))
    local tid, migrations, waited = run.stdout:match "(%d+) (%S+) (%S+)"
    local report, found = json.decode(support.read(run.folder .. "/r.json")), {}
    for _, row in ipairs(report[key]) do found[row.tid] = row end
    return found[tonumber(tid)], { migrations = tonumber(migrations), waited_ms = waited / 1e6 }, report, run
  end

  local function need_namespaces()
    if support.sh("unshare -pfm --mount-proc true").status ~= 0 then pending "needs a pid namespace" end
  end

  for _, prefix in ipairs { "", "unshare -pfm --mount-proc" } do
    it("every wake-up is recorded " .. prefix, function()
      if prefix ~= "" then need_namespaces() end
      local row, _, report = ticks("wakeup-latency --woken", "tasks", prefix)
      assert.is_true(row.delays >= TICKS, row.delays)
      assert.same({}, report.warnings)
      assert.equal(3, #report.tasks)
    end)
  end

  it("the wait for a CPU is at least the kernel's, which begins later", function()
    local row, kernel = ticks("timechart", "threads")
    local most = row.runnable_ms + row.unknown_ms -- a busy kernel drops a wake-up now and then, for perf too
    assert.is_true(most >= 0.8 * kernel.waited_ms, most .. " of " .. kernel.waited_ms)
    assert.is_true(row.unknown_ms <= 0.2 * row.sleep_ms)
    assert.is_true(row.sleep_ms >= 0.8 * TICKS)
  end)

  it("the migrations are the kernel's", function()
    if tonumber(support.must("nproc").stdout) < 2 then pending "needs two CPUs" end
    local row, kernel = ticks("sched-migration", "tasks")
    if kernel.migrations < 0 then pending "this kernel does not count migrations" end
    assert.near(kernel.migrations, row.migrations, 1)
  end)

  it("the wait is unknown where whole CPUs may not be recorded", function()
    local row, _, report, run = ticks("wakeup-latency", "tasks", "refusing whole-cpu=" .. EACCES)
    assert.matches("sched_waking is recorded only where it fires in the target", run.stderr)
    assert.is_true(row.delays == nil and #report.warnings == 1 or row.delays >= TICKS) -- older kernels deliver them
  end)
end)

describe("of other tasks,", function()
  it("the children that -i leaves out have no figures", function()
    support.need(pending, "cc", "recording")
    assert.equal(1, #json.decode(must "perfscript record -i -s timechart --format json workload spin 5".stdout).threads)
  end)

  it("only the waker is recorded, by name", function()
    support.need(pending, "cc", "tracepoints")
    local run = must(([[
      cp %s bystander; cp /bin/sh waker; mkfifo line
      ./bystander ticks 300 >/dev/null &
      ./waker -c 'exec 3>line; until grep -q "^State:.S" /proc/$(cat pid)/status; do sleep 0.1; done
        sleep 0.2; echo >&3; exec 3>&-; until [ -e done ]; do sleep 0.05; done' &
      perfscript record -s timechart --report r.json -- sh -c 'echo $$ >pid; read _ <line'
      touch done; wait]]):format(recording.family()))
    local woken = support.lua('perf.on("sched:sched_wak*", function(_, f) print(f.pid) end)', run.data)
    assert.equal("", (woken:gsub(support.read(run.folder .. "/pid"), "")))
    assert.equal(1, #json.decode(support.read(run.folder .. "/r.json")).threads)
    assert.matches("waker %d+", support.lua([[
      require("perf.sched").attach { wakers = true, runnable = function(thread) print(thread.waker) end }]], run.data))
  end)
end)
