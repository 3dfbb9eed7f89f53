local browser = require "browser"
local json = require "dkjson"
local support = require "support"

local ANY = support.data "recordings/spin-pipe.data"

-- The output of a script that fills `timeline`, and has a `group` and the styles `work` and `wait`.
local function draw(code, format)
  return support.lua([[
    perf.script { summary = "A timeline", formats = { "svg", "trace" } }
    local timeline = require("perf.timeline").new { title = "<Title>" }
    local work = timeline:style { name = "work", color = "#00ff00", busy = true, detail = "on", value = "bytes" }
    local wait = timeline:style { name = "wait", color = "#ff0000", detail = "woken by", arrow = true }
    local group = timeline:group { name = "app", pid = 5 }
    perf.on("report", function(report) timeline:report(report) end)
  ]] .. code, "--format", format, ANY)
end

-- One lane that works for a quarter of each microsecond, and waits for the rest.
local function crowded(count)
  return ([[
    local lane = group:lane { name = "busy", tid = 5 }
    for t = 0, %d * 1000 - 1, 1000 do lane:add(t, t + 250, work) lane:add(t + 250, t + 1000, wait) end
  ]]):format(count)
end

local PAIR = [[
  local first, second = group:lane { name = "zeta", tid = 5 }, group:lane { name = "</script><img src=x>\xff", tid = 6 }
  second:add(6000, 11000, work, "a\1b", 42)
  second:add(5000, 6000, wait, first)
  first:add(1000, 5500, work)
  timeline:gap(9000, 10000, "3 events lost")
]]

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

describe("a timeline's page", function()
  local page

  local function show(html)
    local path = support.write(support.scratch() .. "/page.html", html)
    if page then return page:visit(path) end
    page = browser.open(pending, path)
  end

  local function view(code)
    return page:eval("(view => " .. code .. ")(document.querySelector('.timeline').view)")
  end

  local function text(selector)
    return page:eval(("document.querySelector('.timeline %s').innerText"):format(selector))
  end

  -- Where a time in the lane of a tid is on the screen.
  local function point(tid, time)
    return table.unpack(view(([[{
      const box = view.canvas.getBoundingClientRect(), lane = [...view.data.lanes.values()].find(l => l.tid === %d);
      return [box.x + view.x(%d), box.y + view.y(lane) + 10];
    }]]):format(tid, time)))
  end

  local function lanes()
    return view "view.rows.filter(row => row.lane).map(row => row.lane.tid ?? row.lane.name)"
  end

  after_each(function() assert.same({}, page and page.errors or {}) end)
  teardown(function() return page and page:close() end)

  it("shows details on hover, with names as text", function()
    show(draw(PAIR, "html"))
    page:hover(point(6, 8500))
    assert.matches("^</script><img src=x>\u{fffd} 6\nwork for 5 µs\n", text ".tip")
    assert.matches("bytes 42\nat 0.000006000 s\n3 events lost", text ".tip")
    assert.equal(0, page:eval "document.images.length")
  end)

  it("zooms and pans by mouse and keys", function()
    show(draw(PAIR, "html"))
    local x, y = page:hover(point(6, 5000))
    local function range() return view "[Math.round(view.from / 50) * 50, Math.round(view.to / 50) * 50]" end
    page:press "+"
    assert.same({ 2500, 7500 }, range())
    page:press "ArrowRight"
    assert.same({ 3500, 8500 }, range())
    page:drag(x, y, point(6, 7000))
    assert.same({ 2500, 7500 }, range())
    page:holding("Control", function() page:wheel(x, y, -100) end)
    assert.is_true(view "view.to - view.from" < 4000)
    page:click "[data-key='0']"
    assert.same({ 0, 10000 }, range())
    page:holding("Shift", function() page:drag(point(6, 2000), y, point(6, 3000)) end)
    assert.same({ 2000, 3000 }, range())
  end)

  it("goes to the waker and back, even from behind a filter", function()
    show(draw(PAIR, "html"))
    page:click ".timeline .filter"
    page:type "img"
    assert.same({ 6 }, lanes())
    page:click(point(6, 7000))
    assert.matches("woken by zeta 5", text ".source")
    page:press "w"
    assert.matches("^zeta 5 · work for 4.5 µs", text ".selection")
    page:press "b"
    page:press "p"
    assert.matches("6 · wait for 1 µs · woken by zeta 5", text ".selection")
  end)

  it("sorts and folds", function()
    show(draw(PAIR, "html"))
    assert.same({ 6, 5 }, lanes())
    local x, y = page:hover(point(6, 2000))
    page:press "s"
    assert.same({ 5, 6 }, lanes())
    page:click(x, y - 20)
    assert.same({}, lanes())
  end)

  it("draws a crowded lane as stacked shares", function()
    show(draw(crowded(100000), "html"))
    assert.same({ green = 4, red = 12 }, view [[{
      const column = view.canvas.getContext("2d").getImageData(700, 0, 1, view.height).data;
      const count = (pixel) => new Uint32Array(column.buffer).filter(found => found === pixel).length;
      return { green: count(0xff00ff00), red: count(0xff0000ff) };
    }]])
  end)

  it("has an SVG sibling that is well formed", function()
    show(draw("", "html"))
    local svg = ("new DOMParser().parseFromString(%s, 'image/svg+xml')"):format(json.encode(draw(PAIR, "svg")))
    assert.matches("</script><img src=x>", page:eval(svg .. ".documentElement.textContent"))
    assert.equal(0, page:eval(svg .. ".querySelectorAll('parsererror').length"))
  end)

  it("shows timechart's CPUs and threads", function()
    show(support.output("-s", "timechart", "--format", "html", support.data "recordings/system-sched.data"))
    page:click ".timeline .filter"
    page:type "gzip"
    assert.same({ "CPU 0", "CPU 1", "CPU 2", "CPU 3", 172 }, lanes())
    page:hover(point(172, 300000000 + view "view.rows.at(-1).lane.starts[0]"))
    assert.matches("running 419.6 ms", text ".tip")
  end)
end)
