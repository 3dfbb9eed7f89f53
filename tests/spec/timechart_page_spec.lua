local browser = require "browser"
local support = require "support"
local testing = require "perf.testing"

local MS = 1000000

local function page_of(events, ...)
  local data = testing.write(support.scratch() .. "/perf.data", events)
  return support.write(data .. ".html", support.output("-s", "timechart", "--format", "html", data, ...))
end

-- One thread runs from 0 to 100 ms: in `parse` for the first 60, and then in `render`.
local function two_phases()
  local events = { { "switch", tid = 7, comm = "app", time = 1000 * MS, fields = { out = false } } }
  for ms = 0, 99 do
    local stack = { ms < 60 and "parse" or "render", "main" }
    table.insert(events, { "cpu-clock", tid = 7, time = (1000 + ms) * MS + MS // 2, period = MS, callchain = stack })
  end
  table.insert(events, { "switch", tid = 7, time = 1100 * MS, fields = { out = true } })
  return events
end

describe("timechart's page", function()
  it("has no flame graph without stacks, or of threads that are not shown", function()
    local plain = support.output("-s", "timechart", "--format", "html", support.data "recordings/system-sched.data")
    assert.is_nil(plain:find 'class="flamegraph"')
    assert.is_nil(support.read(page_of(two_phases(), "-p", "other")):find 'class="flamegraph"')
  end)

  for name, open in browser.each() do
    it("draws the flame graph of the timeline's range, and the reverse, in " .. name, function()
      local page <close> = open(pending, page_of(two_phases()) .. "#flame.search=render")
      local function await_share(percent)
        page:await(("/(^|\\D)%d(\\.0+)?%%/.test(document.querySelector('[name=matched]').value)"):format(percent))
      end
      await_share(40)
      page:press("Tab", "Enter", "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight")
      assert.equal("20 ms selected, from 50 ms to 70 ms", page:text ".range-length")
      await_share(50)
      page:reload()
      await_share(50)
      page:eval "document.querySelector('.strip canvas').focus()"
      page:press "Escape"
      await_share(40)
      assert.is_true(page:eval "document.querySelector('.timeline .range').hidden")
      assert.same({}, page.errors)
    end)

    it("gives each idle state a colour, in " .. name, function()
      local events = {}
      for i, state in ipairs { 1, 0xffffffff, 3, 0xffffffff, 77, 0xffffffff } do
        events[i] = { "power:cpu_idle", tid = 0, time = i * MS, fields = { cpu_id = 0, state = state } }
      end
      local page <close> = open(pending, page_of(events))
      assert.equal("idle C1\nidle C3\nidle", page:text ".key")
      assert.equal(3, page:eval "new Set([...document.querySelectorAll('.key i')].map(i => i.style.background)).size")
    end)

    it("marks every highlighted run, in " .. name, function()
      local events = {}
      for i = 0, 1999 do
        local tid = i % 100 == 50 and 8 or 7
        local stop = i * MS + (tid == 8 and 1000 or MS - 1)
        table.insert(events, { "switch", tid = tid, comm = "t" .. tid, time = i * MS, fields = { out = false } })
        table.insert(events, { "switch", tid = tid, time = stop, fields = { out = true } })
      end
      local page <close> = open(pending, page_of(events, "-P", "--highlight", "t8"))
      assert.equal(20, page:eval [[{
        const { stage } = document.querySelector(".timeline").view, y = stage.y(stage.rows[1].lane) + 6;
        const row = new Uint32Array(stage.canvas.getContext("2d").getImageData(0, y, stage.width, 1).data.buffer);
        row.filter((pixel, x) => pixel === 0xff9f24d6 && row[x - 1] !== pixel).length;
      }]])
    end)
  end
end)
