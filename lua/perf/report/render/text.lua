-- A report as aligned text for a terminal.
local charts = require "perf.report.render.charts"
local core = require "perf.core"
local display = require "perf.report.render.display"
local escape = require "perf.escape"
local headlines = require "perf.report.headlines"
local memo = require "perf.models.memo"
local sources = require "perf.report.sources"

local text = {}

local BAR_WIDTH = 40
local WIDEST_PADDING = 72 -- one long name does not push a whole column off the screen
local KEPT_LINES = 10000 -- the cells of any further ones are made twice, as there may be millions
local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }
local SHADES = { "█", "▓", "▒", "░", "·" }

local function prose(words)
  return (words:gsub("[^\n]+", escape.terminal))
end

local SPACES = memo(function(count) return (" "):rep(count) end)

---@class perf.TextColumn
---@field cell fun(n: integer): string
---@field right boolean? whether its cells are aligned on that side
---@field width integer?
---@field kept string[]? its first cells

---Measures the columns, and returns the function that gives the nth line.
---@param columns perf.TextColumn[]
---@param first integer
---@param last integer
---@return fun(n: integer): string
local function aligned(columns, first, last)
  local printable, width_of, parts = escape.terminal, core.strings.text_width, {}
  for _, column in ipairs(columns) do
    local widest, make_cell, kept = 0, column.cell, {}
    for n = first, last do
      local cell = printable(make_cell(n))
      local width = width_of(cell)
      if width > widest then widest = width end
      if n <= KEPT_LINES then kept[n] = cell end
    end
    column.width, column.kept = math.min(widest, WIDEST_PADDING), kept
  end
  return function(n)
    local owed = 0 -- spaces are written only before text, so that no line ends with them
    for i = 1, #columns do
      local column = columns[i]
      local cell = column.kept[n] or printable(column.cell(n))
      local padding = column.width - width_of(cell)
      if padding < 0 then padding = 0 end
      if column.right then owed, padding = owed + padding, 0 end
      parts[2 * i - 1], parts[2 * i] = cell == "" and "" or SPACES[owed], cell
      owed = (cell == "" and owed or 0) + padding + 2
    end
    return table.concat(parts)
  end
end

local HEADING = 0 -- the number of the line above the first row

---@param block perf.Table
---@param out file*
local function write_table(block, out)
  local count, columns, rules = #block.rows, {}, {}
  if count == 0 then return out:write "(none)\n" end
  for i, column in ipairs(display.columns(block)) do
    local values, show = block.rows:column(column.key), column.show
    local function cell(n) return n == HEADING and column.heading or show(values[n]) end
    columns[i] = { cell = cell, right = column.numeric }
  end
  local shown = math.min(count, block.limit or count)
  local line = aligned(columns, HEADING, shown)
  for i, column in ipairs(columns) do rules[i] = ("─"):rep(column.width) end
  out:write(line(HEADING), "\n", table.concat(rules, "  "), "\n")
  for n = 1, shown do out:write(line(n), "\n") end
  if shown < count then out:write("… and ", display.grouped(count - shown), " more\n") end
end

local function shade(series)
  return SHADES[(series - 1) % #SHADES + 1]
end

local function bar_text(parts, longest)
  if longest == 0 or longest == math.huge then return "" end
  if #parts == 1 then
    local eighths = math.ceil(parts[1] / longest * BAR_WIDTH * 8)
    return ("█"):rep(eighths // 8) .. EIGHTHS[eighths % 8]
  end
  local pieces, sum, drawn = {}, 0.0, 0
  for i, part in ipairs(parts) do
    sum = sum + part
    local edge = math.floor(sum / longest * BAR_WIDTH + 0.5)
    pieces[i], drawn = shade(i):rep(edge - drawn), edge
  end
  return table.concat(pieces)
end

local function chart_text(chart, report)
  local bars, lines, legend = charts.bars(chart, report), {}, {}
  local line = aligned({
    { cell = function(n) return bars[n].label end, right = chart.kind == "histogram" },
    { cell = function(n) return bars[n].text end, right = true },
    { cell = function(n) return bar_text(bars[n].parts, bars.longest) end },
  }, 1, #bars)
  for i = 1, #bars do lines[i] = line(i) .. "\n" end
  for i, name in ipairs(bars.series) do legend[i] = shade(i) .. " " .. name end
  local caption = chart.histogram and charts.statistics(chart.histogram, chart.unit)
    or #legend > 1 and table.concat(legend, "   ")
  return table.concat(lines) .. (caption and escape.terminal(caption) .. "\n" or bars[1] and "" or "(none)\n")
end

---What tostring gives for a histogram.
---@param histogram perf.Histogram
---@return string
function text.histogram(histogram)
  return chart_text({ kind = "histogram", histogram = histogram }):sub(1, -2)
end

local writers = {
  note = function(block, out, report) out:write(prose(display.note(report, block)), "\n") end,
  table = write_table,
  chart = function(block, out, report) out:write(chart_text(block, report)) end,
  figure = function(block, out) block.text(out) end,
}

---The selection and the base, and how the main figures differ from that.
---@param report perf.Report
---@return string[]
local function opening_lines(report)
  local lines = sources.conditions(report)
  for _, figure in ipairs(report.base and headlines.of(report) or {}) do
    local change = figure.change_text and (" (%s)"):format(figure.change_text) or ""
    table.insert(lines, ("%s: %s, was %s%s"):format(figure.title, figure.text, display.figure(figure.base, figure.key),
      change))
  end
  return lines
end

---Warnings are left out: they go to stderr.
---@param report perf.Report
---@param out file*
function text.write(report, out)
  local lines = opening_lines(report)
  for _, line in ipairs(lines) do out:write(escape.terminal(line), "\n") end
  local previous = lines[1] and "opening"
  for _, block in ipairs(report:blocks_for "text") do
    if writers[block.type] then
      if previous and not (previous == "note" and block.type == "note") then out:write "\n" end
      local title = block.type == "table" and display.title(block) or block.title
      if title then out:write(escape.terminal(title), "\n") end
      writers[block.type](block, out, report)
      previous = block.type
    end
  end
end

return text
