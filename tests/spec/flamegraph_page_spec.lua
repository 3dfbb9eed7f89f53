local browser = require "browser"
local json = require "dkjson"
local profiles = require "profiles"
local support = require "support"
local workload = require "workload"

local recording, sample, usual = profiles.recording, profiles.sample, profiles.usual

local ROW = 18

local function box_of(page, selector)
  return page:eval(("document.querySelector('.flamegraph %s').getBoundingClientRect().toJSON()"):format(selector))
end

-- The point at a fraction of the graph's width and a depth.
local function at(page, across, depth)
  page:locate ".flamegraph .graph"
  local box = box_of(page, ".graph")
  return box.left + across * box.width, box.top + ROW * (depth + 0.5)
end

local function tip(page, across, depth)
  page:hover(at(page, across, depth))
  return page:eval "document.querySelector('.flamegraph .tip:not([hidden])')?.textContent ?? ''"
end

local function text(page, selector)
  return page:eval(("document.querySelector('.flamegraph %s')?.textContent ?? ''"):format(selector))
end

local function rows(page, list)
  return page:eval(([[[...document.querySelectorAll(".flamegraph .%s tbody tr")]
    .map((row) => [...row.cells].map((cell) => cell.textContent.trim()).join("|"))]]):format(list))
end

local function search(page, words)
  page:click "[name=search]"
  page:press("Control+a", "Backspace")
  page:type(words)
  return text(page, "[name=matched]")
end

local function await_result(page, start)
  page:await(("document.querySelector('[name=matched]').value.startsWith(%s)"):format(json.encode(start)))
end

for name, open in browser.each() do
  describe("the flame graph's page in " .. name, function()
    local function show(...) return open(pending, profiles.written("graph.html", "-s", "flamegraph", ...)) end

    it("has tooltips, zoom, an inverted view and a choice of thread", function()
      local page <close> = show(usual())
      assert.equal("parse\n4 ms, 40.00% of all\n4 ms in itself", tip(page, 0.1, 3))
      page:click(at(page, 0.5, 3))
      assert.matches("^walk\n2 ms", tip(page, 0.1, 3))
      page:press "Escape"
      assert.matches("^parse\n", tip(page, 0.1, 3))

      page:click "[name=inverted]"
      assert.matches("^parse\n8 ms, 80.00%%", tip(page, 0.1, 1))
      page:press("Shift+Tab", "End")
      assert.matches("^walk\n4 ms, 100.00%%", tip(page, 0.9, 2))
      assert.same({}, page.errors)
    end)

    it("keeps its view through reload and Back", function()
      local page <close> = show(usual())
      page:click(at(page, 0.5, 3))
      search(page, "wal")
      page:reload()
      assert.same({ "walk", "1 of 1 function, 60.00% of all" }, { text(page, ".name"), text(page, "[name=matched]") })
      assert.matches("^walk\n", tip(page, 0.1, 3))
      page:click "[name=inverted]"
      page:back()
      assert.matches("^walk\n2 ms", tip(page, 0.1, 3))
      page:click "[name=reset]"
      page:back()
      assert.matches("^walk\n2 ms", tip(page, 0.1, 3))
    end)

    it("survives an address that someone has edited", function()
      local path = profiles.written("graph.html", "-s", "flamegraph", usual())
      local page <close> = open(pending, path .. "#flame.zoom=x_9&flame.selected=-1_999&flame.group=none&time=1,x")
      assert.equal("No stacks are left in this view.", page:text ".flamegraph .empty")
      page:click "[name=search]"
      page:press("Tab", "Tab", "Tab", "ArrowDown", "Enter", "n")
      assert.same({}, page.errors)
    end)

    it("works by keyboard alone", function()
      local page <close> = show(usual())
      for _ = 1, 20 do
        if not page:eval "document.activeElement.matches('.graph')" then page:press "Tab" end
      end
      page:press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight")
      assert.same({ "walk", "This frame: 2 ms, 20.00% of all" }, { text(page, ".name"), text(page, ".frame") })
      page:press("Enter", "ArrowUp")
      assert.equal("main", text(page, ".name"))
      assert.matches("^walk\n", tip(page, 0.1, 3))
      page:press("Escape", "/", "w", "o", "Enter")
      assert.equal("work", text(page, ".name"))
      assert.same({}, page.errors)
    end)

    it("searches for text as it is typed, and only in functions", function()
      local page <close> = show(recording {
        sample("render", 10, 1, "Box<int>::operator||", "main"), sample("render", 10, 9, "f(render)", "main"),
        sample("render", 10, 10, "other", "main"),
      })
      assert.equal("1 function, 5.00% of all", search(page, "box<int>::operator||"))
      assert.equal("1 function, 45.00% of all", search(page, "render"))
      assert.equal("1 function, 45.00% of all", search(page, "(render"))
      assert.equal("No match", search(page, "ma.n"))
      page:click "[name=expression]"
      await_result(page, "1 function, 100.00%")
      assert.matches("^Not a regular expression", search(page, "(render"))
      assert.same({}, page.errors)
    end)

    it("stays alive under a slow expression", function()
      local page <close> = show(recording { sample("app", 10, 1, ("a"):rep(60) .. "!", "main") })
      page:click "[name=expression]"
      search(page, "^(a+)+$")
      assert.matches("^main\n", tip(page, 0.5, 2))
      search(page, "^m")
      await_result(page, "1 function, 100.00%")
    end)

    it("jumps from match to match, and zooms to one that is too narrow", function()
      local page <close> = show(recording {
        sample("app", 10, 10000, "read_all", "main"), sample("app", 10, 1, "read_one", "rare", "main"),
      })
      search(page, "read")
      page:press "Enter"
      assert.equal("read_all", text(page, ".name"))
      assert.equal("1 of 2 functions, 100.00% of all", text(page, "[name=matched]"))
      page:click "[name=next]"
      assert.matches("^read_one\n", tip(page, 0.5, 4))
      page:click "[name=next]"
      assert.matches("^read_all\n", tip(page, 0.5, 3))
    end)

    it("lists callers and callees, and follows them", function()
      local page <close> = show(usual())
      page:click(at(page, 0.5, 3))
      assert.equal("The whole function: 6 ms, 60.00% of all; 2 ms in itself", text(page, ".whole"))
      assert.same({ "40.00%|4 ms|work", "20.00%|2 ms|main", "20.00%|2 ms|walk" }, rows(page, "callers"))
      assert.same({ "40.00%|4 ms|parse", "20.00%|2 ms|walk" }, rows(page, "callees"))
      page:click ".callees button"
      assert.equal("The whole function: 8 ms, 80.00% of all; 8 ms in itself", text(page, ".whole"))
      page:press("Escape", "Escape")
      assert.same({ "80.00%|8 ms|parse", "20.00%|2 ms|walk" }, rows(page, "hottest"))
    end)

    it("has the weights of source lines, and their text only when asked", function()
      local file = support.write(support.scratch() .. "/app.py", "def run():\r\n  secret = 1\r\n  call(</script>)\r\n")
      local function line(number) return { python = "run", file = file, line = number } end
      local data = recording { sample("app", 10, 1, line(2)), sample("app", 10, 3, "call", line(3)) }
      assert.not_matches("secret", support.output("-s", "flamegraph", data))
      local page <close> = show(data)
      assert.equal("run (python)\n4 ms, 100.00% of all\n1 ms in itself", tip(page, 0.5, 2))
      page:click(at(page, 0.5, 2))
      assert.same({ file, "1 ms|1 ms|2", "3 ms||3" }, rows(page, "lines"))
      page:visit(profiles.written("source.html", "-s", "flamegraph", "--source", data))
      page:click(at(page, 0.5, 2))
      assert.same({ file, "||1  def run():", "1 ms|1 ms|2    secret = 1", "3 ms||3    call(</script>)" },
        rows(page, "lines"))
    end)

    it("finds the lines of compiled code", function()
      local page <close> = show("--source", workload.record(pending, {}))
      search(page, "middle")
      page:press "Enter"
      assert.matches("ms|[^|]*|" .. workload.line "the call of leaf" .. " [^\n]*the call of leaf",
        table.concat(rows(page, "lines"), "\n"))
    end)

    it("focuses, hides and collapses recursion", function()
      local page <close> = show(usual())
      page:click(at(page, 0.5, 3))
      page:click "[name=focus]"
      assert.matches("^walk\n2 ms, 33.33%%", tip(page, 0.1, 3))
      page:click "[name=collapse]"
      assert.equal("walk\n2 ms, 33.33% of all\n2 ms in itself", tip(page, 0.1, 2))
      page:click ".rules button"
      page:click "[name=pattern]"
      page:type "p*se"
      page:press "Enter"
      page:reload()
      assert.equal("main\n6 ms, 60.00% of all\n4 ms in itself", tip(page, 0.1, 2))
      page:click "[name=hideBinary]"
      assert.equal("No stacks are left in this view.", page:text ".flamegraph .empty")
      assert.same({}, page.errors)
    end)

    it("reshapes as the options do", function()
      local names, events = { "a", "ab", "b*", "bc", "c" }, {}
      math.randomseed(4)
      for i = 1, 300 do
        local frames = {}
        for depth = 1, math.random(8) do frames[depth] = names[math.random(#names)] end
        events[i] = sample("app", 10, 1, table.unpack(frames))
      end
      local data = recording(events)
      local path = profiles.written("graph.html", "-s", "flamegraph", data)
      local page <close> = open(pending, path .. "#flame.focus=a*&flame.hide=b%5C*&flame.collapse=true")
      local hot = support.report("hotspots", "--focus", "a*", "--hide", "b\\*", "--collapse-recursion", data).hotspots
      assert.equal(4, #hot)
      for _, row in ipairs(hot) do
        search(page, row["function"])
        for _ = 1, #names do
          if text(page, ".name") ~= row["function"] then page:press "Enter" end
        end
        local expected = "The whole function: %.0f ms, %.2f%% of all; %.0f ms in itself"
        assert.equal(expected:format(row.total_ms, row.total_pct, row.self_ms), text(page, ".whole"))
      end
    end)

    it("selects a range of time by mouse and by keys", function()
      local events = {}
      for i = 0, 100 do
        events[i + 1] = sample("app", 10, 1, i <= 50 and "early" or "late", "main")
        events[i + 1].time = (200 * 86400 * 1000 + i) * 1000000 -- more nanoseconds than a double holds
      end
      local data = recording(events)
      local page <close> = show(data)
      local strip = box_of(page, ".strip canvas")
      page:drag(strip.left + 0.595 * strip.width, strip.top + 9, strip.left + 0.895 * strip.width, strip.top + 9)
      page:reload()
      assert.equal("late\n30 ms, 100.00% of all\n30 ms in itself", tip(page, 0.1, 3))
      assert.same({ "100.00%|30 ms|late" }, rows(page, "hottest"))
      local range = text(page, "[name=range]"):match "ms selected: %-%-time (.*)"
      assert.same({ ["app;main;late"] = 30 }, (workload.folded("--count", "--time", range, data)))

      page:click ".strip canvas"
      assert.matches("^100 ms in all", text(page, "[name=range]"))
      page:press("Home", "Shift+ArrowRight", "Shift+ArrowRight")
      assert.matches("^4 ms selected", text(page, "[name=range]"))
      assert.matches("^early\n[45] ms, 100.00%%", tip(page, 0.9, 3))
      page:press "Escape"
      assert.matches("^late\n50 ms", tip(page, 0.9, 3))
      assert.same({}, page.errors)
    end)

    it("keeps a long recording's times in a small page", function()
      local script = support.write(support.scratch() .. "/long.lua", [[
        local perf = require "perf"
        local stacks = require("perf.profile").new("calls", { timed = true })
        for i = 0, 299999 do stacks:add("", i < 200000 and "early" or "late", 1, i * 100000) end
        perf.on("report", function(report) require("perf.flamegraph").report(report, stacks) end)]])
      local path = profiles.written("graph.html", "-s", script, usual())
      assert.is_true(#support.read(path) < 1000000)
      local page <close> = open(pending, path .. "#time=21,31")
      local calls = tonumber((tip(page, 0.5, 1):match "^late\n([%d,]+) calls, 100.00%%":gsub(",", "")))
      assert.near(90000, calls, 300)
      page:click ".strip canvas"
      assert.matches("^all\n300,000 calls", tip(page, 0.5, 0))
    end)

    it("names its base, says that it is scaled, and shows what has gone", function()
      local base = recording { sample("app", 10, 1, "parse", "main"), sample("app", 10, 4, "cache", "main") }
      local page <close> = show("--diff", base, "--normalize", usual())
      assert.matches(base .. ", scaled by 2 to the same total.", text(page, ".base"), 1, true)
      assert.equal("parse\n4 ms, 40.00% of all\n4 ms in itself\nwas 2 ms: +100.00%", tip(page, 0.1, 3))
      assert.equal("cache\ngone; was 8 ms", tip(page, 0.9, 3))
      assert.equal("1 function, 0.00% of all", search(page, "cache"))
      page:press "Enter"
      assert.same({ "0.00%|-8 ms|main" }, rows(page, "callers"))
    end)

    local function at_lines(...)
      local events = {}
      for number, ms in ipairs { ... } do
        events[number] = sample("app", 10, ms, { python = "run", file = "/app.py", line = number })
        events[number].time = number * 1000000000
      end
      return recording(events)
    end

    it("has the newer recording's lines and times in a comparison, and shows a range by itself", function()
      local page <close> = show("--diff", at_lines(1, 1, 2), at_lines(5, 3))
      assert.equal("run\n8 ms, 100.00% of all\n8 ms in itself\nwas 4 ms: +100.00%", tip(page, 0.99, 2))
      page:click(at(page, 0.5, 2))
      assert.same({ "/app.py", "5 ms|5 ms|1", "3 ms|3 ms|2" }, rows(page, "lines"))
      assert.is_false(page:eval "!!document.querySelector('[name=hideBinary], [value=hideBinary]')")
      page:click ".strip canvas"
      page:press("End", "Shift+ArrowLeft")
      assert.equal("run\n3 ms, 100.00% of all\n3 ms in itself", tip(page, 0.5, 2))
      assert.matches("^A range of time is shown by itself", text(page, ".base"))
      page:press "Escape"
      assert.matches("was 4 ms", tip(page, 0.5, 2))
      assert.same({}, page.errors)
    end)

    it("adds up the lines of several recordings, which have no time in common", function()
      local page <close> = show(at_lines(1, 1, 2), at_lines(5, 3))
      assert.matches("source lines", text(page, ".help"))
      assert.is_true(page:eval "document.querySelector('.strip').hidden")
      page:press("Tab", "Tab", "Tab", "Tab", "Tab", "Tab", "Tab")
      page:type "run"
      page:press "Enter"
      assert.same({ "/app.py", "6 ms|6 ms|1", "4 ms|4 ms|2", "2 ms|2 ms|3" }, rows(page, "lines"))
    end)

    it("offers no lines, times or binaries of a stored result, which has none", function()
      local result = profiles.written("result.json", "-s", "flamegraph", at_lines(5, 3))
      support.output("merge", "-o", result .. ".html", result)
      local page <close> = open(pending, result .. ".html")
      assert.matches("its callers and callees%.$", text(page, ".help"))
      assert.is_false(page:eval "!!document.querySelector('.strip:not([hidden]), [value=hideBinary]')")
    end)

    it("colours the kernel's frames of an off-CPU graph as such", function()
      local page <close> = open(pending, profiles.written("graph.html", "-s", "offcpu", profiles.waits()))
      assert.equal("userkernel", text(page, ".kinds"))
      assert.matches("^%S+ %(kernel%)\n5 ms", tip(page, 0.1, 5))
    end)

    it("opens an SVG on its root and its widest frames, however deep it is", function()
      local frames = {}
      for i = 1, 2000 do frames[i] = "f" .. i end
      local data = recording { sample("app", 10, 1, table.unpack(frames)) }
      local page <close> = open(pending, profiles.written("graph.svg", "-s", "flamegraph", data))
      assert.matches("^all ", page:eval [[{
        const root = document.querySelector("g"), box = root.getBoundingClientRect();
        box.bottom < innerHeight / 4 && root.textContent;
      }]])
      assert.matches(data, page:eval "document.querySelector('.caption').textContent", 1, true)
    end)

    it("reaches the bottom of a deep stack", function()
      local frames = { "bottom" }
      for i = 2, 400 do frames[i] = "f" .. i end
      local page <close> = show(recording { sample("app", 10, 1, table.unpack(frames)) })
      search(page, "bottom")
      page:press "Enter"
      local last_row = box_of(page, ".graph").height / ROW - 1
      assert.matches("^bottom\n", tip(page, 0.5, last_row))
    end)

    it("fits a narrow window, and shows a long name whole", function()
      local long = ("std::vector<int>::"):rep(12) .. "push"
      local page <close> = show(recording { sample("app", 10, 1, "leaf", long, long .. "2") })
      page:resize(500, 800)
      page:click(at(page, 0.5, 3))
      assert.equal(long, page:text ".flamegraph .name")
      page:click "[name=copy]"
      page:click "[name=pattern]"
      page:press "Control+v"
      page:await(("document.querySelector('[name=pattern]').value === %q"):format(long))
      page:click "[name=focus]"
      assert.is_true(page:eval "document.documentElement.scrollWidth <= innerWidth")
      assert.same({}, page.errors)
    end)

    it("shows odd names as text, in the page and in the SVG", function()
      local data = recording { sample("<i>&", 10, 1, profiles.ODD) }
      local page <close> = show(data)
      assert.matches("^<i>&\n", tip(page, 0.5, 1))
      page:click(at(page, 0.5, 2))
      assert.matches('^a:<b>".*</script>$', text(page, ".name"))
      page:visit(profiles.written("graph.svg", "-s", "flamegraph", data))
      assert.same({ 0, 3 }, page:eval "['parsererror', 'g'].map(name => document.getElementsByTagName(name).length)")
      assert.same({}, page.errors)
    end)
  end)
end
