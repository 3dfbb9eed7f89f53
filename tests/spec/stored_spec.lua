-- What users stored with version 0.1 opens whole.
local json = require "dkjson"
local support = require "support"

local SYMFS = support.data "recordings/symfs"

local function stored(name)
  return support.data("version-0.1/" .. name)
end

local function merged(...)
  return json.decode(support.output("merge", "--format", "json", ...))
end

local function row_of(rows, key, value)
  for _, row in ipairs(rows) do
    if row[key] == value then return row end
  end
end

describe("what version 0.1 wrote", function()
  local samples, compute_ms = {}, 0

  lazy_setup(function()
    for line in io.lines(stored "samples.txt") do
      local comm, tid, time, period, ip, symbol = line:match "(%S+) +(%d+) +([%d.]+): +(%d+) +(%x+) (%S+)"
      samples[#samples + 1] = table.concat({ comm, tid, time, period, ip }, " ")
      if symbol == "compute" then compute_ms = compute_ms + period / 1e6 end
    end
  end)

  it("has a recording with the samples that perf reads", function()
    local result = support.must { support.perfscript, "--symfs", SYMFS, stored "perf.data", "--eval", [[
      perf.on("sample", function(e)
        print(("%s %d %d.%06d %d %x"):format(e.comm, e.tid, e.time // 1e9, e.time % 1e9 // 1e3, e.period, e.ip))
      end)]] }
    assert.same(samples, support.lines(result.stdout))
    local rows = support.report("hotspots", "--symfs", SYMFS, stored "perf.data").hotspots
    assert.equal(compute_ms, row_of(rows, "function", "compute").self_ms)
  end)

  it("has JSON results whose every table comes through a merge unchanged", function()
    for _, name in ipairs { "hotspots.json", "flamegraph.json", "flamegraph-diff.json", "wakeup-latency.json" } do
      local original, again = json.decode(support.read(stored(name))), merged(stored(name))
      for key, value in pairs(original) do
        if key ~= "merge" then assert.same(value, again[key], name .. ": " .. key) end
      end
      assert.matches("</html>", support.output("merge", "--format", "html", stored(name)))
    end
    assert.matches("<title>compute", support.output("merge", "--format", "svg", stored "flamegraph.json"))
  end)

  local function result_of(script, ...)
    local path = support.scratch() .. "/today.json"
    support.output("-s", script, "--symfs", SYMFS, "-o", path, ...)
    return path
  end

  -- Another recording with the same file name.
  local function other_result()
    return result_of("hotspots", require("perf.testing").write(support.scratch() .. "/perf.data",
      { { "cpu-clock:u", period = 7e6 } }))
  end

  local function assert_refused(why, ...)
    local result = support.run("merge", ...)
    assert.equal(1, result.status)
    assert.matches("would count twice.*version 0%.1.*same " .. why, result.stderr)
  end

  it("has JSON results that merge with today's, in either order, and count once", function()
    local old, today = stored "hotspots.json", other_result()
    for _, paths in ipairs { { today, old }, { old, today, old } } do
      local rows = merged(table.unpack(paths)).hotspots
      assert.equal(compute_ms, row_of(rows, "function", "compute").self_ms)
      assert.equal(7, row_of(rows, "self_ms", 7).total_ms)
    end
  end)

  it("has JSON results that are refused beside today's of the same recording, even in an earlier merge", function()
    local old, today = stored "hotspots.json", result_of("hotspots", stored "perf.data")
    assert_refused("totals", old, today)
    assert_refused("totals", result_of("wakeup-latency", support.data "recordings/system-sched.data"),
      stored "wakeup-latency.json")
    for first, second in pairs { [old] = today, [today] = old } do
      local earlier = support.scratch() .. "/earlier.json"
      support.output("merge", "-o", earlier, first, other_result())
      assert_refused("totals", earlier, second)
    end
  end)

  it("has merged results that are refused beside an older recording with one of their file names", function()
    local text = support.read(stored "hotspots.json"):gsub('"inputs":%[', '%0"other.data",')
    local old, today = support.write(support.scratch() .. "/old.json", text), other_result()
    support.must { "touch", "-d", "tomorrow", old }
    assert_refused("file name", old, today)
    support.must { "touch", "-d", "2020-01-01", old }
    assert.equal(3, #merged(old, today).merge.sources)
  end)

  it("has JSON results that today's run can be compared with", function()
    local function compared(script)
      return support.report(script, "--symfs", SYMFS, "--diff", stored(script .. ".json"), stored "perf.data")
    end
    local row = row_of(compared "hotspots".hotspots, "function", "compute")
    assert.same({ compute_ms, 0 }, { row.base_self_ms, row.change_self_ms })
    local base_ns = 0
    for _, stack in ipairs(compared "flamegraph".stacks) do
      if stack.stack:find ";compute$" then base_ns = base_ns + stack.base_weight end
    end
    assert.equal(compute_ms, base_ns / 1e6)
  end)

  it("has a database that answers as today's does", function()
    support.need(pending, "sqlite3")
    local today = support.scratch() .. "/today.db"
    support.output("-s", "export-sqlite", "--symfs", SYMFS, "-o", today, stored "perf.data")
    local function query(path, sql)
      return support.lines(support.must { "sqlite3", "-readonly", "-separator", " ", path, sql }.stdout)
    end
    assert.same(samples, query(stored "perf.db", [[SELECT comm, tid,
      printf('%d.%06d', time_ns / 1000000000, time_ns % 1000000000 / 1000), period, substr(ip, 3) FROM samples_view]]))
    for _, sql in ipairs {
      "PRAGMA user_version",
      "SELECT item.name, field.name FROM sqlite_master item, pragma_table_info(item.name) field ORDER BY 1, 2",
      "SELECT * FROM threads_view ORDER BY tid",
      "SELECT * FROM functions_view WHERE symbol = 'compute'",
    } do
      assert.same(query(stored "perf.db", sql), query(today, sql), sql)
    end
  end)
end)
