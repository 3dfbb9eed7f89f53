-- A report as one HTML page that needs no other file. Batch pages are made of the same parts.
local asset = require "perf.asset"
local display = require "perf.report.render.display"
local escape = require("perf.escape").html
local printable = require("perf.escape").terminal
local json = require "perf.json"

local html = {}

local FIRST_ROWS = 50
local SERIES = 6

---@class perf.Cell
---@field [1] string What is shown
---@field [2]? number What it sorts by, if not by its text
---@field [3]? string Where it links to

---@param target string
---@param text string
---@return string
function html.link(target, text)
  return ('<a href="%s">%s</a>'):format(escape(target), escape(text))
end

local function write_cell(out, column, cell)
  local content = cell[3] and html.link(cell[3], cell[1]) or escape(cell[1])
  out:write(column.numeric and '<td class="number">' or "<td>", content, "</td>")
end

---A table to sort and filter. Its first rows are markup; all are data for report.js, so a long table loads quickly.
---@param out file*
---@param columns { heading: string, numeric?: boolean }[]
---@param count integer
---@param row_at fun(n: integer): perf.Cell[] It may refill what it returned before
---@param limit? integer
function html.grid(out, columns, count, row_at, limit)
  if count == 0 then
    out:write '<p class="muted">None.</p>\n'
    return
  end
  out:write '<div class="grid"><div class="scroll"><table>\n<thead><tr>'
  for _, column in ipairs(columns) do
    out:write(column.numeric and '<th class="number">' or "<th>", "<button>", escape(column.heading), "</button></th>")
  end
  out:write "</tr></thead>\n<tbody>\n"
  for n = 1, math.min(count, limit or FIRST_ROWS) do
    out:write "<tr>"
    for i, cell in ipairs(row_at(n)) do write_cell(out, columns[i], cell) end
    out:write "</tr>\n"
  end
  out:write '</tbody></table></div>\n<script type="application/json">'
  for n = 1, count do out:write(n == 1 and "[" or ",", json.encode(row_at(n))) end
  out:write "]</script></div>\n"
end

---@param column perf.ShownColumn
---@param value any
---@param cell? perf.Cell One to refill
---@return perf.Cell
function html.cell(column, value, cell)
  cell = cell or {}
  cell[1], cell[2] = printable(column.show(value)), column.numeric and value or nil
  return cell
end

local function write_table(block, out)
  local columns, cells = display.columns(block), {}
  html.grid(out, columns, #block.rows, function(n)
    local row = block.rows[n]
    for i = 1, #columns do cells[i] = html.cell(columns[i], row[columns[i].key], cells[i]) end
    return cells
  end, block.limit)
end

local function colour(series)
  return ("background:var(--series-%d)"):format((series - 1) % SERIES + 1)
end

local function write_chart(chart, out, report)
  local bars = display.bars(chart, report)
  out:write('<div class="chart ', chart.kind, '">\n')
  for _, bar in ipairs(bars) do
    local label = escape(bar.label)
    out:write('<div title="', label, '">', label, "</div><div>", escape(bar.text), "</div><div>")
    for i, part in ipairs(bar.parts) do
      if part > 0 then
        local title = escape(bars.series[i] or "count")
        out:write(('<i style="width:%.2f%%;%s" title="%s"></i>'):format(part / bars.longest * 100, colour(i), title))
      end
    end
    out:write "</div>\n"
  end
  out:write '</div>\n<p class="muted legend">'
  if chart.histogram then out:write(escape(display.statistics(chart.histogram, chart.unit))) end
  for i, name in ipairs(bars.series) do out:write('<span><i style="', colour(i), '"></i>', escape(name), "</span>") end
  out:write "</p>\n"
end

local drawings = {
  table = write_table,
  chart = write_chart,
  figure = function(block, out) block.html(out) end,
}

---@param out file*
---@param class "note"|"warning"|"error"
---@param text string
function html.message(out, class, text)
  out:write('<p class="', class, '">', escape(text), "</p>\n")
end

---A report's warnings and blocks.
---@param report perf.Report
---@param out file*
---@param heading string The element for titles
---@param shown? table<string, true> Warnings that the page has already
function html.body(report, out, heading, shown)
  for _, warning in ipairs(report.warnings) do
    if not (shown and shown[warning]) then html.message(out, "warning", warning) end
  end
  for _, block in ipairs(report:blocks_for "html") do
    if block.type == "note" then
      html.message(out, "note", display.note(report, block))
    elseif drawings[block.type] then
      local title = block.type == "table" and display.title(block) or block.title
      out:write('<section class="card">', title and ("<%s>%s</%s>"):format(heading, escape(title), heading) or "", "\n")
      drawings[block.type](block, out, report)
      out:write "</section>\n"
    end
  end
end

---@param out file*
---@param title string
---@param subtitle? string
---@param write_content fun()
function html.page(out, title, subtitle, write_content)
  out:write('<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n',
    '<meta name="viewport" content="width=device-width, initial-scale=1">\n',
    "<title>", escape(title), "</title>\n<style>\n", asset "report.css", "</style>\n</head>\n<body>\n",
    "<header><h1>", escape(title), '</h1><p class="muted">', escape(subtitle or ""), "</p></header>\n<main>\n")
  write_content()
  out:write("</main>\n<script>\n", asset "report.js", "</script>\n</body>\n</html>\n")
end

---@param report perf.Report
---@param out file*
function html.write(report, out)
  local inputs = #report.inputs > 3 and display.grouped(#report.inputs) .. " recordings"
    or table.concat(report.inputs, ", ")
  html.page(out, report.script .. (inputs ~= "" and " · " .. inputs or ""), report.summary, function()
    html.body(report, out, "h2")
  end)
end

return html
