-- The scheduler scripts on real recordings, against perf's own tools and the kernel's own accounting.
local json = require "dkjson"
local support = require "support"

local SCHED = support.data "recordings/system-sched.data"
local TIMECHART = support.data "recordings/system-timechart.data"
local PIPELINE = support.data "gil/14-pipeline-py312-sched/"

local function by_tid(rows)
  local found = {}
  for _, row in ipairs(rows) do found[row.tid] = row end
  return found
end

local function perf_sched(path, ...)
  support.need(pending, "perf")
  return support.must({ "perf", "sched", "-f", "-i", path, ... }).stdout
end

local function script_text(name)
  support.need(pending, "zstd")
  return support.must({ "zstd", "-dc", support.data("recordings/" .. name .. ".script.txt.zst") }).stdout
end

-- The rows of `perf sched timehist -s`, but for the threads whose last slice it gives to ":-1".
local function timehist()
  local rows, text = {}, support.read(support.data "recordings/system-sched.timehist.txt")
  for tid, runs, total, min, mean, max in text:gmatch("%[(%-?%d+)[/%d]*%] +%S+ +(%d+)" .. (" +([%d.]+)"):rep(4)) do
    rows[tonumber(tid)] = { runs = tonumber(runs), total = total + 0, min = min + 0, mean = mean + 0, max = max + 0 }
  end
  local nameless = rows[-1]
  rows[-1] = nil
  for tid in script_text "system-sched":gmatch ":%-1 +%-1 [^\n]*prev_pid=(%d+)" do
    nameless[#nameless + 1] = tonumber(tid)
    nameless.total = nameless.total + (rows[tonumber(tid)] or { total = 0 }).total
    rows[tonumber(tid)] = nil
  end
  return rows, nameless
end

describe("timechart", function()
  it("agrees with perf sched timehist, and gives last slices to their threads", function()
    local ours, count, rest = by_tid(support.report("timechart", SCHED).threads), 0, 0
    local rows, nameless = timehist()
    for tid, row in pairs(rows) do
      assert.near(row.total, ours[tid].run_ms, 0.0011, "thread " .. tid)
      count = count + 1
    end
    for _, tid in ipairs(nameless) do rest = rest + ours[tid].run_ms end
    assert.equal(34, count)
    assert.near(nameless.total, rest, 0.003)
  end)

  it("agrees with the kernel's accounting of a recording of one program", function()
    local ours, count = by_tid(support.report("timechart", PIPELINE .. "perf.data").threads), 0
    local pattern = "\t(%d+)\t[^\t]*\t(run%a*_ms)\t([%d.]+)\t([%d.]+)"
    for tid, metric, expected, tolerance in support.read(PIPELINE .. "TRUTH.tsv"):gmatch(pattern) do
      assert.near(tonumber(expected), ours[tonumber(tid)][metric], tonumber(tolerance))
      count = count + 1
    end
    assert.equal(9, count)
  end)

  it("lists no task that was merely named, and has GIL lanes", function()
    assert.equal(7, #support.report("timechart", PIPELINE .. "perf.data").threads)
    local trace = support.output("-s", "timechart", "--format", "trace", PIPELINE .. "perf.data")
    assert.is_truthy(trace:find '"consumer 2037 GIL"')
  end)

  it("adds up the bytes that perf script shows", function()
    local expected, found = {}, {}
    for tid, size in script_text "system-timechart-io":gmatch "(%d+) %[%d+%][^\n]*sys_exit_write: 0x(%x+)\n" do
      if #size < 16 then expected[tonumber(tid)] = (expected[tonumber(tid)] or 0) + tonumber(size, 16) end
    end
    for _, row in ipairs(support.report("timechart", support.data "recordings/system-timechart-io.data").io) do
      if row.kind == "write" then found[row.tid] = row.bytes end
    end
    assert.is_not_nil(next(expected))
    assert.same(expected, found)
  end)

  it("says how to record when there are no switches", function()
    local result = support.run("-s", "timechart", support.data "recordings/spin-pipe.data")
    assert.same({ 1, "" }, { result.status, result.stdout })
    assert.matches("no context switches: record with", result.stderr)
  end)
end)

describe("task-analyzer", function()
  it("agrees with perf's task-analyzer.py to the nanosecond", function()
    local ours, count = by_tid(support.report("task-analyzer", "--extended-times", SCHED).tasks), 0
    local keys = { -- perf's columns after "Runs", where we have them
      "total_us", "mean_us", false, "min_us", "max_us", false, "max_out_in_us", false, "max_out_out_us",
      "max_in_in_us", "max_in_out_us",
    }
    for line in support.read(support.data "sched/system-sched.task-analyzer.txt"):gmatch "[^\n]+" do
      local tid, runs, rest = line:match "^ *%d+ +(%d+) +%S+ +(%d+) (.*)"
      if tid then
        local row, next_word = ours[tonumber(tid)], rest:gmatch "%S+"
        assert.equal(tonumber(runs), row.runs, line)
        for _, key in ipairs(keys) do
          local ns = tonumber(next_word())
          if key then assert.near(ns, row[key] and row[key] * 1e3 or -1, 1, key .. " of " .. line) end
        end
        count = count + 1
      end
    end
    assert.equal(36, count)
  end)

  it("agrees with the summary of perf sched timehist", function()
    local ours, rows = by_tid(support.report("task-analyzer", SCHED).tasks), timehist()
    rows[162] = nil -- perf counts runs of 0 ms where their starts were not recorded
    for tid, row in pairs(rows) do
      assert.equal(row.runs, ours[tid].runs)
      for _, key in ipairs { "total", "min", "mean", "max" } do
        assert.near(row[key] * 1000, ours[tid][key .. "_us"], 1.01)
      end
    end
  end)

  it("lists the runs that perf sched timehist lists", function()
    local runs, count = support.report("task-analyzer", "--runs", "--limit-to-tasks", "gunzip", SCHED).runs, 0
    local pattern = "([%d.]+) %[(%d+)%] +%S+%[173%] +([%d.]+) +[%d.]+ +([%d.]+)"
    for time, cpu, wait, length in perf_sched(SCHED, "timehist"):gmatch(pattern) do
      count = count + 1
      assert.near(tonumber(time), runs[count].switched_out_s, 1.01e-6)
      assert.equal(tonumber(cpu), runs[count].cpu)
      assert.near(length * 1000, runs[count].run_us, 1.01)
      assert.near(wait * 1000, runs[count].out_in_us or 0, 1.01)
    end
    assert.same({ 33, 33 }, { count, #runs })
  end)

  it("filters and renames", function()
    local tasks = by_tid(support.report("task-analyzer", "--filter-tasks", "gzip,173", "--rename-comms-by-tids",
      "174:digest", SCHED).tasks)
    assert.same({ "digest" }, { tasks[174].comm, tasks[172], tasks[173] })
  end)
end)

describe("wakeup-latency", function()
  it("finds the delays that perf sched latency finds", function()
    local ours, count = by_tid(support.report("wakeup-latency", TIMECHART).tasks), 0
    local text = script_text "system-timechart"
    local pattern = ":(%d+) +|[^|]*| +(%d+) | avg: +([%d.]+) ms | max: +([%d.]+) ms | max start: +([%d.]+)"
    for tid, delays, mean, max, start in perf_sched(TIMECHART, "latency", "-p"):gmatch(pattern) do
      local task = ours[tonumber(tid)]
      assert.is_true(task.max_delay_ms > max - 0.001)
      -- perf misses the delays after an "R+" and, in this recording, after a fork: those of tids above 119.
      if task.tid <= 119 and not text:find("prev_pid=" .. tid .. " %S+ prev_state=R%+") then
        assert.equal(tonumber(delays), task.delays)
        assert.near(tonumber(mean), task.mean_delay_ms, 0.001)
        assert.near(tonumber(max), task.max_delay_ms, 0.001)
        assert.near(tonumber(start), task.max_delay_at_s, 1.01e-6)
        count = count + 1
      end
    end
    assert.is_true(count > 15)
  end)

  it("has, with --woken, the scheduling delays of perf sched timehist", function()
    local ours, totals = by_tid(support.report("wakeup-latency", "--woken", SCHED).tasks), {}
    for tid, delay in perf_sched(SCHED, "timehist"):gmatch "%S%[(%d+)%] +[%d.]+ +([%d.]+) +[%d.]+" do
      totals[tonumber(tid)] = (totals[tonumber(tid)] or 0) + delay
    end
    for _, tid in ipairs { 15, 114, 163, 173, 174 } do
      assert.near(totals[tid], ours[tid].total_delay_ms, 0.001 * ours[tid].delays, "thread " .. tid)
    end
  end)

  it("adds up by name", function()
    local rows = {}
    for _, row in ipairs(support.report("wakeup-latency", "--by-name", SCHED).tasks) do rows[row.comm] = row end
    assert.equal(3, rows.wget.threads) -- as in system-sched.latency.txt
    assert.near(14.629, rows.wget.max_delay_ms, 0.001)
  end)
end)

describe("sched-migration", function()
  it("has the migrations of perf sched timehist", function()
    local expected, found = {}, {}
    for from, to in perf_sched(SCHED, "timehist", "-M"):gmatch "migrated: [^\n]* cpu (%d+) => (%d+)" do
      if from ~= to then expected[from .. ">" .. to] = (expected[from .. ">" .. to] or 0) + 1 end
    end
    for _, row in ipairs(support.report("sched-migration", SCHED).routes) do
      found[row.from_cpu .. ">" .. row.to_cpu] = row.migrations
    end
    assert.is_not_nil(next(expected))
    assert.same(expected, found)
  end)
end)

describe("export-trace", function()
  -- What the Trace Event Format asks of each phase.
  local NEEDS = {
    X = { "ts", "dur", "tid" }, i = { "ts", "tid", "s" }, C = { "ts", "args" }, M = { "args" },
    s = { "ts", "tid", "id", "cat" }, f = { "ts", "tid", "id", "cat" },
  }

  local function events(...)
    local found = assert(json.decode(support.output("-s", "export-trace", ...))).traceEvents
    for _, e in ipairs(found) do
      for _, key in ipairs { "name", "pid", table.unpack(NEEDS[e.ph]) } do assert(e[key], key .. " in " .. e.ph) end
    end
    return found
  end

  it("has the run times, paired flows and the other tracepoints", function()
    local running, flows, forks = 0, {}, 0
    for _, e in ipairs(events(SCHED)) do
      if e.name == "running" and e.tid == 172 then running = running + e.dur end
      if e.id then flows[e.id] = (flows[e.id] or "") .. e.ph end
      if e.name == "sched:sched_process_fork" and e.args.child_pid then forks = forks + 1 end
    end
    assert.near(timehist()[172].total * 1000, running, 1.01)
    assert.equal(select(2, script_text "system-sched":gsub("sched_process_fork", "")), forks)
    assert.is_not_nil(next(flows))
    for _, phases in pairs(flows) do assert.equal("sf", phases) end
  end)

  it("writes a pointer as perf script shows it", function()
    local expected, found = {}, {}
    for address in script_text "system-devices":gmatch "net_dev_queue: %S+ skbaddr=(%S+)" do
      expected[#expected + 1] = address
    end
    for _, e in ipairs(events(support.data "recordings/system-devices.data")) do
      if e.name == "net:net_dev_queue" then found[#found + 1] = e.args.skbaddr end
    end
    assert.matches("^0xffff", expected[1])
    assert.same(expected, found)
  end)

  it("exports a plain profile's samples", function()
    local count = 0
    for _, e in ipairs(events(support.data "recordings/spin-pipe.data")) do
      if e.ph == "i" and e.args.stack then count = count + 1 end
    end
    assert.equal(218, count) -- as in MANIFEST.tsv
  end)
end)

describe("a fresh recording", function()
  local NAPPER = [[
    #include <sys/prctl.h>
    #include <unistd.h>
    __attribute__((noinline)) void nap(void) { for (int i = 0; i < 5; i++) usleep(20000); }
    int main(void) { prctl(PR_SET_NAME, "<&\"\xff"); nap(); return 0; }]]

  local function record(need, flags)
    support.need(pending, "cc", need)
    local folder = support.scratch()
    support.write(folder .. "/app.c", NAPPER)
    support.must("cc -O1 -g -o app app.c", folder)
    support.must("perf record -q -N --no-bpf-event -o perf.data --switch-events " .. flags .. " ./app", folder)
    return folder .. "/perf.data"
  end

  it("has its sleep charged to the function that slept", function()
    local path, asleep = record("tracepoints", "-e sched:sched_switch --call-graph dwarf"), 0
    for ns in support.output("-s", "offcpu", "--format", "folded", path):gmatch ";main;nap;[^\n]*runnable%] (%d+)\n" do
      asleep = asleep + tonumber(ns)
    end
    assert.is_true(asleep > 95e6, asleep .. " ns")
  end)

  it("needs only switch records, and keeps an odd name as text", function()
    local path = record("recording", "-e cpu-clock:u")
    local thread = support.report("timechart", path).threads[1]
    assert.equal('<&"\u{fffd}', thread.comm)
    assert.is_true(thread.off_cpu_ms > 95)
    assert.same({}, { thread.sleep_ms, thread.runnable_ms })
    assert.matches("sleeping or runnable", support.output("-s", "timechart", "--format", "trace", path))
    assert.matches("&lt;&amp;&quot;\u{fffd}", support.output("-s", "timechart", "--format", "svg", path))
  end)
end)
