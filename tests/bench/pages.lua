-- usage: lua5.4 tests/bench/pages.lua BROWSER PAGE RUNS WIDGET...
-- Works a page with real events, and prints as JSON the median milliseconds of its load and of each action. An action's
-- time is that of its slowest event, until the frame after it has been drawn.
package.path = "tests/?.lua;" .. package.path
local browser = require "browser"
local json = require "dkjson"
local support = require "support"

local STOPWATCH = [[{
  window.slowest = 0;
  window.unanswered = 0;
  for (const name of ["keydown", "pointerdown", "pointermove", "pointerup", "wheel"]) addEventListener(name, () => {
    const start = performance.now(), channel = new MessageChannel();
    unanswered++;
    channel.port1.onmessage = () => { slowest = Math.max(slowest, performance.now() - start); unanswered--; };
    requestAnimationFrame(() => channel.port2.postMessage(null));
  }, { capture: true, passive: true });
}]]

-- The point at a fraction of an element's width, some pixels below its top.
local function point(page, selector, across, down)
  page:locate(selector)
  local box = page:eval(("document.querySelector('%s').getBoundingClientRect().toJSON()"):format(selector))
  return box.left + across * box.width, box.top + down
end

-- One at a time, so that no key waits for the answer to another.
local function press(page, ...)
  for _, key in ipairs { ... } do page:press(key) end
end

local function drag(page, selector, down)
  local x, y = point(page, selector, 0.4, down)
  page:drag(x, y, x + 300, y)
end

local WIDGETS = {}

function WIDGETS.flamegraph(page, timed)
  timed("hover", function() page:hover(point(page, ".graph", 0.5, 45)) end)
  timed("zoom", function() page:click(point(page, ".graph", 0.5, 45)) end)
  timed("select", function() press(page, "ArrowDown", "ArrowDown", "ArrowRight", "Escape") end)
  timed("search", function() press(page, "/", "e", "r", "Backspace") end)
  timed("next match", function() press(page, "Enter", "Enter") end)
  for _, name in ipairs { "focus", "hide" } do
    timed(name, function()
      page:click(("[name=%s]"):format(name))
      page:click ".rules button"
    end)
  end
  for _, name in ipairs { "collapse", "inverted" } do
    timed(name, function() for _ = 1, 2 do page:click(("[name=%s]"):format(name)) end end)
  end
  timed("range", function() drag(page, ".strip canvas", 9) end)
end

function WIDGETS.timeline(page, timed)
  timed("hover", function() page:hover(point(page, ".stage", 0.5, 55)) end)
  timed("select", function() page:click(point(page, ".stage", 0.5, 55)) press(page, "ArrowDown", "n") end)
  timed("zoom", function() press(page, "+", "+", "+", "ArrowRight", "0") end)
  timed("range", function() drag(page, ".stage", 9) press(page, "Escape") end)
  timed("scroll", function() local x, y = point(page, ".stage", 0.5, 55) page:wheel(x, y, 600) end)
  timed("sort", function() press(page, "s", "s", "s") end)
  timed("filter", function() press(page, "/", "e", "Backspace") end)
end

function WIDGETS.table(page, timed)
  page:eval "document.querySelector('.grid:has(input)').id = 'timed'"
  for column = 1, page:eval "document.querySelectorAll('#timed th').length" do
    timed("sort", function() page:click(("#timed th:nth-child(%d) button"):format(column)) end)
  end
  timed("filter", function() page:click "#timed input" press(page, "e", " ", "1", "Control+a", "Backspace") end)
  if page:eval "!document.querySelector('#timed .more').hidden" then
    timed("more rows", function() page:click "#timed .more" end)
  end
end

local function time_once(open, path, widgets)
  local page <close> = open(error, path, 1400, 1000)
  local times = { load = page:eval "performance.now()" }
  page:eval(STOPWATCH)
  for _, widget in ipairs(widgets) do
    WIDGETS[widget](page, function(action, perform)
      local name = widget .. " " .. action
      perform()
      page:await "unanswered === 0"
      times[name] = math.max(times[name] or 0, page:eval "[slowest, slowest = 0][0]")
    end)
  end
  assert(not page.errors[1], page.errors[1])
  return times
end

local path = support.scratch() .. "/page.html"
support.must { "cp", arg[2], path }
local runs, medians = {}, {}
for run = 1, tonumber(arg[3]) do runs[run] = time_once(browser.opener(arg[1]), path, { table.unpack(arg, 4) }) end
for action in pairs(runs[1]) do
  table.sort(runs, function(a, b) return a[action] < b[action] end)
  medians[action] = runs[(#runs + 1) // 2][action]
end
print(json.encode(medians))
