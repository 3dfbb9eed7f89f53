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

-- A picture's caption names its recordings, which differ between a merge and its equal.
local function uncaptioned(...)
  return (support.output(...):gsub('<text class="caption".-\n', ""))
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
        uncaptioned("merge", "--format", format, table.unpack(results)))
    end
  end)

  it("gives what one run over the files gives, in every format", function()
    for _, format in ipairs { "text", "json", "csv", "html" } do
      assert.equal(support.output("-s", SCRIPT, "--format", format, table.unpack(recordings)),
        uncaptioned("merge", "--format", format, table.unpack(results)))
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
    assert.equal(uncaptioned("-s", "flamegraph", "--format", "svg", whole),
      uncaptioned("merge", "--format", "svg", table.unpack(profiles)))
    assert.near(support.report("flamegraph", whole).headlines[1].value,
      json.decode(support.output("merge", "--format", "json", table.unpack(profiles))).headlines[1].value, 1e-3)
  end)

  it("drops a table's `data`, whatever that is", function()
    local script = support.script [[perf.on("report", function(report)
      report:table { key = "t", rows = { { n = 1 } }, columns = { { "n", merge = "sum" } }, data = { 1 } }
    end)]]
    assert.same({ { n = 2 } }, support.report(script, recordings[1], recordings[2]).t)
  end)

  it("says which recording a warning is about", function()
    local empty = testing.write(support.scratch() .. "/perf.data", {
      hostname = "web2", formats = { ["sched:sched_waking"] = { "int pid" } },
    })
    local result = support.run("merge", "--format", "json", results[1], result_of(SCRIPT, empty))
    assert.same({ "web2:" .. empty .. ": nothing was sampled" }, json.decode(result.stdout).warnings)
    assert.matches("nothing was sampled", result.stderr)
  end)

  it("leaves a sum and its shares unknown if a part is, and lets it outgrow an integer", function()
    local paths = {}
    for i, rows in ipairs { '{ k = "a", n = 1 }, { k = "b", n = 1 << 62 }', '{ k = "a" }, { k = "b", n = 1 << 62 }' } do
      paths[i] = result_of(support.script(([[perf.on("report", function(report)
        local columns = { { "k", merge = "key" }, { "n", merge = "sum" }, { "n_pct", merge = { share = "n" } } }
        report:table { key = "t", columns = columns, rows = { %s } }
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
    assert.matches("a recording, not JSON", refusal(whole))
    assert.matches("it is empty", refusal(changed("^.*$", "")))
    assert.matches("not JSON", refusal(changed("^.*$", ("["):rep(500000))))
    assert.matches("not a perfscript report", refusal(changed("^.*$", "[]")))
    assert.matches("missing.json", refusal "missing.json")
  end)

  it("never writes over an input", function()
    local before = support.read(results[1])
    assert.not_equal(0, support.run("merge", "-o", results[1], results[1], results[2]).status)
    assert.equal(before, support.read(results[1]))
  end)

  it("reads a result as an editor or PowerShell may have saved it", function()
    local text, expected = support.read(results[2]), support.output("merge", results[2])
    for _, saved in ipairs {
      "\u{FEFF}" .. text:gsub("\n", "\r\n"), "\xff\xfe" .. text:gsub(".", "%0\0"), "\xfe\xff" .. text:gsub(".", "\0%0"),
    } do
      assert.equal(expected, support.output("merge", support.write(support.scratch() .. "/saved.json", saved)))
    end
    assert.matches("not valid UTF%-16", refusal(support.write(support.scratch() .. "/cut.json", "\xff\xfe{\0\n")))
  end)

  it("counts a recording once, however it comes", function()
    local both, copy = support.scratch() .. "/both.json", support.scratch() .. "/copy.data"
    support.output("merge", "-o", both, results[1], results[2])
    support.write(copy, support.read(recordings[1]))
    for _, words in ipairs {
      { "merge", results[1], results[2], results[1] }, { "merge", both, results[2] }, { "merge", results[2], both },
      { "merge", both, result_of(SCRIPT, copy) }, { "-s", SCRIPT, recordings[1], recordings[2], copy },
    } do
      table.move({ "--format", "json" }, 1, 2, #words + 1, words)
      local report = json.decode(support.output(table.unpack(words)))
      assert.equal(203, report.totals[1].samples)
      assert.matches("is counted once", report.warnings[1])
    end
    local others = support.scratch() .. "/others.json"
    support.output("merge", "-o", others, results[2], results[3])
    assert.matches("both.json holds too", refusal(both, others))
  end)

  it("states a selection, and mixes no two", function()
    local half = result_of(SCRIPT, recordings[1], "--time", "0%-50%")
    assert.matches("^Selection: %-%-time 0%%%-50%%\n",
      support.output("merge", half, result_of(SCRIPT, recordings[3], "--time", "0%-50%")))
    assert.matches("made with no selection, and .* with %-%-time 0%%%-50%%", refusal(half, results[3]))
    assert.matches("made with %-%-symbols leaf1", refusal(results[1], result_of(SCRIPT, recordings[3], "-S", "leaf1")))
    assert.matches("^Selection: %-%-tid 11, %-%-tid 12\n", support.output("merge",
      result_of(SCRIPT, recordings[1], "--tid", "11"), result_of(SCRIPT, recordings[3], "--tid", "12")))
  end)

  it("takes in an idle host, wherever it stands", function()
    local idle = testing.write(support.scratch() .. "/perf.data", {
      hostname = "idle", formats = { ["sched:sched_waking"] = { "int pid" }, ["sched:sched_wakeup"] = { "int pid" } },
    })
    for script, format in pairs { hotspots = "csv", flamegraph = "svg" } do
      local quiet, busy = result_of(script, idle), result_of(script, recordings[1])
      local expected = uncaptioned("merge", "--format", format, busy)
      assert.equal(expected, uncaptioned("merge", "--format", format, quiet, busy))
      assert.equal(expected, uncaptioned("merge", "--format", format, busy, quiet))
    end
  end)
end)

describe("a fleet whose hosts have equal file names and process IDs", function()
  local HOSTS = { "web1", "web2", "web3" }
  local folder

  -- Host N makes N calls of read.
  lazy_setup(function()
    folder = support.scratch()
    for n, host in ipairs(HOSTS) do
      local events = { hostname = host }
      for i = 1, n do events[i] = { "raw_syscalls:sys_enter", tid = 7, comm = "app", fields = { id = 0 } } end
      support.must({ "mkdir", host }, folder)
      testing.write(("%s/%s/perf.data"):format(folder, host), events)
    end
    support.write(folder .. "/hosts", table.concat(HOSTS, "\n") .. "\n")
    -- A host is a folder here.
    support.write(folder .. "/ssh", '#!/bin/sh\ncd "$1" && shift && exec "$@"\n')
    support.must({ "chmod", "+x", "ssh" }, folder)
  end)

  local function calls(...)
    local words, found = { support.perfscript, "merge", "--format", "json", ... }, {}
    for i, row in ipairs(json.decode(support.must(words, folder).stdout).syscalls) do
      found[i] = ("%s %s %d"):format(row.source, row.pid, row.calls)
    end
    return found
  end

  local function follow(number, changes)
    local recipes = {}
    for recipe in support.read("docs/merging.md"):gmatch "```sh\n(parallel .-)```" do table.insert(recipes, recipe) end
    local recipe = recipes[number]:gsub("flamegraph", "syscall-counts-by-pid")
    for from, to in pairs(changes) do recipe = recipe:gsub(from, to) end
    support.must(("PATH=$PWD:%s:$PATH PARALLEL_HOME=. sh -ec %s"):format(
      support.quote(support.build), support.quote(recipe)), folder)
    for _, host in ipairs(HOSTS) do assert.matches(host .. ":", support.read(folder .. "/fleet.html")) end
  end

  it("keeps them apart when GNU parallel analyses each recording where it was made", function()
    support.need(pending, "parallel")
    follow(1, { ["/var/tmp/"] = "" })
    local apart = { "web3:perf.data 7 3", "web2:perf.data 7 2", "web1:perf.data 7 1" }
    assert.same(apart, calls("web1.json", "web2.json", "web3.json"))
    support.must(support.quote(support.perfscript) .. " merge --format json web1.json web2.json >two.merged", folder)
    assert.same(apart, calls("two.merged", "web3.json"))
  end)

  it("keeps them apart when GNU parallel shares the recordings out", function()
    support.need(pending, "parallel")
    follow(2, { ["%-%-sshloginfile hosts"] = "-S :" })
    assert.same({ "web3:web3/perf.data 7 3", "web1:web1/perf.data 7 1" }, calls("web1/perf.json", "web3/perf.json"))
  end)

  it("adds up the rows that are not about one task", function()
    local report = support.report("syscall-counts", folder .. "/web1/perf.data", folder .. "/web3/perf.data")
    assert.same({ 1, 4 }, { #report.syscalls, report.syscalls[1].calls })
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
      ["sum(threads, 'cpu') > 1"] = "cpu is unknown in 1 of 2 rows",
      ["threads[1].total"] = "not true or false",
      ["1 >"] = "near",
    } do
      local result = gate(expression)
      assert.not_equal(0, result.status)
      assert.matches(message, result.stderr, 1, true)
    end
  end)

  it("sees an infinite value, also in a result", function()
    local script = support.script [[perf.on("report", function(report)
      report:table { key = "t", columns = { "v" }, rows = { { v = 1 }, { v = 1 / 0 }, { v = -1 / 0 }, { v = 0 / 0 } } }
    end)]]
    local result = result_of(script, recording)
    for expression, status in pairs {
      ["max(t, 'v') > 10"] = 1, ["min(t, 'v') < -10"] = 1, ["sum(t, 'v') > 10"] = 2, ["t[4].v == nil"] = 1,
    } do
      assert.equal(status, support.run("-s", script, "--fail-if", expression, recording).status, expression)
      assert.equal(status, support.run("merge", "--fail-if", expression, result).status, expression)
    end
  end)

  it("does not pass when nothing was measured, in any of the merged results", function()
    local script = support.script [[perf.on("report", function(report)
      if report.sources[1].samples == 1 then report:unmeasured "too few" end
      report:table { key = "t", columns = { "v" }, rows = {} }
    end)]]
    local few = result_of(script, testing.write(support.scratch() .. "/perf.data", { { "cpu-clock" } }))
    local result = support.run("merge", "--fail-if", "#t > 0", few)
    assert.equal(1, result.status)
    assert.matches("failed: #t > 0: too few", result.stderr)
    assert.equal(0, support.run("merge", "--fail-if", "#t > 0", few, result_of(script, recording)).status)
  end)

  it("applies to merged results", function()
    local other = testing.write(support.scratch() .. "/perf.data", { { "cpu-clock", comm = "a" } })
    local result, other_result = result_of(SCRIPT, recording), result_of(SCRIPT, other)
    assert.equal(1, gate("totals[1].samples == 4", other).status)
    assert.equal(1, support.run("merge", "--fail-if", "totals[1].samples == 4", result, other_result).status)
    assert.equal(0, support.run("merge", "--fail-if", "totals[1].samples == 4", result).status)
  end)
end)
