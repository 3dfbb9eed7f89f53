local json = require "dkjson"
local support = require "support"
local testing = require "perf.testing"

-- Every merge rule, over each sample's period.
local SCRIPT = support.script [[
  perf.script { summary = "Periods", options = { { "--flavour", argument = "NAME", default = "plain" } } }
  local threads, rows, samples, all = {}, {}, {}, perf.histogram()
  perf.on("sample", function(e)
    local row = threads[e.comm]
    if not row then
      row = { comm = e.comm, tid = e.tid, cpu = e.cpu, count = 0, total = 0, periods = perf.histogram() }
      threads[e.comm], rows[#rows + 1] = row, row
    end
    row.count, row.total, row.cpu = row.count + 1, row.total + e.period, row.cpu == e.cpu and e.cpu or nil
    row.least, row.most = math.min(row.least or e.period, e.period), math.max(row.most or 0, e.period)
    row.periods:add(e.period)
    all:add(e.period)
    samples[#samples + 1] = { comm = e.comm, period = e.period }
  end)
  perf.on("report", function(report)
    report:note "Periods by thread"
    if #samples == 0 then report:warn "nothing was sampled" end
    report:table { key = "threads", rows = rows, sort = "total", limit = 2, columns = {
      { "comm", merge = "key" }, { "tid", merge = "first" }, { "cpu" }, { "count", merge = "sum" },
      { "total", merge = "sum" }, { "least", merge = "min" }, { "most", merge = "max" },
      { "periods", merge = "histogram" }, { "each", merge = { ratio = { "total", "count" } } },
      { "total_pct", merge = { share = "total" } }, { "p90", merge = { percentile = 90, of = "periods" } },
      { "mean", merge = { mean = "periods" } } } }
    report:table { key = "largest", rows = samples, sort = "period", keep = 3, columns = { "comm", "period" } }
    report:table { key = "totals", rows = { { samples = #samples } }, columns = { { "samples", merge = "sum" } } }
    report:chart { title = "Totals", kind = "bars", table = "threads", label = "comm", value = "total" }
    report:chart { title = "Periods", kind = "histogram", histogram = all }
  end)]]

local function random_events(count)
  local events = {}
  for i = 1, count do
    local thread = math.random(5)
    events[i] = {
      "cpu-clock", pid = 10, tid = 10 + thread, comm = "worker" .. thread, cpu = thread == 1 and 0 or math.random(0, 1),
      period = math.random(1 << math.random(1, 50)), callchain = { "leaf" .. math.random(3), "main" },
    }
  end
  return events
end

local function result_of(script, recording, ...)
  local path = support.scratch() .. "/result.json"
  support.output("-s", script, recording, "-o", path, ...)
  return path
end

local function refusal(...)
  local result = support.run("merge", ...)
  assert.equal(1, result.status)
  assert.equal("", result.stdout)
  return result.stderr
end

describe("merging", function()
  local recordings, results, whole = {}, {}, {}

  lazy_setup(function()
    math.randomseed(7)
    for i, count in ipairs { 200, 3, 80 } do
      local events = random_events(count)
      table.move(events, 1, count, #whole + 1, whole)
      recordings[i] = testing.write(support.scratch() .. "/perf.data", events)
      results[i] = result_of(SCRIPT, recordings[i])
    end
    whole = testing.write(support.scratch() .. "/perf.data", whole)
  end)

  it("gives what one recording of all the events gives", function()
    for _, format in ipairs { "text", "csv" } do
      assert.equal(support.output("-s", SCRIPT, "--format", format, whole),
        support.output("merge", "--format", format, table.unpack(results)))
    end
  end)

  it("gives what one run over the files gives, in every format", function()
    for _, format in ipairs { "text", "json", "csv", "html" } do
      assert.equal(support.output("-s", SCRIPT, "--format", format, table.unpack(recordings)),
        support.output("merge", "--format", format, table.unpack(results)))
    end
  end)

  it("can be done in stages", function()
    local first_two = support.scratch() .. "/two.json"
    support.output("merge", "-o", first_two, results[1], results[2])
    assert.equal(support.output("merge", "--format", "json", table.unpack(results)),
      support.output("merge", "--format", "json", first_two, results[3]))
    assert.equal(support.read(first_two), support.output("merge", "--format", "json", first_two))
  end)

  it("draws a profile again from the merged stacks", function()
    local profiles = {}
    for i, recording in ipairs(recordings) do profiles[i] = result_of("flamegraph", recording) end
    assert.equal(support.output("-s", "flamegraph", "--format", "svg", whole),
      support.output("merge", "--format", "svg", table.unpack(profiles)))
  end)

  it("says which recording a warning is about", function()
    local empty = testing.write(support.scratch() .. "/perf.data", {
      hostname = "web2", formats = { ["sched:sched_waking"] = { "int pid" } },
    })
    local result = support.run("merge", "--format", "json", results[1], result_of(SCRIPT, empty))
    assert.same({ "web2:" .. empty .. ": nothing was sampled" }, json.decode(result.stdout).warnings)
    assert.matches("nothing was sampled", result.stderr)
  end)

  it("leaves a sum unknown if a part is, and lets it outgrow an integer", function()
    local paths = {}
    for i, rows in ipairs { '{ k = "a", n = 1 }, { k = "b", n = 1 << 62 }', '{ k = "a" }, { k = "b", n = 1 << 62 }' } do
      paths[i] = result_of(support.script(([[perf.on("report", function(report)
        report:table { key = "t", columns = { { "k", merge = "key" }, { "n", merge = "sum" } }, rows = { %s } }
      end)]]):format(rows)), recordings[i])
    end
    assert.same({ { k = "a" }, { k = "b", n = 2 ^ 63 } },
      json.decode(support.output("merge", "--format", "json", table.unpack(paths))).t)
  end)

  it("refuses results that do not belong together", function()
    local function changed(from, to)
      return support.write(support.scratch() .. "/changed.json", (support.read(results[2]):gsub(from, to)))
    end
    assert.matches("result.json: it is a result of hotspots", refusal(results[1], result_of("hotspots", whole)))
    assert.matches("options.*sweet.*plain", refusal(results[1], result_of(SCRIPT, whole, "--flavour", "sweet")))
    assert.matches("'most'.*merged differently", refusal(results[1], changed('"merge":"max"', '"merge":"min"')))
    assert.matches("other key columns", refusal(results[1], changed('"merge":"first"', '"merge":"key"')))
    assert.matches("measures", refusal(results[1], changed('"key":"totals"', '%0,"measures":"cycles"')))
    assert.matches("format_version is 2", refusal(changed('"format_version": 1', '"format_version": 2')))
    assert.matches("not JSON", refusal(whole))
    assert.matches("not JSON", refusal(changed("^.*$", ("["):rep(500000))))
    assert.matches("not a perfscript report", refusal(changed("^.*$", "[]")))
    assert.matches("missing.json", refusal "missing.json")
  end)

  it("never writes over an input", function()
    local before = support.read(results[1])
    assert.not_equal(0, support.run("merge", "-o", results[1], results[1], results[2]).status)
    assert.equal(before, support.read(results[1]))
  end)

  it("follows the recipe for GNU parallel", function()
    support.need(pending, "parallel")
    local folder = support.scratch()
    for i, recording in ipairs(recordings) do support.must({ "cp", recording, i .. ".data" }, folder) end
    local recipe = support.read("docs/batch.md"):match "```sh\n(parallel .-)```":gsub("%-%-sshloginfile hosts", "-S :")
    support.must(("PATH=%s:$PATH PARALLEL_HOME=. sh -ec %s"):format(
      support.quote(support.build), support.quote(recipe)), folder)
    assert.equal(support.must({ support.perfscript, "-s", "flamegraph", "1.data", "2.data", "3.data" }, folder).stdout,
      support.read(folder .. "/fleet.html"))
  end)
end)

describe("--fail-if", function()
  local recording

  lazy_setup(function()
    recording = testing.write(support.scratch() .. "/perf.data", {
      { "cpu-clock", pid = 1, tid = 1, comm = "a", period = 30, cpu = 0 },
      { "cpu-clock", pid = 1, tid = 1, comm = "a", period = 10, cpu = 1 },
      { "cpu-clock", pid = 1, tid = 2, comm = "b", period = 5, cpu = 0 },
    })
  end)

  local function gate(expression, ...)
    return support.run("-s", SCRIPT, "--fail-if", expression, recording, ...)
  end

  it("fails the run when the expression is true, and still writes the report", function()
    for expression, status in pairs {
      ["threads[1].total == 40"] = 1,
      ["report.threads[1].total > 40"] = 0,
      ["sum(threads, 'count') == 3 and max(threads, 'most') == 30 and min(threads, 'least') == 5"] = 1,
      ["max(where(threads, 'comm', 'b'), 'most') > 5"] = 0,
      ["max(where(threads, 'comm', 'c'), 'most') > 0"] = 0,
      ["#where(threads, function(t) return t.cpu == nil end) == 1"] = 1,
      ["#warnings > 0"] = 0,
    } do
      local result = gate(expression)
      assert.equal(status, result.status, expression)
      assert.matches("Threads", result.stdout)
      assert.equal(status == 1, result.stderr:find(expression, 1, true) ~= nil, result.stderr)
    end
  end)

  it("never passes because of a mistake in the expression", function()
    for expression, message in pairs {
      ["thread[1].total > 1"] = "has no 'thread'; it has threads, largest",
      ["max(threads, 'totl') > 1"] = "has no 'totl'",
      ["max(where(threads, 'comm', 'a'), 'cpu') > 1"] = "unknown in every row",
      ["threads[1].total"] = "not true or false",
      ["1 >"] = "near",
    } do
      local result = gate(expression)
      assert.not_equal(0, result.status)
      assert.matches(message, result.stderr, 1, true)
    end
  end)

  it("applies to merged results", function()
    local other = testing.write(support.scratch() .. "/perf.data", { { "cpu-clock", comm = "a" } })
    local result, other_result = result_of(SCRIPT, recording), result_of(SCRIPT, other)
    assert.equal(1, gate("totals[1].samples == 4", other).status)
    assert.equal(1, support.run("merge", "--fail-if", "totals[1].samples == 4", result, other_result).status)
    assert.equal(0, support.run("merge", "--fail-if", "totals[1].samples == 4", result).status)
  end)
end)
