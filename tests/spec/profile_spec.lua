local browser = require "browser"
local json = require "dkjson"
local support = require "support"
local testing = require "perf.testing"
local workload = require "workload"

local ODD = 'a;<b>"\n\27\xff</script>'

local function recording(events) return testing.write(support.scratch() .. "/perf.data", events) end

local function sample(comm, tid, period, ...)
  return { "cpu-clock", comm = comm, pid = 10, tid = tid, period = period * 1000000, callchain = { ... } }
end

local function usual()
  return recording {
    sample("app", 10, 1, "parse", "main"),
    sample("app", 10, 2, "walk", "walk", "main"),
    sample("app", 10, 3, "parse", "main"),
    sample("worker", 11, 4, "parse", "walk", "work"),
  }
end

local function written(name, ...)
  local path = support.scratch() .. "/" .. name
  support.output("-o", path, ...)
  return path
end

describe("stackcollapse.lua", function()
  it("weighs by period, or counts", function()
    assert.equal("app;main;parse 4000000\napp;main;walk;walk 2000000\nworker;work;walk;parse 4000000\n",
      support.output("-s", "stackcollapse", usual()))
    assert.equal(2, workload.folded("--count", usual())["app;main;parse"])
  end)

  it("groups by process, thread or nothing", function()
    for group, root in pairs { process = "app-10;", thread = "worker-10/11;", none = "" } do
      assert.equal(4000000, workload.folded("--group", group, usual())[root .. "work;walk;parse"])
    end
  end)

  it("keeps events apart, and says which it chose", function()
    local data = recording {
      { "sched:sched_waking", comm = "app", pid = 1, callchain = { "wake" }, fields = { pid = 2 } },
      { "cpu-clock", pid = 1, period = 5, callchain = { "spin" } },
      { "page-faults", pid = 1, period = 7, callchain = { "touch" } },
    }
    local weights, warnings = workload.folded(data)
    assert.same({ ["app;spin"] = 5 }, weights)
    assert.matches("is of cpu%-clock.*page%-faults, sched:sched_waking", warnings)
    assert.same({ { ["app;touch"] = 7 }, "" }, { workload.folded("--event", "page-faults", data) })
    local result = support.run("-s", "stackcollapse", "--event", "cycles", data)
    assert.same({ 1, "" }, { result.status, result.stdout })
    assert.matches("no event 'cycles'; it has .*page%-faults", result.stderr)
  end)

  it("keeps each name within its frame and line", function()
    local data = recording { sample(ODD:sub(1, 9), 10, 1, ODD, "main") }
    local output = support.output("-s", "stackcollapse", "--count", data)
    assert.matches("^a:<b>[^;%c]*;main;a:<b>[^;%c]* 1\n$", output)
    assert.truthy(utf8.len(output))
    assert.same({ ["[unnamed];main"] = 1 }, (workload.folded("--count", recording { sample("", 10, 1, "main") })))
  end)

  it("sorts its lines by their bytes, whichever names begin with others", function()
    local names, events, weights, expected = { "a", "a.b", "a<", "ab", "b" }, {}, {}, {}
    math.randomseed(9)
    for i = 1, 500 do
      local frames, line = {}, ""
      for depth = 1, math.random(4) do
        frames[depth] = names[math.random(#names)]
        line = ";" .. frames[depth] .. line
      end
      events[i], weights["app" .. line] = sample("app", 10, 1, table.unpack(frames)), (weights["app" .. line] or 0) + 1
    end
    for line in pairs(weights) do expected[#expected + 1] = line end
    table.sort(expected)
    for i, line in ipairs(expected) do expected[i] = line .. " " .. weights[line] end
    assert.same(expected, support.lines(support.output("-s", "stackcollapse", "--count", recording(events))))
  end)

  it("adds up to perf's periods", function()
    local data, total = workload.record(pending, { event = "page-faults:u", record = "-g" }), 0
    for period in support.must({ "perf", "script", "-G", "-F", "period", "-i", data }).stdout:gmatch "%d+" do
      total = total + period
    end
    assert.equal(total, workload.weight((workload.folded(data))))
  end)

  it("marks inlined and kernel frames when asked", function()
    local system = support.data "recordings/system-modules.data"
    assert.is_true(workload.weight(workload.folded("--annotate", system), "_%[k%]$") > 0)
    assert.is_true(workload.weight(workload.folded("--annotate", workload.record(pending, {})), "leaf;step_%[i%]$") > 0)
  end)

  it("merges", function()
    local function result(data) return written("result.json", "-s", "stackcollapse", "--format", "json", data) end
    local first, second = result(usual()), result(recording { sample("app", 9, 1, "parse", "main") })
    assert.matches("^app;main;parse 5000000\n", support.output("merge", "--format", "folded", first, second))
  end)
end)

describe("a profile by binary", function()
  it("has one frame for each run of calls within one", function()
    assert.equal("app\t[perf.data.elf]\t6000000\nworker\t[perf.data.elf]\t4000000\n", support.lua([[
      local stacks = require("perf.profile").attach { detail = "binary" }
      perf.on("end", function()
        for group, stack, weight in stacks:stacks() do print(group, stack, weight) end
      end)]], usual()))
  end)
end)

describe("hotspots.lua", function()
  it("counts a recursive function once in its total", function()
    local found = {}
    for i, row in ipairs(support.report("hotspots", usual()).hotspots) do
      found[i] = { row["function"], row.self_ms, row.self_pct, row.total_ms, row.total_pct }
    end
    assert.same({
      { "parse", 8, 80, 8, 80 },
      { "walk", 2, 20, 6, 60 },
      { "main", 0, 0, 6, 60 },
      { "work", 0, 0, 4, 40 },
    }, found)
  end)

  it("keeps groups apart", function()
    local found = {}
    for _, row in ipairs(support.report("hotspots", "--group", "comm", usual()).hotspots) do
      if row["function"] == "walk" then found[row.group] = { row.self_ms, row.total_ms } end
    end
    assert.same({ app = { 2, 2 }, worker = { 0, 4 } }, found)
  end)

  it("ranks binaries and lines", function()
    local data = workload.record(pending, {})
    local binary = support.report("hotspots", "--by", "binary", data).hotspots[1]
    assert.matches("/app$", binary.binary)
    assert.is_true(binary.self_pct > 80)
    local total = 0
    for _, row in ipairs(support.report("hotspots", "--by", "line", data).hotspots) do
      if row["function"] == "middle" and row.line == workload.line "the call of leaf" then total = row.total_pct end
    end
    assert.is_true(total > 80)
  end)
end)

describe("flamegraph.lua", function()
  -- The boxes of an SVG by their tooltips.
  local function boxes(...)
    local svg, found = support.output("-s", "flamegraph", "--format", "svg", ...), {}
    for title, x, width, fill in svg:gmatch '<title>(.-)</title><rect x="(.-)" y=".-" width="(.-)".-fill="#(.-)"' do
      found[title] = { x = tonumber(x), width = tonumber(width), red = fill:sub(1, 2), blue = fill:sub(5, 6) }
    end
    return found
  end

  it("draws an SVG whose widths are the weights", function()
    local found = boxes(usual())
    local main = found["main (6.000 ms, 60.00%)"]
    assert.near(0.6 * found["all (10.000 ms, 100.00%)"].width, main.width, 0.1)
    assert.near(main.x + main.width, found["work (4.000 ms, 40.00%)"].x, 0.1)
  end)

  it("gives a function one box, though another's name sorts among its stacks", function()
    local data = recording { sample("app", 10, 1, "f"), sample("app", 10, 2, "f.cold"), sample("app", 10, 1, "g", "f") }
    assert.truthy(boxes(data)["f (2.000 ms, 50.00%)"])
  end)

  it("draws the same from a stored result", function()
    local data = support.data "recordings/system-modules.data"
    local stored = written("result.json", "-s", "flamegraph", data)
    for _, format in ipairs { "svg", "folded" } do
      assert.equal(support.output("-s", "flamegraph", "--format", format, data),
        support.output("merge", "--format", format, stored))
    end
  end)

  it("colours a difference", function()
    local base = recording { sample("app", 5, 1, "parse", "main"), sample("app", 5, 4, "walk", "walk", "main") }
    local found = boxes("--diff", base, usual())
    local more, less = found["parse (4.000 ms, 40.00%), was 1.000 ms"], found["walk (2.000 ms, 20.00%), was 4.000 ms"]
    assert.is_true(more.red > more.blue and less.red < less.blue)
    assert.truthy(boxes("--diff", base, "--normalize", usual())["parse (4.000 ms, 40.00%), was 2.000 ms"])
  end)

  describe("in a browser", function()
    -- The tooltip at a fraction of the width and a depth, and where that is.
    local function point(page, across, depth)
      local box = page:eval "document.querySelector('.flamegraph canvas').getBoundingClientRect().toJSON()"
      local x, y = box.left + across * box.width, box.top + 18 * depth + 9
      page:hover(x, y)
      return page:eval "document.querySelector('.flamegraph .tip:not([hidden])')?.textContent ?? ''", x, y
    end

    it("has tooltips, zoom, search, an inverted view and a choice of thread", function()
      local page <close> = browser.open(pending, written("graph.html", "-s", "flamegraph", usual()))
      assert.equal("parse\n4 ms, 40.00% of all\n4 ms in itself", (point(page, 0.1, 3)))

      page:click(select(2, point(page, 0.5, 3)))
      assert.matches("^walk\n2 ms", (point(page, 0.1, 3)))
      page:press "Escape"
      assert.matches("^parse\n", (point(page, 0.1, 3)))

      page:click "[name=search]"
      page:type "^wa.k$"
      assert.equal("60.00% matched", page:eval "document.querySelector('[name=matched]').value")

      page:click "[name=inverted]"
      assert.matches("^parse\n8 ms, 80.00%%", (point(page, 0.1, 1)))
      page:eval [[{
        const list = document.querySelector("[name=group]");
        list.value = [...list.options].find(option => option.text === "worker (40.00%)").value;
        list.dispatchEvent(new Event("change"));
      }]]
      assert.matches("^walk\n4 ms, 100.00%%", (point(page, 0.9, 2)))
      assert.same({}, page.errors)
    end)

    it("shows odd names as text, in the page and in the SVG", function()
      local data = recording { sample("<i>&", 10, 1, ODD) }
      local page <close> = browser.open(pending, written("graph.html", "-s", "flamegraph", data))
      assert.matches("^<i>&\n", (point(page, 0.5, 1)))
      assert.matches('^a:<b>".*</script>\n', (point(page, 0.5, 2)))
      page:visit(written("graph.svg", "-s", "flamegraph", data))
      assert.same({ 0, 3 }, page:eval "['parsererror', 'g'].map(name => document.getElementsByTagName(name).length)")
      assert.same({}, page.errors)
    end)
  end)
end)

describe("export-pprof.lua", function()
  -- The values of a protocol buffer's fields, by number.
  local function decode(bytes)
    local fields, at = {}, 1
    local function varint()
      local value, shift = 0, 0
      repeat
        local byte = bytes:byte(at)
        value, shift, at = value | (byte & 0x7f) << shift, shift + 7, at + 1
      until byte < 0x80
      return value
    end
    while at <= #bytes do
      local tag, value = varint(), varint()
      if tag & 7 == 2 then value, at = bytes:sub(at, at + value - 1), at + value end
      fields[tag >> 3] = fields[tag >> 3] or {}
      table.insert(fields[tag >> 3], value)
    end
    return fields
  end

  local function exported(data) return written("out.pb.gz", "-s", "export-pprof", data) end

  it("writes a compressed profile.proto", function()
    local profile, names = decode(support.must({ "gzip", "-dc", exported(usual()) }).stdout), {}
    for i, message in ipairs(profile[5]) do names[i] = profile[6][decode(message)[2][1] + 1] end
    table.sort(names)
    assert.same({ "", 3, { "main", "parse", "walk", "work" } }, { profile[6][1], #profile[2], names })
  end)

  it("lists samples as they first came, with their counts and weights", function()
    local events, expected, found = {}, {}, {}
    for i = 1, 100 do
      expected[i] = string.char(2, i)
      events[i] = { "page-faults", pid = 1, period = i, callchain = { "f" .. i } }
      events[100 + i] = { "page-faults", pid = 1, period = 0, callchain = { "f" .. i } }
    end
    for i, message in ipairs(decode(support.must({ "gzip", "-dc", exported(recording(events)) }).stdout)[2]) do
      found[i] = decode(message)[2][1]
    end
    assert.same(expected, found)
  end)

  it("makes the program the first mapping", function()
    local data = workload.record(pending, { mode = "thread" })
    local profile = decode(support.must({ "gzip", "-dc", exported(data) }).stdout)
    assert.matches("/app$", profile[6][decode(profile[3][1])[5][1] + 1])
  end)

  it("is read by go tool pprof", function()
    support.need(pending, "go")
    local function top(data, flag)
      return support.must({ "go", "tool", "pprof", "-top", flag, exported(data) }).stdout
    end
    assert.matches("2ms +20.00%% +100%% +6ms +60.00%% +walk\n", top(usual(), "-flat"))
    assert.matches("4ms +40.00%% +40.00%% +4ms +40.00%% +parse\n", top(usual(), "-tagfocus=comm=worker"))
    local hot_line = "step [^\n]*workload.c:" .. workload.line "the hot line" .. " %(inline%)"
    assert.matches(hot_line, top(workload.record(pending, {}), "-lines"))
  end)
end)

describe("export-gecko.lua", function()
  it("gives each thread its samples, with their times and stacks", function()
    local found = {}
    for _, thread in ipairs(json.decode(support.output("-s", "export-gecko", usual())).threads) do
      local function get(name, index, column) return thread[name].data[index + 1][thread[name].schema[column] + 1] end
      for i = 0, #thread.samples.data - 1 do
        local line = ("%s %d %.3f"):format(thread.name, thread.tid, get("samples", i, "time"))
        local stack = get("samples", i, "stack")
        while stack do
          local location = get("frameTable", get("stackTable", stack, "frame"), "location")
          line = line .. " " .. thread.stringTable[location + 1]:match "^(.*) %(in perf.data.elf%)$"
          stack = get("stackTable", stack, "prefix")
        end
        found[#found + 1] = line
      end
    end
    assert.same({
      "app 10 0.000 parse main",
      "app 10 0.001 walk walk main",
      "app 10 0.002 parse main",
      "worker 11 0.003 parse walk work",
    }, found)
  end)

  it("keeps every sample in order when they do not fit in memory", function()
    local events, times = {}, {}
    for i = 1, 20000 do events[i] = { "cpu-clock", pid = 1, tid = 1 + i % 2, time = 1000 * i } end
    for time in support.output("-s", "export-gecko", recording(events)):gmatch "%[0,([%d.]+),0%]" do
      times[#times + 1] = math.floor(time * 1000 + 0.5)
    end
    assert.equal(20000, #times)
    for i, time in ipairs(times) do assert(time == (i <= 10000 and 2 * (i - 1) or 2 * (i - 10001) + 1)) end
  end)
end)
