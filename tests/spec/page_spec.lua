local browser = require "browser"
local support = require "support"

local SPIN = support.data "recordings/spin-pipe.data"

local function page_of(body, ...)
  local code = 'perf.script { summary = "A help line" } perf.on("report", function(report) ' .. body .. " end)"
  return support.write(support.scratch() .. "/page.html", support.lua(code, "--format", "html", ... or SPIN))
end

-- Row i has 1,000 times i calls, so 20 rows have 210,000.
local CALLS = [[
  local rows = {}
  for i = 1, 20 do rows[i] = { name = "worker " .. i, calls = 1000 * i, longest_ms = i } end
  report:table { key = "calls", rows = rows, limit = 15, sort = "calls",
    columns = { { "name", merge = "key" }, { "calls", merge = "sum" }, { "longest_ms", merge = "max" } } }
]]

for name, open in browser.each() do
  describe("every page, in " .. name .. ",", function()
    local page

    local function names()
      return page:eval "[...document.querySelectorAll('tbody td:first-child')].map(cell => cell.textContent)"
    end

    after_each(function() assert.same({}, page and page.errors or {}) end)

    it("is headed by what was recorded, where and when", function()
      local path = support.scratch() .. "/<b>.data"
      support.write(path, support.read(support.data "recordings/system-sched.data"))
      support.must { "touch", "-d", "2024-02-03 04:05 UTC", path }
      page = open(pending, page_of(CALLS, path))
      local header = support.output("--header-only", "-i", path)
      assert.matches(header:match "cmdline : .* (sh %S+)", page:text "h1", 1, true)
      assert.matches(header:match "hostname : (%S+)" .. ":" .. path .. " · 2024-02-03 04:05 UTC", page:text "header p",
        1, true)
      assert.is_nil(page:text "body":find "A help line")
      assert.matches("^Calls\n210,000$", page:text ".headlines")
    end)

    it("has totals, which say when they cover more than is shown", function()
      page = open(pending, page_of(CALLS))
      assert.matches("^Total%s+of all 20%s+210,000%s+20.000$", page:text "tfoot tr")
      page:click ".more"
      assert.matches("^Total%s+210,000%s+20.000$", page:text "tfoot tr")
    end)

    it("filters whatever the thousands separators and spaces", function()
      page = open(pending, page_of(CALLS))
      page:press "Tab"
      for _, typed in ipairs { "17000", "17,000", "  Worker   17 ", "17 000" } do
        page:press "Control+a"
        page:type(typed)
        assert.same({ "worker 17" }, names())
      end
    end)

    it("sorts, filters and lengthens by keyboard, and keeps that through reload and Back", function()
      page = open(pending, page_of(CALLS))
      page:press "Tab"
      page:type "worker"
      page:press("Tab", "Enter", "Tab", "Tab", "Tab", " ")
      page:reload()
      assert.same({ "worker 1", "worker 2", 20 }, { names()[1], names()[2], #names() })
      assert.equal("worker", page:eval "document.querySelector('input').value")
      page:back()
      assert.equal(15, #names())
      page:back()
      assert.equal("worker 20", names()[1])
      assert.equal(0, page:eval "document.querySelectorAll('[aria-sort]').length")
    end)

    it("sorts names naturally and numbers by value, with equal ones in order and unknown ones last", function()
      page = open(pending, page_of [[
        report:table { key = "t", columns = { { "name", merge = "key" }, { "size", merge = "max" } }, rows = {
          { name = "CPU10", size = 900 }, { name = "cpu9" }, { name = "bus", size = 10000 }, { name = "a", size = 900 },
          { name = "cpu1", size = -2 },
        } }]])
      page:press("Tab", "Enter")
      assert.same({ "a", "bus", "cpu1", "cpu9", "CPU10" }, names())
      page:press("Tab", "Enter")
      assert.same({ "bus", "CPU10", "a", "cpu1", "cpu9" }, names())
      page:press "Enter"
      assert.same({ "cpu1", "CPU10", "a", "bus", "cpu9" }, names())
    end)

    it("starts each row with its name, though a terminal has that last", function()
      page = open(pending, page_of [[
        report:table { key = "t", columns = { { "calls", merge = "sum" }, { "name", merge = "key" } },
          rows = { { name = "parse", calls = 3 } } }]])
      assert.same({ "parse" }, names())
    end)

    it("shows the two ends of a stack, and all of it on Enter", function()
      local stack = "main;" .. ("middle;"):rep(200) .. "leaf"
      page = open(pending, page_of(([[report:table { key = "t", columns = { "stack" }, rows = { { stack = %q } } }]])
        :format(stack)))
      assert.matches("^main;middle;.* … .*middle;leaf%s*$", page:text "td")
      page:press("Tab", "Tab", "Enter")
      assert.matches(stack, page:text "td", 1, true)
    end)

    it("gives no date or count of samples that a recording of counters lacks", function()
      page = open(pending, page_of(CALLS, support.data "library/cpi.data"))
      assert.matches("UTC %(by file date%)$", page:text "header p")
    end)

    it("has one filter for all its tables if it asks for that", function()
      page = open(pending, page_of([[
        report:figure { html = function(out)
          out:write '<input type="search" class="page-filter">'
          require("perf.report.render.html").grid(out, { { heading = "name" } }, 2, function(n)
            return { { "host " .. 16 + n, [4] = "warning", [5] = "cut short" } }
          end)
        end }]] .. CALLS))
      page:press "Tab"
      page:type "17"
      page:reload()
      assert.same({ "host 17", "worker 17" }, names())
      assert.same({ 1, "cut short" },
        page:eval "[document.querySelectorAll('input').length, document.querySelector('td.warning').title]")
    end)

    it("shows long names whole, and keeps the first column in a narrow window", function()
      page = open(pending, page_of [[
        local row, columns = { name = ("std::vector<Item>::"):rep(12) }, { { "name", merge = "key" } }
        for i = 1, 12 do columns[i + 1], row["count_" .. i] = { "count_" .. i, merge = "sum" }, 123456 end
        report:table { key = "wide", columns = columns, rows = { row } }
        report:chart { kind = "bars", table = "wide", label = "name", value = "count_1" }]], 360, 700)
      page:click "summary"
      page:locate "td:last-child"
      local function seen(selector)
        return page:eval(([[{
          const cell = document.querySelector("%s"), box = cell.getBoundingClientRect();
          cell.scrollWidth <= cell.clientWidth && box.right <= innerWidth
            && document.elementFromPoint(box.left + 3, box.top + 3) === cell;
        }]]):format(selector))
      end
      assert.is_true(seen "td:first-child")
      assert.is_true(seen "td:last-child")
      page:locate ".chart div"
      assert.is_true(seen ".chart div")
      assert.is_true(page:eval "document.documentElement.scrollWidth <= innerWidth")
    end)
  end)
end
