local json = require "dkjson"
local support = require "support"
local timelines = require "timelines"

local ANY, PAIR, crowded, draw = timelines.ANY, timelines.PAIR, timelines.crowded, timelines.draw

describe("a timeline", function()
  it("gives the share that each style covers of each column", function()
    assert.matches("^0.5 1.0 0.2 0.0 | 0.0 0.0 0.8 1.0\n", draw([[
      local lane = group:lane { name = "a" }
      lane:add(122, 900, wait)
      lane:add(105, 122, work)
      local shares, text = lane:coverage(100, 10, 4), ("%.1f "):rep(4)
      print(text:format(table.unpack(shares[work])) .. "| " .. text:format(table.unpack(shares[wait])):sub(1, -2))
    ]], "text"))
  end)

  it("blurs what is too short to see, and keeps the shares", function()
    local kept, least, most = draw(crowded(300000) .. [[
      local shares = lane:coverage(0, 3e6, 100)[work]
      print(#lane.spans, math.min(table.unpack(shares)), math.max(table.unpack(shares)))
    ]], "text"):match "(%d+)\t(%S+)\t(%S+)"
    assert.is_true(tonumber(kept) < 40000)
    assert.near(0.25, tonumber(least), 0.005)
    assert.near(0.25, tonumber(most), 0.005)
  end)

  it("takes no more memory for many crowded lanes than an exact one", function()
    support.need(pending, "no sanitizer")
    local grown, share = draw([[
      local function resident_mb() return io.open "/proc/self/statm":read "a":match " (%d+)" * 4096 // 2 ^ 20 end
      local lanes, before = {}, resident_mb()
      for i = 1, 500 do lanes[i] = group:lane { name = "a", tid = i } end
      for t = 0, 2999000, 1000 do
        for _, lane in ipairs(lanes) do lane:add(t, t + 250, work) lane:add(t + 250, t + 1000, wait) end
      end
      print(resident_mb() - before, lanes[500]:coverage(0, 3e6, 1)[work][1])
    ]], "text"):match "(%S+)\t(%S+)"
    assert.is_true(tonumber(grown) < 40) -- the spans are 92 MB
    assert.near(0.25, tonumber(share), 1e-6)
  end)

  it("keeps every span of an exact one in order, though most are in a file and some come late", function()
    local result = support.lua([[
      local timeline, count = require("perf.timeline").new { exact = true }, 700000
      local style, group = timeline:style { name = "a", color = "#000000" }, timeline:group { name = "g" }
      local nearly, late = group:lane { name = "nearly in order" }, group:lane { name = "late" }
      local function resident_mb() return io.open "/proc/self/statm":read "a":match " (%d+)" * 4096 // 2 ^ 20 end
      local before = resident_mb()
      for i = 0, count - 1 do
        nearly:add(i ~ 3, (i ~ 3) + 1, style, nil, i ~ 3)
        late:add(i + 1, i + 2, style, nil, i + 1)
      end
      local grown, wrong = resident_mb() - before, 0
      late:add(0, 1, style, nil, 0)
      for _, lane in ipairs { nearly, late } do
        for i = 1, #lane.spans do
          local start, stop, _, _, value = lane.spans:get(i)
          if start ~= i - 1 or stop ~= i or value ~= start then wrong = wrong + 1 end
        end
      end
      print(#nearly.spans, #late.spans, wrong, grown)]], ANY)
    assert.matches("^700000\t700001\t0\t", result)
    if support.sanitizer == "" then assert.is_true(tonumber(result:match "(%S+)\n") < 32) end -- of 43
  end)

  it("refuses spans that make no sense", function()
    assert.matches("stops before it starts.*not a style.*negative", draw([[
      local lane = group:lane { name = "a" }
      for _, span in ipairs { { 2, 1, work }, { 1, 2, 999 }, { 1, 2, work, "", -1 } } do
        print(pcall(lane.add, lane, table.unpack(span)))
      end
    ]], "text"))
  end)

  it("draws bars in the terminal", function()
    assert.matches("busy 5 +│" .. ("▂"):rep(64) .. "│  25%%", draw(crowded(64), "text"))
    assert.matches("gaps +│ +!+ +│", draw(PAIR, "text"))
  end)

  it("makes an SVG whose size does not grow with the spans", function()
    assert.is_true(#draw(crowded(300000), "svg") < 30000)
  end)

  it("keeps a mark in the SVG for each highlighted or rare span of a crowded lane", function()
    local svg = draw(crowded(100000) .. [[
      local marked = timeline:style { name = "marked", color = "#ff00ff", mark = true }
      local rare = timeline:style { name = "rare", color = "#0000ff" }
      for i = 1, 9 do lane:add(i * 10000000, i * 10000000 + 1, marked) end
      lane:add(5500000, 5500001, rare)
    ]], "svg")
    local marks = svg:match '.*<path fill="#ff00ff" d="(.-)"'
    assert.equal(9, select(2, marks:gsub("v%-5", "")))
    assert.are_not.equal(svg:match '<path fill="#ff00ff" d="(.-)"', svg:match '<path fill="#0000ff" d="(.-)"')
  end)

  it("keeps the label of a wide bar in a crowded lane of the SVG", function()
    assert.matches(">the long one</text>",
      draw(crowded(10000) .. 'lane:add(10000000, 20000000, work, "the long one")', "svg"), 1, true)
  end)

  it("writes a trace with exact times, details and flows", function()
    local found = {}
    local trace = draw(PAIR .. "first:add(123456789012345, 123456789012346, work)", "trace")
    for _, e in ipairs(json.decode(trace).traceEvents) do
      if e.ph ~= "M" then found[#found + 1] = { e.ph, e.tid, e.ts, e.dur, e.args } end
    end
    assert.same({
      { "X", 5, 1, 4.5, {} }, { "X", 5, 123456789012.345, 0.001, {} }, { "X", 6, 5, 1, { ["woken by"] = "zeta 5" } },
      { "s", 5, 5 }, { "f", 6, 5 }, { "X", 6, 6, 5, { on = "a\1b", bytes = 42 } },
      { "i", 0, 9, nil, { duration_ns = 1000 } },
    }, found)
  end)

  it("counts a trace's times from a stated origin, which keeps nanoseconds after years of uptime", function()
    local late = 'group:lane { name = "a" }:add(94608000123456789, 94608000123456790, work)'
    for code, expected in pairs {
      [late] = { "94608000000000000", 123456.789 },
      [late .. " timeline.origin = 94608000123456000"] = { "94608000123456000", 0.789 },
    } do
      local trace = json.decode(draw(code, "trace"))
      assert.same(expected, { trace.otherData.origin_ns, trace.traceEvents[2].ts })
    end
  end)

  it("has export-trace start before a run that is still open when the first sample is written", function()
    local YEAR, SECOND = 31536000000000000, 1000000000
    local path = require("perf.testing").write(support.scratch() .. "/perf.data", {
      { "switch", tid = 7, time = YEAR + 1, fields = { out = false } },
      { "cpu-clock", tid = 7, time = YEAR + 3 * SECOND },
      { "switch", tid = 7, time = YEAR + 4 * SECOND, fields = { out = true } },
    })
    local trace, times = json.decode(support.output("-s", "export-trace", path)), {}
    for _, e in ipairs(trace.traceEvents) do times[e.name] = e.ts end
    assert.same({ tostring(YEAR), 0.001, 3e6 }, { trace.otherData.origin_ns, times.running, times["cpu-clock"] })
  end)

  it("counts a span that stands for many short ones as what they cover", function()
    assert.matches("│  26%%", draw([[
      local brief = timeline:style { name = "brief", color = "#0000ff", busy = true, partial = true }
      group:lane { name = "a" }:add(0, 6400, brief, nil, 1664)
    ]], "text"))
  end)

  it("is written in every format when it is empty", function()
    for _, format in ipairs { "text", "html" } do assert.matches("Nothing to draw", draw("", format)) end
    assert.matches("</svg>", draw("", "svg"))
    assert.is_table(json.decode(draw("", "trace")).traceEvents)
  end)
end)
