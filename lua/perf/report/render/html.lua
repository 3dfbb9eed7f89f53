-- A report as one HTML page that needs no other file. Batch pages are made of the same parts.
local asset = require "perf.asset"
local charts = require "perf.report.render.charts"
local display = require "perf.report.render.display"
local escape = require("perf.escape").html
local headlines = require "perf.report.headlines"
local printable = require("perf.escape").terminal
local sources = require "perf.report.sources"
local tables = require "perf.report.table"

local html = {}

local SERIES = 6
local LONG_TITLE = 100
local SECOND = 1000000000

html.grid = require "perf.report.render.grid"

---@param target string
---@param text string
---@return string
function html.link(target, text)
  return ('<a href="%s">%s</a>'):format(escape(target), escape(text))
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

-- Where a link goes that assets/timeline/main.js follows.
local function moment(time, tid)
  if math.type(time) ~= "integer" then return nil end
  return ("#moment=%d.%09d%s"):format(time // SECOND, time % SECOND, math.type(tid) == "integer" and "," .. tid or "")
end

local function totals_of(block, columns)
  local total, texts = #block.rows > 1 and tables.total(block) or {}, {}
  for i, column in ipairs(columns) do texts[i] = total[column.key] and column.show(total[column.key]) end
  return texts
end

-- The first column stays in view while the others scroll, so it must name the row. A terminal wants names last.
local function columns_with_name_first(block)
  local shown = display.columns(block)
  for i, column in ipairs(shown) do
    if assert(tables.column(block, column.key)).merge == "key" then
      table.insert(shown, 1, table.remove(shown, i))
      break
    end
  end
  return shown
end

local function write_table(block, out, report)
  local columns, cells, row = columns_with_name_first(block), {}, {}
  local has_moments = report.has_timeline == true and tables.column(block, "time_ns") and columns[1]
  html.grid(out, columns, #block.rows, function(n)
    block.rows:read(n, row)
    for i = 1, #columns do cells[i] = html.cell(columns[i], row[columns[i].key], cells[i]) end
    if has_moments then cells[1][3] = moment(row.time_ns, row.tid) end
    return cells
  end, block.limit, totals_of(block, columns))
end

local function colour(series)
  return ("background:var(--series-%d)"):format((series - 1) % SERIES + 1)
end

local function write_chart(chart, out, report)
  local bars = charts.bars(chart, report)
  out:write('<div class="chart ', chart.kind, '">\n')
  for _, bar in ipairs(bars) do
    out:write("<div>", escape(bar.label), "</div><div>", escape(bar.text), "</div><div>")
    for i, part in ipairs(bar.parts) do
      if part > 0 then
        local title = escape(bars.series[i] or "count")
        out:write(('<i style="width:%.2f%%;%s" title="%s"></i>'):format(part / bars.longest * 100, colour(i), title))
      end
    end
    out:write "</div>\n"
  end
  out:write '</div>\n<p class="muted legend">'
  if chart.histogram then out:write(escape(charts.statistics(chart.histogram, chart.unit))) end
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

local function write_note(note, out, report)
  local target = report.has_timeline == true and note.moment and moment(note.moment.time_ns, note.moment.tid)
  local link = target and " " .. html.link(target, "Show it in the timeline") or ""
  -- Indented lines explain the first. They get a margin, so that they stay indented where they wrap.
  local text = escape(display.note(report, note))
  local lead, rest = text:match "^([^\n]*)\n +(.*)"
  if lead then
    out:write('<p class="note"><b>', lead, '</b><span class="more">', rest:gsub("\n  ", "\n"), link, "</span></p>\n")
  else
    out:write('<p class="note">', text, link, "</p>\n")
  end
end

local function write_headlines(report, out)
  local figures = headlines.of(report)
  if not figures[1] then return end
  out:write '<dl class="headlines">\n'
  for _, figure in ipairs(figures) do
    out:write("<div><dt>", escape(figure.title), "</dt><dd>", escape(figure.text), "</dd>")
    if figure.change_text then
      out:write('<dd class="change ', figure.verdict or "", '">', escape(figure.change_text), ", was ",
        escape(display.figure(figure.base, figure.key)), "</dd>")
    end
    out:write "</div>\n"
  end
  out:write "</dl>\n"
end

---A report's warnings, headlines and blocks.
---@param report perf.Report
---@param out file*
---@param heading string The element for titles
---@param shown? table<string, true> Warnings that the page has already
function html.body(report, out, heading, shown)
  out:write '<div class="report">\n'
  for _, warning in ipairs(report.warnings) do
    if not (shown and shown[warning]) then html.message(out, "warning", warning) end
  end
  write_headlines(report, out)
  for _, block in ipairs(report:blocks_for "html") do
    if block.type == "note" then
      write_note(block, out, report)
    elseif drawings[block.type] then
      local title = block.type == "table" and display.title(block) or block.title
      out:write('<section class="card">', title and ("<%s>%s</%s>"):format(heading, escape(title), heading) or "", "\n")
      drawings[block.type](block, out, report)
      out:write "</section>\n"
    end
  end
  out:write "</div>\n"
end

---@param out file*
---@param title string
---@param subtitle? string|string[] A line, or several
---@param write_content fun()
function html.page(out, title, subtitle, write_content)
  out:write('<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n',
    '<meta name="viewport" content="width=device-width, initial-scale=1">\n',
    "<title>", escape(title), "</title>\n<style>\n", asset.read "report.css", "</style>\n</head>\n<body>\n",
    "<header>", #title > LONG_TITLE and '<h1 class="long">' or "<h1>", escape(title), "</h1>")
  local lines = type(subtitle) == "table" and subtitle or { subtitle }
  ---@cast lines string[]
  for _, line in ipairs(lines) do
    out:write('<p class="muted">', escape(line), "</p>")
  end
  out:write "</header>\n<main>\n"
  write_content()
  out:write("</main>\n", asset.script "tables/main.js", "</body>\n</html>\n")
end

---@param report perf.Report
---@param out file*
function html.write(report, out)
  local recorded = sources.title(report.sources)
  html.page(out, report.script .. (recorded ~= "" and " · " .. recorded or ""), sources.describe(report), function()
    html.body(report, out, "h2")
  end)
end

return html
