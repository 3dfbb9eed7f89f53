local json = require "dkjson"
local support = require "support"
local testing = require "perf.testing"

local SCRIPT = support.script [[
  local rows, list = {}, {}
  perf.on("sample", function(e)
    local key = e.tid .. e.comm .. e.cpu
    if not rows[key] then
      rows[key] = { pid = e.pid, tid = e.tid, comm = e.comm, cpu = e.cpu, count = 0, total = 0, label = e.comm }
      list[#list + 1], rows[key].periods = rows[key], perf.histogram()
    end
    rows[key].count, rows[key].total = rows[key].count + 1, rows[key].total + e.period
    rows[key].periods:add(e.period)
    print "a line"
  end)
  perf.on("report", function(report)
    report:table { key = "threads", rows = list, sort = "total", columns = {
      { "pid", merge = "key" }, { "tid", merge = "key" }, { "comm", merge = "key" }, { "cpu", merge = "key" },
      { "count", merge = "sum" }, { "total", merge = "sum" }, { "total_pct", merge = { share = "total" } },
      { "periods", merge = "histogram" }, { "median", merge = { percentile = 50, of = "periods" } },
      { "label", merge = "first" } } }
    report:headline { table = "threads", column = "total", title = "Work", better = "lower" }
  end)]]

-- Each sample is { comm, tid, period, cpu }, in the process that has the first sample's tid.
local function recording(samples, event)
  local events = {}
  for i, sample in ipairs(samples) do
    events[i] = { event or "cpu-clock", pid = samples[1][2], comm = sample[1], tid = sample[2], period = sample[3],
      cpu = sample[4], callchain = { "leaf", "main" } }
  end
  return testing.write(support.scratch() .. "/perf.data", events)
end

local function result_of(...)
  local path = support.scratch() .. "/result.json"
  support.output("-s", SCRIPT, "-o", path, ...)
  return support.write(path, (support.read(path):gsub("a line\n", "")))
end

local function compared(...)
  return json.decode(support.read(result_of(...)))
end

local function cells(rows, ...)
  local lines = {}
  for i, row in ipairs(rows) do
    local words = {}
    for j, key in ipairs { ... } do words[j] = row[key] == nil and "-" or tostring(row[key]) end
    lines[i] = table.concat(words, " ")
  end
  return lines
end

describe("--diff", function()
  local before, after

  lazy_setup(function()
    before = recording { { "app", 10, 100 }, { "pool", 11, 10 }, { "pool", 12, 20 }, { "app", 10, 30, 1 } }
    after = recording { { "app", 50, 100 }, { "pool", 51, 10 }, { "pool", 52, 80 }, { "app", 50, 5, 2 } }
  end)

  it("gives each row its base and its change, the largest change first, whatever the IDs", function()
    local report = compared("--diff", before, after)
    assert.same({
      "pool 52 0 80 20 60 300.0 -", "app 50 1 0 30 -30 -100.0 gone", "app 50 2 5 0 5 - new",
      "app 50 0 100 100 0 0.0 -", "pool 51 0 10 10 0 0.0 -",
    }, cells(report.threads, "comm", "tid", "cpu", "total", "base_total", "change_total", "change_pct", "diff"))
    assert.same({ "12.5 20 60" }, cells({ report.threads[1] }, "base_total_pct", "base_median", "change_median"))
    assert.same({ "total 195 160 35" }, cells(report.headlines, "key", "value", "base", "change"))
  end)

  it("names its base in text, and prints nothing of the base's run", function()
    local text = support.output("-s", SCRIPT, "--diff", before, after)
    assert.equal(4, select(2, text:gsub("a line", "")))
    assert.matches("Compared with " .. before .. "\nWork: 195, was 160 (+21.9%)\n", text, 1, true)
    assert.matches("pool +0 +1 +80 +20 +%+60 +%+300%.0", text)
  end)

  it("finds no change in a recording itself, whatever is selected", function()
    for _, selection in ipairs { { "--tid", "11" }, { "--time", "0%-50%" }, { "--cpu", "1" }, { "-c", "pool" } } do
      local report = compared("--diff", before, before, table.unpack(selection))
      assert.is_true(#report.threads > 0 and #report.threads < 4)
      for _, row in ipairs(report.threads) do assert.equal(0, row.change_total) end
    end
  end)

  it("pairs a program that has another name, and says so", function()
    local renamed = recording { { "next", 70, 100 }, { "pool", 71, 10 }, { "pool", 72, 20 }, { "next", 70, 30, 1 } }
    for _, row in ipairs(compared("--diff", before, renamed).threads) do assert.equal(0, row.change_total) end
    assert.matches("next is compared with the base's app", support.output("-s", SCRIPT, "--diff", before, renamed))
  end)

  it("pairs no two programs of a whole machine", function()
    local report = compared("--diff", recording { { "swapper", 0, 9 }, { "cron", 5, 2 } },
      recording { { "swapper", 0, 9 }, { "backup", 6, 1 } })
    assert.same({ "cron gone", "backup new", "swapper -" }, cells(report.threads, "label", "diff"))
  end)

  it("counts the base once, however many inputs there are", function()
    local report = compared("--diff", before, after, (recording { { "app", 90, 7 } }))
    assert.same({ "202 160" }, cells(report.headlines, "value", "base"))
  end)

  it("takes a JSON result as the base, also in merge", function()
    local expected = compared("--diff", before, after).threads
    assert.same(expected, compared("--diff", result_of(before), after).threads)
    assert.same(expected,
      json.decode(support.output("merge", "--format", "json", "--diff", result_of(before), result_of(after))).threads)
  end)

  it("takes an event for the same at any precision, and refuses another", function()
    local plain, precise = recording({ { "app", 1, 5 } }, "cpu-clock"), recording({ { "app", 1, 7 } }, "cpu-clock:ppp")
    for base, input in pairs { [plain] = precise, [precise] = plain } do
      local rows = support.report("hotspots", "--diff", base, input).hotspots
      assert.same({ "leaf -", "main -" }, cells(rows, "function", "diff"))
    end
    local result = support.run("-s", "hotspots", "--diff", recording({ { "app", 1, 5 } }, "page-faults"), plain)
    assert.equal(1, result.status)
    assert.matches("measures page%-faults, not cpu%-clock", result.stderr)
  end)

  it("lets a gate use the changes, in which what is new has grown without bound", function()
    for expression, status in pairs {
      ["max(threads, 'change_total') > 59"] = 1,
      ["max(threads, 'change_total') > 60"] = 0,
      ["max(threads, 'change_pct') > 1000"] = 1,
      ["#where(threads, 'diff', 'gone') == 1"] = 1,
      ["headline.total > 1.2 * headline.base_total"] = 1,
      ["headline.change_total > 35"] = 0,
      ["headline.totl > 0"] = 2,
    } do
      local result = support.run("-s", SCRIPT, "--diff", before, "--fail-if", expression, after)
      assert.equal(status, result.status, expression)
    end
  end)

  it("calls nothing new in a table that the base lacks", function()
    local short = recording { { "app", 1, 1 } }
    local report = json.decode(support.output("--format", "json", "--diff", short, after, "--eval",
      [[perf.on("report", function(report)
        for i = 1, report.sources[1].samples > 1 and 2 or 1 do
          report:table { key = "t" .. i, columns = { { "n", merge = "sum" } }, rows = { { n = i } } }
        end
      end)]]))
    assert.same({ { n = 2 } }, report.t2)
    assert.same({ "the table 't2' is not compared, since the base has none" }, report.warnings)
  end)

  it("says why it cannot compare", function()
    local function refusal(...)
      local result = support.run(...)
      assert.not_equal(0, result.status)
      return result.stderr
    end
    assert.matches("pid 50 selects nothing in it", refusal("-s", SCRIPT, "--diff", before, "--pid", "50", after))
    local later = testing.write(support.scratch() .. "/perf.data", { { "cpu-clock", time = 5e9 } })
    assert.matches("4,6 selects nothing in it", refusal("-s", SCRIPT, "--diff", before, "--time", "4,6", later))
    assert.matches("made with %-%-cpu 1", refusal("-s", SCRIPT, "--diff", result_of(before, "--cpu", "1"), after))
    assert.matches("not of hotspots", refusal("-s", "hotspots", "--diff", result_of(before), after))
    assert.matches("no report to compare", refusal("-s", "export-jsonl", "--diff", before, after))
    assert.matches("has a column 'diff' of its own", refusal("--diff", before, after, "--eval", [[perf.on("report",
      function(report) report:table { key = "t", columns = { "diff", { "n", merge = "sum" } }, rows = {} } end)]]))
    assert.matches("missing.data", refusal("-s", SCRIPT, "--diff", "missing.data", after))
    assert.matches("it is a comparison", refusal("merge", result_of("--diff", before, after)))
    local base = result_of(before)
    assert.matches("is an input", refusal("-s", SCRIPT, "--diff", base, "-o", base, after))
  end)
end)
