local profiles = require "profiles"
local support = require "support"

local recording, sample, usual = profiles.recording, profiles.sample, profiles.usual

-- The boxes of an SVG by their tooltips.
local function boxes_in(svg)
  local found = {}
  for title, x, y, width, fill in svg:gmatch '<title>(.-)</title><rect x="(.-)" y="(.-)" width="(.-)".-fill="#(.-)"' do
    found[title] = {
      x = tonumber(x), y = tonumber(y), width = tonumber(width), red = fill:sub(1, 2), blue = fill:sub(5, 6),
    }
  end
  return found
end

local function svg(...) return support.output("-s", "flamegraph", "--format", "svg", ...) end
local function boxes(...) return boxes_in(svg(...)) end

describe("a flame graph as SVG", function()
  it("has widths that are the weights, and its root at the top", function()
    local found = boxes(usual())
    local all, main = found["all (10.000 ms, 100.00%)"], found["main (6.000 ms, 60.00%)"]
    assert.near(0.6 * all.width, main.width, 0.1)
    assert.near(main.x + main.width, found["work (4.000 ms, 40.00%)"].x, 0.1)
    assert.is_true(all.y < 100 and main.y > all.y)
  end)

  it("gives a function one box, though another's name sorts among its stacks", function()
    local data = recording { sample("app", 10, 1, "f"), sample("app", 10, 2, "f.cold"), sample("app", 10, 1, "g", "f") }
    assert.truthy(boxes(data)["f (2.000 ms, 50.00%)"])
  end)

  it("is the same from a stored result", function()
    local data = support.data "recordings/system-modules.data"
    local stored = profiles.written("result.json", "-s", "flamegraph", data)
    for _, format in ipairs { "svg", "folded" } do
      assert.equal(support.output("-s", "flamegraph", "--format", format, data),
        support.output("merge", "--format", format, stored))
    end
  end)

  it("keeps the widest frames of a huge profile, and says how many it leaves out", function()
    local picture = support.lua([[
      local stacks = require("perf.profile").new "calls"
      for i = 1, 500 do stacks:add("", "f" .. i .. (";deeper"):rep(99), 1) end
      stacks:add("", "hot" .. (";deeper"):rep(200) .. ";" .. ("long"):rep(10000), 2)
      perf.on("report", function(report)
        require("perf.flamegraph").report(report, stacks)
        report:format("text", report.formats.svg)
      end)]], usual())
    local drawn = select(2, picture:gsub("<g ", ""))
    assert.is_true(#picture < 2000000)
    assert.equal(1 + 500 * 100 + 202, drawn + tonumber(picture:match "(%d+) narrow or deep frames are left out"))
    assert.matches("<title>longlong", picture)
    assert.matches("<title>f500 ", picture)
  end)

  it("is drawn from any table of stacks", function()
    local found = boxes_in(support.lua([[
      perf.on("report", function(report)
        local rows = { { path = "a;b", bytes = 3 }, { path = "a", bytes = 1.0 } }
        report:table { key = "writes", columns = { "path", "bytes" }, rows = rows }
        report:view("flamegraph", { table = "writes", stack = "path", value = "bytes", unit = "bytes" })
        report:format("text", report.formats.svg)
      end)]], usual()))
    assert.truthy(found["a (4 bytes, 100.00%)"] and found["b (3 bytes, 75.00%)"])
  end)
end)

describe("a flame graph with --diff", function()
  local function earlier()
    return recording { sample("app", 5, 1, "parse", "main"), sample("app", 5, 4, "walk", "walk", "main") }
  end

  it("colours the change, and names its base", function()
    local base = earlier()
    local picture = svg("--diff", base, usual())
    local found = boxes_in(picture)
    local more, less = found["parse (4.000 ms, 40.00%), was 1.000 ms"], found["walk (2.000 ms, 20.00%), was 4.000 ms"]
    assert.is_true(more.red > more.blue and less.red < less.blue)
    assert.matches("Compared with " .. base .. "<", picture, 1, true)
    assert.not_matches("gone", picture)
  end)

  it("says when the base is scaled", function()
    local picture = svg("--diff", earlier(), "--normalize", usual())
    assert.truthy(boxes_in(picture)["parse (4.000 ms, 40.00%), was 2.000 ms"])
    assert.matches(", scaled by 2<", picture)
  end)

  it("shows the calls that have gone, as wide as they were", function()
    local base = recording {
      sample("app", 10, 5, "parse", "main"), sample("app", 10, 5, "parse", "cache", "main"),
      sample("app", 10, 1, "walk", "walk", "walk", "main"), -- only chance keeps this from the other recording
    }
    local found = boxes("--diff", base, usual())
    local all, cache = found["all (10.000 ms, 100.00%), was 11.000 ms"], found["cache (gone), was 5.000 ms"]
    assert.truthy(found["[gone] (gone), was 5.000 ms"])
    assert.near(all.width / 2, cache.width, 0.1)
    assert.near(all.x + all.width, cache.x, 0.1)
    assert.not_matches("cache", support.output("-s", "flamegraph", "--format", "folded", "--diff", base, usual()))
  end)

  it("sees no change in an event's precision, a program's name or its ids", function()
    local function run(event, comm, pid)
      return recording { { event, comm = comm, pid = pid, period = 1000000, callchain = { "leaf", "main" } } }
    end
    local old, new = run("cpu-clock", "app_old", 7), run("cpu-clock:ppp", "app_new", 9)
    for _, group in ipairs { "comm", "process", "thread" } do
      for base, data in pairs { [old] = new, [new] = old } do
        assert.truthy(boxes("--group", group, "--diff", base, data)["leaf (1.000 ms, 100.00%), was 1.000 ms"])
        local rows = support.report("hotspots", "--group", group, "--diff", base, data).hotspots
        assert.same({ 2, 0, 0 }, { #rows, rows[1].change_total_ms, rows[2].change_total_ms })
      end
    end
  end)

  it("calls nothing new when the base has no such table", function()
    local script = support.write(support.scratch() .. "/some.lua", [[
      local perf = require "perf"
      perf.script { formats = { "svg" } }
      perf.on("report", function(report)
        report:table { key = "other", columns = { { "n", merge = "sum" } }, rows = { { n = 1 } } }
        if perf.context().session:counts().samples < 4 then return end
        report:table { key = "stacks", columns = { { "stack", merge = "key" }, { "weight", merge = "sum" } },
          rows = { { stack = "main", weight = 1 } } }
        report:view("flamegraph", { table = "stacks" })
      end)]])
    local picture = support.output("-s", script, "--format", "svg", "--diff", earlier(), usual())
    assert.truthy(boxes_in(picture)["main (1 samples, 100.00%)"])
  end)

  it("draws a comparison that format version 1 stored as two tables", function()
    local picture = support.output("merge", "--format", "svg", support.data "profiles/two-tables.json")
    assert.truthy(boxes_in(picture)["parse (4.000 ms, 100.00%), was 1.000 ms"])
    assert.matches("Compared with old.data<", picture)
  end)
end)

describe("an off-CPU flame graph", function()
  local waits = profiles.waits

  it("colours kernel frames as such", function()
    local picture = support.output("-s", "offcpu", "--format", "svg", waits())
    assert.matches('<g class="kernel"><title>%[[%w.]+%] %(5.000 ms', picture)
    assert.matches('<g class="user"><title>read %(5.000 ms', picture)
    assert.matches('<g class="other"><title>%[sleeping or runnable%] %(5.000 ms', picture)
  end)

  it("can focus and hide", function()
    assert.matches("^app;load;%[[%w.]+%];%[sleeping or runnable%] 5000000\n$",
      support.output("-s", "offcpu", "--format", "folded", "--focus", "load", "--hide", "read", waits()))
  end)
end)
