local browser = require "browser"
local json = require "dkjson"
local support = require "support"

local RECORDING = support.data "recordings/spin-mixed.data"

local function script(body)
  return support.script(('perf.on("report", function(report) %s end)'):format(body))
end

local function render(format, body, ...)
  return support.output("-s", script(body), "--format", format, RECORDING, ...)
end

local THREADS = [[
  local wait = perf.histogram()
  for ms = 1, 100 do wait:add(ms) end
  report:note "Three threads"
  report:table {
    key = "threads", sort = "calls", limit = 2,
    columns = {
      { "comm", merge = "key" }, { "tid", merge = "first" }, { "calls", merge = "sum" },
      { "hold_ms", title = "held", merge = "sum" }, { "span_ms", hidden = true, merge = "sum" },
      { "held_pct", title = "busy", merge = { ratio = { "hold_ms", "span_ms" }, scale = 100 } },
      { "calls_pct", merge = { share = "calls" } },
      { "wait", merge = "histogram" }, { "p90_s", merge = { percentile = 90, of = "wait", scale = 1e-3 } },
    },
    rows = {
      { comm = "idle", tid = 1, calls = 0, hold_ms = 0, span_ms = 0 },
      { comm = "日本", tid = 12345, calls = 1000, span_ms = 10 },
      { comm = "main", tid = 7, calls = 3000, hold_ms = 1234.5, span_ms = 2469, wait = wait },
    },
  }
]]

local HOSTILE = [[
  local name = "</script><img src=x onerror=alert(1)>\27[2J\xff\u{9b}\"'&"
  report:note(name)
  report:warn "<b>"
  report:table {
    key = "names", title = name, columns = { { "name", title = name }, { "n" } },
    rows = { { name = name, n = -1 }, { name = "=1+1", n = 2 }, { name = "@a,b" }, { name = "-x\ny" } },
  }
  report:chart { title = name, kind = "bars", table = "names", label = "name", value = "n" }
]]

describe("a report", function()
  it("is aligned text, with unknown values as such", function()
    assert.equal([[
Three threads

Threads
comm    tid  calls    held ms  busy %  calls %     p90 s
────  ─────  ─────  ─────────  ──────  ───────  ────────
main      7  3,000  1,234.500    50.0     75.0  0.090000
日本  12345  1,000          -       -     25.0         -
… and 1 more
]], render("text", THREADS))
  end)

  it("is JSON with every row and plain column", function()
    local report = json.decode(render("json", THREADS), 1, "null")
    assert.equal(1, report.format_version)
    assert.same({}, report.warnings)
    assert.equal(3, #report.threads)
    assert.same({
      comm = "日本", tid = 12345, calls = 1000, hold_ms = "null", span_ms = 10,
      held_pct = "null", calls_pct = 25, p90_s = "null",
    }, report.threads[2])
  end)

  it("is one rectangle of CSV", function()
    assert.equal([[
comm,tid,calls,hold_ms,span_ms,held_pct,calls_pct,p90_s
main,7,3000,1234.5,2469,50.0,75.0,0.09
日本,12345,1000,,10,,25.0,
idle,1,0,0,0,,0.0,
]], render("csv", THREADS))
    assert.equal("table,x,y\na,1,\nb,3,2\n", render("csv", [[
      report:table { key = "a", columns = { "x" }, rows = { { x = 1, y = 9 } } }
      report:table { key = "b", columns = { "y", "x" }, rows = { { x = 3, y = 2 } } }
      report:table { key = "c", columns = { "z" }, rows = { { z = 4 } }, only = { "json" } }]]))
  end)

  it("has no empty line in CSV, which readers would skip", function()
    assert.equal('x\n""\n1\n', render("csv", 'report:table { key = "a", columns = { "x" }, rows = { {}, { x = 1 } } }'))
  end)

  it("sorts integers among floats, and values of different types apart", function()
    assert.equal('n\ntrue\nfalse\n9007199254740993\n9007199254740992\n2.5\n-3\nb\na\n""\n', render("csv", [[
      local rows = { {} }
      for i, n in ipairs { "a", 2.5, false, 1 << 53, -3, "b", (1 << 53) + 1, true } do rows[i + 1] = { n = n } end
      report:table { key = "t", columns = { "n" }, rows = rows, sort = "n" }]]))
  end)

  it("breaks ties by key, puts unknown last, and leaves the script's rows alone", function()
    assert.equal("k,n\nc,1\na,2\nb,2\n", render("csv", [[
      local rows = { { k = "b", n = 2 }, { k = "d" }, { k = "a", n = 2 }, { k = "c", n = 1 } }
      report:table {
        key = "t", columns = { { "k", merge = "key" }, "n" }, rows = rows, sort = "n", ascending = true, keep = 3,
      }
      assert(#rows == 4 and rows[1].k == "b" and report.t[1].k == "c")]]))
  end)

  it("takes little more memory for a cell than its value needs", function()
    local bytes = tonumber(render("text", [[
      local COUNT, row = 40000, {}
      local rows = setmetatable({}, {
        __len = function() return COUNT end,
        __index = function(_, n)
          row.a, row.b, row.c = n, -n, n / 2
          return row
        end,
      })
      collectgarbage()
      local before = collectgarbage "count"
      report:table { key = "t", columns = { "a", "b", "c" }, rows = rows, sort = "b", only = { "json" } }
      assert(#report:blocks_for "json" == 1)
      collectgarbage()
      print((collectgarbage "count" - before) * 1024 / (3 * COUNT))]]))
    assert.is_true(bytes > 8 and bytes < 20, bytes)
  end)

  it("has the headlines that it states, or else the sums of its first table", function()
    local function headlines(code)
      local found = {}
      for i, headline in ipairs(json.decode(render("json", THREADS .. code)).headlines) do
        found[i] = ("%s %s %s"):format(headline.key, headline.title, headline.value)
      end
      return found
    end
    assert.same({ "calls calls 4000" }, headlines "")
    assert.same({ "span_ms span 2479", "held_pct Busy 50.0", "fewest calls 0", "hold_ms held nil", "n n 7" },
      headlines [[
      report:headline { table = "threads", column = "span_ms" }
      report:headline { table = "threads", column = "held_pct", from = "first", title = "Busy" }
      report:headline { table = "threads", column = "calls", from = "min", key = "fewest", title = "calls" }
      report:headline { table = "threads", column = "hold_ms" }
      report:headline { key = "n", value = 7 }]])
    local wrong = script(THREADS .. 'report:headline { table = "threads", column = "x" }')
    local result = support.run("-s", wrong, RECORDING)
    assert.matches("case%.lua:%d+: headline: the table 'threads' has no column 'x'", result.stderr)
  end)

  it("calls only the figure for the format", function()
    assert.equal("Drawing\ntext\n", render("text", [[
      report:figure { title = "Drawing", text = function(out) out:write "text\n" end, html = error }
      report:figure { title = "Not in text", html = error }]]))
  end)

  it("blames the script's line for a wrong description", function()
    for body, message in pairs {
      ['key = "warnings", columns = { "a" }, rows = {}'] = "needs a key",
      ['key = "t", columns = { { "a", merge = "add" } }, rows = {}'] = "unknown merge rule 'add'",
      ['key = "t", columns = { { "a", merge = { share = "b" } } }, rows = {}'] = "'b', which is not a column",
      ['key = "t", columns = { "a" }, rows = {}, sort = "b"'] = "cannot be sorted by 'b'",
      ['key = "t", columns = { "a" }, rows = { main = {} }'] = "rows must be an array",
      ['key = "t", columns = { { "a", merge = "sum" } }, rows = { { a = "1" } }'] = "must be a number",
    } do
      local result = support.run("-s", script("report:table { " .. body .. " }"), RECORDING)
      assert.equal(1, result.status)
      assert.matches("case%.lua:1: table '%w+': [^\n]*" .. message, result.stderr)
    end
  end)

  it("lets no name reach a terminal or a spreadsheet as a command", function()
    for _, format in ipairs { "text", "csv", "json", "html" } do
      local output = render(format, HOSTILE)
      assert.truthy(utf8.len(output))
      assert.is_nil(output:find "\27")
      assert.is_nil(format ~= "html" and output:find "\u{9b}" or nil)
    end
    local lines = support.lines(render("csv", HOSTILE))
    assert.same({ "'=1+1,2", [["'@a,b",]], [['-x\x0ay,]] }, { table.unpack(lines, 3) })
    assert.matches(",%-1$", lines[2])
  end)
end)

describe("a report's page", function()
  local function page_of(body)
    local path = support.scratch() .. "/report.html"
    support.output("-s", script(body), "-o", path, RECORDING)
    return path
  end

  local function column(page, n)
    return page:eval(("[...document.querySelectorAll('tbody td:nth-child(%d)')].map(c => c.textContent)"):format(n))
  end

  it("sorts, filters and shows names as text", function()
    local page <close> = browser.open(pending, page_of(THREADS))
    assert.same({ "main", "日本" }, column(page, 1))
    page:click "th:nth-child(2)"
    assert.same({ "12345", "7" }, column(page, 2))
    page:click ".more"
    page:click "th:nth-child(4)"
    assert.same({ "1,234.500", "0.000", "-" }, column(page, 4))
    page:click "th:nth-child(4)"
    assert.same({ "0.000", "1,234.500", "-" }, column(page, 4))

    page:visit(page_of [[
      local rows = {}
      for i = 1, 5000 do rows[i] = { name = "thread " .. i } end
      report:table { key = "threads", columns = { "name" }, rows = rows }]])
    page:click "input"
    page:type "d 4999"
    assert.same({ "thread 4999" }, column(page, 1))

    page:visit(page_of(HOSTILE))
    assert.equal(0, page:eval "document.querySelectorAll('img, b').length")
    assert.matches("^</script><img src=x", column(page, 1)[1])
    assert.same({}, page.errors)
  end)
end)
