-- A report as aligned text for a terminal.
local core = require "perf.core"
local display = require "perf.report.render.display"
local escape = require "perf.escape"
local memo = require "perf.models.memo"

local text = {}

local BAR_WIDTH = 40
local WIDEST_PADDING = 72 -- one long name does not push a whole column off the screen
local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }
local SHADES = { "█", "▓", "▒", "░", "·" }

local function prose(words)
  return (words:gsub("[^\n]+", escape.terminal))
end

local SPACES = memo(function(count) return (" "):rep(count) end)

---@class perf.TextColumn
---@field [integer] string its cells
---@field right boolean? whether they are aligned on that side
---@field width integer?

-- Makes the cells printable, and returns the function that gives the nth line.
---@param columns perf.TextColumn[]
---@return fun(n: integer): string
local function aligned(columns)
  local printable, width_of, parts = escape.terminal, core.strings.text_width, {}
  for _, column in ipairs(columns) do
    local widest = 0
    for n = 1, #column do
      column[n] = printable(column[n])
      local width = width_of(column[n])
      if width > widest then widest = width end
    end
    column.width = math.min(widest, WIDEST_PADDING)
  end
  return function(n)
    local owed = 0 -- spaces are written only before text, so that no line ends with them
    for i = 1, #columns do
      local column, cell = columns[i], columns[i][n]
      local padding = column.width - width_of(cell)
      if padding < 0 then padding = 0 end
      if column.right then owed, padding = owed + padding, 0 end
      parts[2 * i - 1], parts[2 * i] = cell == "" and "" or SPACES[owed], cell
      owed = (cell == "" and owed or 0) + padding + 2
    end
    return table.concat(parts)
  end
end

local function write_table(block, out)
  if not block.rows[1] then return out:write "(none)\n" end
  local rows, columns, cells, rules = block.rows, display.columns(block), {}, {}
  local shown = math.min(#rows, block.limit or #rows)
  for i, column in ipairs(columns) do cells[i] = { column.heading, right = column.numeric } end
  for n = 1, shown do
    for i = 1, #columns do cells[i][n + 1] = columns[i].show(rows[n][columns[i].key]) end
  end
  local line = aligned(cells)
  for i, column in ipairs(cells) do rules[i] = ("─"):rep(column.width) end
  out:write(line(1), "\n", table.concat(rules, "  "), "\n")
  for n = 1, shown do out:write(line(n + 1), "\n") end
  if shown < #rows then out:write("… and ", display.grouped(#rows - shown), " more\n") end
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
  local bars, lines, legend = display.bars(chart, report), {}, {}
  local labels, values, drawings = { right = chart.kind == "histogram" }, { right = true }, {}
  for i, bar in ipairs(bars) do
    labels[i], values[i], drawings[i] = bar.label, bar.text, bar_text(bar.parts, bars.longest)
  end
  local line = aligned { labels, values, drawings }
  for i = 1, #bars do lines[i] = line(i) .. "\n" end
  for i, name in ipairs(bars.series) do legend[i] = shade(i) .. " " .. name end
  local caption = chart.histogram and display.statistics(chart.histogram, chart.unit)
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

---Warnings are left out: they go to stderr.
---@param report perf.Report
---@param out file*
function text.write(report, out)
  local previous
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
