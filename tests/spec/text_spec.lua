local support = require "support"
local testing = require "perf.testing"

local function recording(name) return support.data("recordings/" .. name) end
local function unpacked(name) return support.must({ "zstd", "-dcf", recording(name) }).stdout end
local function made_up(events) return testing.write(support.scratch() .. "/perf.data", events) end

describe("text", function()
  local sched = recording "system-sched.data"

  for _, name in ipairs { "system-sched", "system-timechart", "system-timechart-io", "system-devices" } do
    it("is what perf printed for " .. name, function()
      local kallsyms = support.write(support.scratch() .. "/kallsyms", unpacked "system.kallsyms.zst")
      local ours = support.output("--ns", "--kallsyms", kallsyms, recording(name .. ".data"))
      assert.same(support.lines(unpacked(name .. ".script.txt.zst")), support.lines(ours))
    end)
  end

  it("is a table for perf stat record", function()
    assert.equal(support.read(recording "spin-stat.script.txt"), support.output(recording "spin-stat.data"))
  end)

  it("is what tostring gives", function()
    for _, path in ipairs { sched, recording "spin-mixed.data", recording "spin-pipe.data" } do
      assert.equal(support.output(path), support.lua('perf.on("sample", function(e) print(e) end)', path))
    end
  end)

  it("refuses a wrong list of fields as a usage error", function()
    for list, why in pairs {
      ["nonsense"] = "no field 'nonsense'", ["comm,+pid"] = "mixes", ["x:comm"] = "'x' is none of",
      ["hw:trace"] = "no field 'trace'", ["insn"] = "instruction decoder", [""] = "empty",
    } do
      local result = support.run("-F", list, sched)
      assert.same({ 2, "" }, { result.status, result.stdout })
      assert.matches(why, result.stderr, 1, true)
    end
  end)

  it("refuses a field that was not recorded", function()
    local result = support.run("-F", "+addr", sched)
    assert.same({ 1, "" }, { result.status, result.stdout })
    assert.matches("Samples for 'sched:sched_switch' event do not have ADDR attribute set. Cannot print 'addr' field.",
      result.stderr, 1, true)
  end)

  it("keeps what it has printed when the input turns to nonsense", function()
    local whole = support.read(recording "spin-pipe.data")
    local path = support.write(support.scratch() .. "/perf.data", whole .. string.pack("<I4I2I2", 9, 0, 3):rep(9))
    local result = support.run("-F", "tid,time", path)
    assert.equal(support.output("-F", "tid,time", recording "spin-pipe.data"), result.stdout)
    assert.matches("offset " .. #whole, result.stderr)
    assert.not_matches("traceback", result.stderr)
  end)

  -- The numbers are PERF_MEM_LVLNUM_* of linux/perf_event.h, and the names those of current perf.
  for number, name in pairs {
    "L1", "L2", "L3", "L4", "L2 MHB", "Memory-side Cache", "L0", "Uncached", "CXL", "I/O", "Any cache", "LFB/MAB",
    "RAM", "PMEM",
  } do
    it("names the level " .. name .. " in data_src", function()
      local LOAD, HIT, LEVEL_SHIFT = 2, 2 << 5, 33
      local path = made_up { { "cycles", data_src = LOAD | HIT | number << LEVEL_SHIFT } }
      assert.equal(name .. " hit", support.output("-F", "data_src", path):match "|OP LOAD|LVL (.-)|")
    end)
  end

  it("gives the ratios within a group", function()
    local text = support.output("-F", "period,event,metric", recording "spin-group-read.data")
    local clock, faults, rate =
      text:match "(%d+) +cpu%-clock[^\n]*\n *(%d+) +page%-faults[^\n]*\n\tmetric: *(%S+) K/sec"
    assert.near(faults / clock * 1e6, tonumber(rate), 0.001)
  end)

  it("sends no control characters to a terminal, and all of them to a pipe", function()
    support.need(pending, "script")
    local path = made_up { { "test:say", comm = "a\27[2Jb", fields = { text = "\27]0;x\7\xc2\x9b" } } }
    assert.matches("a\27[2Jb", support.output(path), 1, true)
    local shown = support.must({ "script", "-qec", support.perfscript .. " " .. path, "/dev/null" }).stdout
    assert.matches([[a\x1b[2Jb]], shown, 1, true)
    assert.matches([[text=\x1b]0;x\x07\xc2\x9b]], shown, 1, true)
  end)

  it("ends quietly when its reader does, and says when the disk is full", function()
    local command = support.quote(support.perfscript) .. " " .. support.quote(recording "system-devices.data")
    assert.equal("", support.must(command .. " -F comm,event,time,pid,tid,cpu | head -1").stderr)
    local full = support.sh(command .. " >/dev/full")
    assert.equal(1, full.status)
    assert.matches("No space left", full.stderr)
  end)
end)
