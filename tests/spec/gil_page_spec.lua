local browser = require "browser"
local python = require "python"
local support = require "support"

-- By the workload's construction, `blocker` keeps the GIL for 200 ms in sleeps_in_c, while `heartbeat` waits.
local FOLDER = support.data "gil/03-longhold-py312-funcarg"

local function page_of_stall(...)
  local symfs = support.scratch()
  support.sh(("mkdir tmp && cp %s/perf-*.map tmp"):format(support.quote(FOLDER)), symfs)
  support.output("-s", "gil", "--symfs", symfs, "-o", symfs .. "/gil.html", FOLDER .. "/perf.data", ...)
  return symfs .. "/gil.html"
end

for name, open in browser.each() do
  describe("gil's page, in " .. name .. ",", function()
    it("leads from the verdict to the stall, and from a wait to its holder", function()
      local page <close> = open(pending, page_of_stall())
      page:click ".note a"
      assert.matches("^blocker %d+ · holds the GIL for 200%.%d ms · function sleeps_in_c", page:text ".selection")
      page:press "/"
      page:type "heartbeat"
      local x, y = table.unpack(page:eval [[{
        const { stage } = document.querySelector(".timeline").view, box = stage.canvas.getBoundingClientRect();
        [box.x + stage.labelWidth + stage.plotWidth / 2, box.y + stage.y(stage.rows.at(-1).lane) + 10];
      }]])
      page:click(x, y)
      assert.matches("^heartbeat .*\nheld by blocker %d+ for 19%d%.%d ms, in sleeps_in_c", page:text ".selection")
      assert.same({}, page.errors)
    end)

    it("leads by keys alone from the verdict to a thread that waited", function()
      local page <close> = open(pending, page_of_stall())
      page:press("Tab", "Enter", "/")
      page:type "heartbeat blocker"
      page:press("Enter", "ArrowDown")
      assert.matches("^heartbeat .*\nheld by blocker", page:text ".selection")
    end)

    it("has the flame graph of a range that is selected by keys", function()
      local page <close> = open(pending, page_of_stall())
      page:press("Tab", "Enter", "[", "]")
      assert.matches("^200%.%d ms selected", page:text ".range-length")
      assert.matches("^%S+%s+200%.%d+ ms%s+sleeps_in_c", page:text ".flamegraph .hottest tbody")
      page:press("Tab", "Tab", "Enter", "ArrowDown", "ArrowDown")
      assert.equal("sleeps_in_c", page:text ".flamegraph .name")
      page:eval "document.querySelector('.stage').focus()"
      page:press("Escape", "Escape")
      page:click ".note a"
      page:press "Shift+ArrowRight"
      local length = tonumber(page:text ".range-length":match "^(%S+) ms")
      assert.near(length, tonumber(page:text ".flamegraph .whole":match "(%S+) ms"), 4)
    end)

    it("puts brief holds, and each part of a long one, at their own times, in the flame graph", function()
      support.need(pending, python.SYSTEM)
      local folder = python.folder [[
import json
def brief(until):
    while time.monotonic() < until: sum(range(3000)); os.stat(".")
def first(until):
    while time.monotonic() < until: pass
def second(until):
    while time.monotonic() < until: pass
phases = {}
for phase in brief, first, second:
    start = time.monotonic(); phase(start + 0.3); phases[phase.__name__] = [start + 0.08, start + 0.22]
print(json.dumps(phases))]]
      local _, phases = python.run("gil -k mono -- $python app.py; perfscript -s gil -o gil.html", nil, folder)
      for phase, range in pairs(phases) do
        local page <close> = open(pending, ("%s/gil.html#time=%.6f,%.6f"):format(folder, table.unpack(range)))
        assert.equal(phase, page:text ".flamegraph .hottest td button")
      end
    end)

    it("shows each main figure and row beside its base", function()
      local page <close> = open(pending, page_of_stall("--diff", support.data "gil/01-spin4-py312/perf.data"))
      assert.matches("^%-[%d.]+ points, was 9%d%.?%d?%%$", page:text ".headlines .better")
      assert.matches("contended%s+ms%s+base%s+ms%s+change%s+ms", page:text ".grid thead")
      assert.same({}, page.errors)
    end)

    it("has one origin for its table and its timeline, and one share for its owner's lane and its verdict", function()
      local page <close> = open(pending, page_of_stall())
      page:press("Tab", "Tab", "Enter", "ArrowDown")
      local owned = 0
      for share in page:text ".selection":gmatch "%((%S+)%%%)" do owned = owned + share end
      assert.near(tonumber(page:text ".note":match "held (%d+)%%"), owned, 0.6)
      page:click "td a[href^='#moment']"
      assert.near(tonumber(page:text "td a[href^='#moment']"), tonumber(page:text ".selection":match " at (%S+) ms"),
        0.06)
    end)
  end)
end
