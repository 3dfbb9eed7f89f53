-- `record -s NAME` for the scripts that follow CPU time. Behind a shell, two threads and a child process each spin
-- until the kernel has counted 100 ms for them.
local json = require "dkjson"
local profiles = require "profiles"
local recording = require "recording"
local support = require "support"

local SPUN_MS = 300

local function recorded(words)
  support.need(pending, "cc", "recording")
  return recording.must(("perfscript record -s %s -- sh -c 'workload spin 100; true'"):format(words))
end

local function report(words)
  return json.decode(recorded(words .. " --format json").stdout)
end

local function total(rows, weigh)
  local sum = 0
  for key, row in pairs(rows) do sum = sum + (weigh(row, key) or 0) end
  return sum
end

-- A clock's samples miss a little at each switch, and a virtual machine may add the time that its host took.
local function assert_spun(ms)
  assert.is_true(ms > 0.7 * SPUN_MS and ms < 1.5 * SPUN_MS, ms .. " ms")
end

local function in_spin(weight, stack)
  return stack:find "spin" and weight
end

describe("a recording of known CPU time gives that time to", function()
  for _, script in ipairs { "flamegraph", "stackcollapse" } do
    it(script, function()
      assert_spun(total(report(script).stacks, function(row) return in_spin(row.weight, row.stack) end) / 1e6)
    end)
  end

  it("hotspots", function()
    assert_spun(total(report "hotspots".hotspots, function(row) return row["function"] == "spin" and row.total_ms end))
  end)

  it("task-analyzer", function()
    assert_spun(total(report "task-analyzer".tasks, function(row) return row.total_us end) / 1e3)
  end)

  it("symbols, info and count-by-comm, in samples", function()
    local CLOCK = " -e cpu-clock -c 1000000"
    assert_spun(total(report("symbols" .. CLOCK).binaries, function(row) return row.samples end))
    assert_spun(total(report("info" .. CLOCK).events, function(row) return row.samples end))
    local lines = support.lines(recorded("count-by-comm" .. CLOCK).stdout)
    assert_spun(total(lines, function(line) return tonumber(line:match "%d+$") end))
  end)

  it("export-pprof and export-gecko", function()
    assert_spun(total(profiles.pprof_weights(recorded "export-pprof --report out".data), in_spin) / 1e6)
    assert_spun(total(profiles.gecko_counts(recorded "export-gecko --report out".data), in_spin))
  end)

  it("export-jsonl", function()
    local lines = support.lines(recorded "export-jsonl -e cpu-clock".stdout)
    assert_spun(total(lines, function(line) return json.decode(line).period end) / 1e6)
  end)

  it("export-sqlite", function()
    support.need(pending, "sqlite3")
    local folder = recorded "export-sqlite -e cpu-clock --report out.db".folder
    assert_spun(support.must({ "sqlite3", "out.db", "SELECT sum(period) FROM samples" }, folder).stdout / 1e6)
  end)

  it("export-trace", function()
    local events = json.decode(recorded "export-trace".stdout).traceEvents
    assert_spun(total(events, function(event) return event.name == "running" and event.dur end) / 1e3)
  end)
end)

describe("without hardware counters, record", function()
  for script, event in pairs { ["stat-cpi"] = "cycles", ["mem-phys-addr"] = "cpu/mem-loads/P" } do
    it("refuses " .. script .. " before the command runs", function()
      support.need(pending, "cc", "recording")
      if support.sh("ls /sys/bus/event_source/devices | grep -E '^(cpu|armv)'").status == 0 then
        pending "needs a machine without hardware counters"
      end
      local run = recording.sh(("perfscript record -s %s -- echo ran"):format(script))
      assert.same({ 1, "" }, { run.status, run.stdout })
      assert.matches(("cannot record %s: this machine"):format(event), run.stderr, 1, true)
    end)
  end
end)
