local browser = require "browser"
local json = require "dkjson"
local support = require "support"
local timelines = require "timelines"

local PAIR, crowded, draw = timelines.PAIR, timelines.crowded, timelines.draw

-- `main` waits from 2 to 8 ms for a lock, which `parser` holds for 4 ms and `logger` for 1 ms. Time counts from 7 s.
local LOCK = [[
  local function at(ms) return 7000000000 + ms * 1000000 end
  timeline.origin = at(0)
  local holds = timeline:style { name = "holds", color = "#0000ff", busy = true, detail = "function" }
  local waits = timeline:style { name = "waits", color = "#ff0000", queue = true }
  local owned = timeline:style { name = "owner", color = "#123456", busy = true, vary = true, detail = "held by" }
  local lock = timeline:group { name = "Locks", pinned = true }:lane { name = "lock" }
  local main, parser = group:lane { name = "main", tid = 5 }, group:lane { name = "parser", tid = 6 }
  local logger = group:lane { name = "logger", tid = 7 }
  local function hold(lane, from, to, stack)
    lane:add(at(from), at(to), holds, { text = stack:match "[^;]*$", stack = stack })
    lock:add(at(from), at(to), owned, lane)
  end
  hold(parser, 1, 3, "run;setup")
  hold(logger, 3, 4, "run;log")
  hold(parser, 4, 7, "run;load;<b>parse")
  main:add(at(2), at(8), waits, lock)
  hold(main, 8, 10, "main")
  perf.on("report", function(report)
    report:note("The logger got in the way.", { time_ns = at(3), tid = 7 })
    report:table { key = "holds", columns = { { "time_ns", hidden = true }, "at_ms", "tid" },
      rows = { { time_ns = at(4), at_ms = 4, tid = 6 }, { time_ns = at(9), at_ms = 9 } } }
  end)
]]

for name, open in browser.each() do
  describe("a timeline's page, in " .. name .. ",", function()
    local page

    local function show_html(html, fragment)
      page = open(pending, support.write(support.scratch() .. "/page.html", html) .. (fragment or ""))
    end

    local function show(code, fragment)
      show_html(draw(code, "html"), fragment)
    end

    local function view(code)
      return page:eval("(view => { const { stage } = view; " .. code .. " })(document.querySelector('.timeline').view)")
    end

    local function text(part)
      return page:text(".timeline ." .. part)
    end

    -- Where a time in the lane of a tid or a name is on the screen.
    local function point(lane, time)
      return table.unpack(view(([[
        const box = stage.canvas.getBoundingClientRect();
        const { lane } = stage.rows.find(({ lane }) => [lane?.data.tid, lane?.data.name].includes(%s));
        return [box.x + stage.x(%d), box.y + stage.y(lane) + 10]
      ]]):format(json.encode(lane), time)))
    end

    local function lanes()
      return view "return stage.rows.filter(row => row.lane).map(({ lane }) => lane.data.tid ?? lane.data.name)"
    end

    local function in_view()
      return view "return [stage.from, stage.to].map(time => Math.round(time / 50) * 50)"
    end

    -- For each column of the nth row, how many of its pixels have a colour.
    local function heights(row, color)
      return view(([[
        const pixels = stage.canvas.getContext("2d")
          .getImageData(stage.labelWidth, stage.y(stage.rows[%d].lane), stage.plotWidth, 20).data;
        const heights = Array(stage.plotWidth).fill(0);
        for (let i = 0; i < pixels.length; i += 4)
          if ((pixels[i] << 16 | pixels[i + 1] << 8 | pixels[i + 2]) === %d) heights[i / 4 %% stage.plotWidth]++;
        return heights
      ]]):format(row - 1, color))
    end

    local function count_marks(columns)
      local count = 0
      for x, height in ipairs(columns) do
        if height > 0 and (columns[x - 1] or 0) == 0 then count = count + 1 end
      end
      return count
    end

    local function focus_stage()
      page:press("Tab", "Enter")
    end

    after_each(function() assert.same({}, page and page.errors or {}) end)

    it("shows details on hover, with names as text", function()
      show(PAIR)
      page:hover(point(6, 8500))
      assert.matches("^</script><img src=x>\u{fffd} 6\nwork for 5 µs\n", text "tip")
      assert.matches("bytes 42\nat 5 µs\n3 events lost", text "tip")
      assert.equal(0, page:eval "document.images.length")
    end)

    it("keeps the tooltip true while keys move the picture", function()
      show(PAIR)
      page:hover(point(6, 4500))
      assert.matches("wait for 1 µs", text "tip")
      page:press("+", "ArrowRight")
      assert.matches("work for 5 µs", text "tip")
      page:press "ArrowDown"
      assert.is_true(page:eval "document.querySelector('.tip').hidden")
    end)

    it("zooms and pans by mouse and keys", function()
      show(PAIR)
      local x, y = page:hover(point(6, 5000))
      page:press "+"
      assert.same({ 2500, 7500 }, in_view())
      page:press "ArrowRight"
      assert.same({ 3500, 8500 }, in_view())
      page:drag(x, y, point(6, 7000))
      assert.same({ 2500, 7500 }, in_view())
      page:holding("Control", function() page:wheel(x, y, -100) end)
      assert.is_true(view "return stage.length" < 4000)
      page:click "[data-key='0']"
      assert.same({ 0, 10000 }, in_view())
    end)

    it("zooms with a pinch", function()
      show(PAIR)
      local x, y = point(6, 5000)
      page:pinch(x, y, 100, 200)
      assert.same({ 2500, 7500 }, in_view())
    end)

    it("has a filter that takes typing, and lets Tab go on", function()
      show(PAIR)
      page:press "Tab"
      page:type "zeta sfn"
      assert.same({ 5 }, lanes())
      page:press "Tab"
      assert.equal("sort", page:eval "document.activeElement.className")
    end)

    it("goes to the waker and back, even from behind a filter", function()
      show(PAIR, "#timeline.filter=img")
      assert.same({ 6 }, lanes())
      page:click(point(6, 7000))
      assert.matches("woken by zeta 5", text "source")
      page:press "w"
      assert.matches("^zeta 5 · work for 4.5 µs", text "selection")
      page:press("b", "p")
      assert.matches("6 · wait for 1 µs · woken by zeta 5", text "selection")
    end)

    it("sorts and folds, by mouse and keys", function()
      show(PAIR)
      assert.same({ 6, 5 }, lanes())
      local x, y = page:hover(point(6, 2000))
      page:press "s"
      assert.same({ 5, 6 }, lanes())
      page:click(x, y - 20)
      assert.same({}, lanes())
      page:press("ArrowDown", "c")
      assert.same({ 5, 6 }, lanes())
    end)

    it("keeps the picture and the controls through reload and Back", function()
      local function state()
        local controls = page:eval "[...document.querySelectorAll('input, select')].map(control => control.value)"
        return { in_view(), lanes(), text "selection", controls, heights(2, 0x00ff00) }
      end
      show(PAIR)
      local untouched = state()
      page:press "Tab"
      page:type "zeta"
      page:press("Enter", "s", "ArrowDown", "+")
      local changed = state()
      page:reload()
      assert.same(changed, state())
      page:visit(support.write(support.scratch() .. "/other.html", "<!DOCTYPE html>"))
      page:back()
      assert.same(changed, state())
      for _ = 1, 4 do page:back() end
      assert.same(untouched, state())
    end)

    it("makes do with an address that someone has mangled", function()
      show(PAIR, "#timeline.view=9,99&timeline.at=1,5,77&timeline.sort=x&timeline.folded=,a&time=x")
      assert.same({ 0, 10000 }, in_view())
      assert.matches("^zeta 5\n", text "selection")
    end)

    it("measures a range by mouse without zooming, and zooms to it when asked", function()
      show(LOCK)
      local x, y = point("lock", 2000000)
      page:drag(x, y - 40, point("lock", 5000000), y)
      local from, to = table.unpack(view "return view.range.value")
      assert.near(2000000, from, 10000)
      assert.near(5000000, to, 10000)
      assert.near(3, tonumber(text "range-length":match "^(%S+) ms selected"), 0.02)
      assert.same({ 0, 10000000 }, in_view())
      page:click "[data-key='z']"
      assert.same({ from, to }, view "return [stage.from, stage.to]")
      page:press "Escape"
      assert.is_true(page:eval "document.querySelector('.range').hidden")
    end)

    it("measures a range by keys", function()
      show(LOCK)
      focus_stage()
      page:press("Shift+ArrowLeft", "Shift+ArrowLeft", "Shift+ArrowLeft", "Shift+ArrowRight")
      assert.equal("1 ms selected, from 4 ms to 5 ms", text "range-length")
      page:press("Escape", "ArrowDown", "p", "[", "n", "]")
      assert.equal("4 ms selected, from 3 ms to 7 ms", text "range-length")
      assert.equal("--time 7.003000000,7.007000000", text "range-option")
      assert.same({ 0, 10000000 }, in_view())
    end)

    it("says who held what a wait was for, and in which stack", function()
      show(LOCK)
      page:click(point(5, 2500000))
      local expected = "held by parser 6 for 4 ms, in <b>parse\nheld by logger 7 for 1 ms, in log\n"
        .. "Stack of parser 6:\n<b>parse\nload\nrun\n"
      assert.matches(expected, text "tip", 1, true)
      assert.matches(expected, text "selection", 1, true)
      page:press "w"
      assert.matches("^parser 6 · holds for 3 ms · function <b>parse · at 4 ms\n", text "selection")
    end)

    it("is led to a moment by a row or a note, and counts from their origin", function()
      show(LOCK, "#timeline.filter=main")
      page:click "td a"
      assert.matches("^parser 6 · holds for 3 ms .* at 4 ms\n", text "selection")
      assert.same({ 2500000, 8500000 }, in_view())
      page:click "tr:nth-child(2) a"
      assert.same({ 8950000, 9050000 }, in_view())
      page:eval "document.querySelector('.note a').focus()"
      page:press("Enter", "n")
      assert.matches("^logger 7 · holds for 1 ms .* at 3 ms\n", text "selection")
      page:back()
      assert.same({ 8950000, 9050000 }, in_view())
    end)

    it("draws a crowded lane as stacked shares", function()
      show(crowded(100000))
      assert.same({ 4, 12 }, { heights(1, 0x00ff00)[500], heights(1, 0xff0000)[500] })
    end)

    it("keeps a mark for each highlighted or rare span, however short", function()
      show [[
        local marked = timeline:style { name = "marked", color = "#ff00ff", mark = true }
        local rare = timeline:style { name = "rare", color = "#0000ff" }
        local full, sparse = group:lane { name = "full" }, group:lane { name = "sparse" }
        for i = 0, 99999 do
          local t, odd = i * 1000, i % 2000 == 500 and marked or i % 2000 == 1500 and rare
          full:add(t, t + 999, work)
          if odd then full:add(t + 999, t + 999 + i // 2000 % 2, odd) end
          if odd == marked then sparse:add(t, t + 1, marked) sparse:add(t + 1, t + 2, wait) end
        end
      ]]
      assert.same({ 50, 50, 50 },
        { count_marks(heights(2, 0xff00ff)), count_marks(heights(2, 0x0000ff)), count_marks(heights(3, 0xff00ff)) })
    end)

    it("keeps the label of a wide bar in a crowded lane", function()
      show(crowded(10000) .. 'lane:add(10000000, 20000000, work, "WWWWWWWW")')
      local columns = heights(1, 0x00ff00)
      assert.equal(16, columns[#columns - 20])
      assert.is_true(math.min(table.unpack(columns, #columns // 2 + 5, #columns // 2 + 50)) < 14)
    end)

    it("gives each owner the same colour in a crowded stretch as in a wide bar", function()
      show [[
        local owned = timeline:style { name = "owner", color = "#123456", vary = true }
        local lane = group:lane { name = "lock" }
        for t = 0, 9999 do lane:add(t * 1000, t * 1000 + 1000, owned, t < 5000 and "a" or "b") end
        lane:add(10000000, 15000000, owned, "a")
        lane:add(15000000, 20000000, owned, "b")
      ]]
      local crowded_a, crowded_b, wide_a, wide_b = table.unpack(view [[
        const pen = stage.canvas.getContext("2d"), y = stage.y(stage.rows[1].lane) + 10;
        return [3e6, 8e6, 13e6, 18e6].map(time => pen.getImageData(stage.x(time), y, 1, 1).data.join())]])
      assert.same({ wide_a, wide_b }, { crowded_a, crowded_b })
      assert.not_equal(wide_a, wide_b)
    end)

    it("counts and draws a span that stands for many short ones as what they cover", function()
      show [[
        local brief = timeline:style { name = "brief", color = "#0000ff", busy = true, partial = true }
        group:lane { name = "owner" }:add(0, 10000, brief, nil, 2600)
      ]]
      assert.equal(4, heights(2, 0x0000ff)[500])
      page:hover(point("owner", 5000))
      assert.matches("brief for 2.6 µs of 10 µs\n.*%(26.0%%%)", text "tip")
    end)

    it("stacks such spans where they overlap, and finds them behind a later one", function()
      show([[
        local brief = timeline:style { name = "brief", color = "#0000ff", partial = true }
        local other = timeline:style { name = "other", color = "#ff00ff", partial = true }
        local lane = group:lane { name = "owner" }
        lane:add(0, 10000, brief, nil, 2500)
        lane:add(0, 10000, other, nil, 5000)
        lane:add(1000, 2000, work)
      ]], "#timeline.view=0.000005,0.000009")
      assert.same({ 4, 8 }, { heights(2, 0x0000ff)[500], heights(2, 0xff00ff)[500] })
      page:hover(point("owner", 7000))
      assert.matches("of 10 µs\n.*brief 1 µs %(25.0%%%)\nother 2 µs %(50.0%%%)", text "tip")
    end)

    it("draws graphs of one unit to one scale", function()
      show [[
        group:lane { name = "slow", unit = "MHz" }:add(0, 1000, work, nil, 800)
        group:lane { name = "fast", unit = "MHz" }:add(0, 1000, work, nil, 3200)
      ]]
      assert.same({ 4, 16 }, { heights(2, 0x00ff00)[500], heights(3, 0x00ff00)[500] })
    end)

    it("has in its legend the colours that the picture has, and no others", function()
      show(LOCK)
      for _, expected in ipairs { "^holds\nwaits\nowner %(.*%)$", "^holds\nowner$" } do
        assert.matches(expected, text "key")
        assert.same({}, view [[
          const { data } = stage.canvas.getContext("2d").getImageData(0, 0, stage.width, stage.height);
          const drawn = new Set();
          for (let i = 0; i < data.length; i += 4) drawn.add(`rgb(${data[i]}, ${data[i + 1]}, ${data[i + 2]})`);
          return [...document.querySelectorAll(".key i")]
            .flatMap(swatch => swatch.style.background.match(/rgb\(.*?\)/g)).filter(color => !drawn.has(color))]])
        view "view.show(8500000, 1000000)"
        page:settle()
      end
    end)

    it("has an SVG sibling that is well formed", function()
      show ""
      local svg = ("new DOMParser().parseFromString(%s, 'image/svg+xml')"):format(json.encode(draw(PAIR, "svg")))
      assert.matches("</script><img src=x>", page:eval(svg .. ".documentElement.textContent"))
      assert.equal(0, page:eval(svg .. ".querySelectorAll('parsererror').length"))
    end)

    it("shows timechart's CPUs and threads", function()
      show_html(support.output("-s", "timechart", "--format", "html", support.data "recordings/system-sched.data"))
      page:click ".timeline .filter"
      page:type "gzip"
      assert.same({ "CPU 0", "CPU 1", "CPU 2", "CPU 3", 172 }, lanes())
      page:hover(point(172, 300000000 + view "return stage.rows.at(-1).lane.data.start"))
      assert.matches("running 419.6 ms", text "tip")
    end)
  end)
end
