-- Draws a table of values over time as a line chart, with a line for each combination of its other keys.
local display = require "perf.report.render.display"
local escape = require "perf.escape"
local lists = require "perf.runtime.lists"
local tables = require "perf.report.table"

---@class perf.LineSettings
---@field table string
---@field time string the column that has the start of each interval, in seconds
---@field interval number
---@field value string
---@field has_gaps? boolean an interval without a row is unknown, and not 0
---@field title string
---@field unit? string

---@class perf.Line
---@field label string
---@field values table<integer, number> by point, from 1
---@field total number

---@class perf.LineChart
---@field lines perf.Line[] the greatest first
---@field left_out integer how many lines there was no room for
---@field points integer
---@field low number
---@field high number
---@field seconds number from the first point to the last
---@field show fun(value: number): string

local MOST_LINES = 6
local TEXT_WIDTH, TEXT_HEIGHT = 64, 6
local SVG_WIDTH, SVG_HEIGHT = 800, 200

---@param row table
---@param keys string[]
---@param time string
---@return string
local function label_of(row, keys, time)
  local parts = {}
  for _, key in ipairs(keys) do
    if key ~= time then parts[#parts + 1] = row[key] == nil and "-" or tostring(row[key]) end
  end
  return table.concat(parts, " ")
end

---Where intervals share a point it has their greatest value, so that no peak is lost.
---@param block perf.Table
---@param settings perf.LineSettings
---@param per_point integer
---@return perf.Line[]
local function lines_of(block, settings, per_point)
  local lines, by_label, keys = {}, {}, tables.keys(block, "key")
  for _, row in ipairs(block.rows) do
    local label, value = label_of(row, keys, settings.time), row[settings.value]
    if not by_label[label] then
      by_label[label] = { label = label, values = {}, total = 0 }
      lines[#lines + 1] = by_label[label]
    end
    local line, point = by_label[label], math.floor(row[settings.time] / settings.interval + 0.5) // per_point + 1
    if value then
      line.values[point], line.total = math.max(line.values[point] or value, value), line.total + math.abs(value)
    end
  end
  table.sort(lines, function(a, b) return a.total > b.total or a.total == b.total and a.label < b.label end)
  return lines
end

---@param report perf.Report
---@param settings perf.LineSettings
---@param most_points integer
---@return perf.LineChart
local function chart_of(report, settings, most_points)
  local block, last = report.tables[settings.table], 0
  for _, row in ipairs(block.rows) do last = math.max(last, row[settings.time]) end
  local intervals = math.floor(last / settings.interval + 0.5) + 1
  local per_point = (intervals - 1) // most_points + 1
  local all = lines_of(block, settings, per_point)
  local chart = {
    lines = lists.copy(all, 1, MOST_LINES), left_out = math.max(#all - MOST_LINES, 0),
    points = (intervals - 1) // per_point + 1, low = 0, high = 0, seconds = last,
    show = function(value) return display.quantity(math.tointeger(value) or value, settings.unit) end,
  }
  for _, line in ipairs(chart.lines) do
    for point = 1, chart.points do
      local value = line.values[point] or not settings.has_gaps and 0 or nil
      line.values[point] = value
      chart.low, chart.high = math.min(chart.low, value or 0), math.max(chart.high, value or 0)
    end
  end
  return chart
end

---@param chart perf.LineChart
---@param value number
---@return number share from 0 at the bottom to 1 at the top
local function height_of(chart, value)
  return chart.high == chart.low and 0 or (value - chart.low) / (chart.high + 0.0 - chart.low)
end

---What is drawn at a level, in the column where a line goes from one level to another.
---@param level integer
---@param from? integer
---@param to? integer
---@return string
local function stroke(level, from, to)
  from = from or to
  if not (from and to) or level < math.min(from, to) or level > math.max(from, to) then return " " end
  if from == to then return "─" end
  if level == from then return from < to and "╯" or "╮" end
  if level == to then return from < to and "╭" or "╰" end
  return "│"
end

---@param out file*
---@param chart perf.LineChart
local function write_text(out, chart)
  local stretch = TEXT_WIDTH // chart.points
  local labels = { [0] = chart.show(chart.low), [TEXT_HEIGHT] = chart.show(chart.high) }
  local margin = math.max(utf8.len(labels[0]) or 0, utf8.len(labels[TEXT_HEIGHT]) or 0)
  for _, line in ipairs(chart.lines) do
    local levels = {}
    for column = 1, chart.points * stretch do
      local value = line.values[(column - 1) // stretch + 1]
      levels[column] = value and math.floor(height_of(chart, value) * TEXT_HEIGHT + 0.5)
    end
    if line.label ~= "" then out:write(escape.terminal(line.label), "\n") end
    for level = TEXT_HEIGHT, 0, -1 do
      local label, strokes = labels[level] or "", {}
      for column = 1, chart.points * stretch do strokes[column] = stroke(level, levels[column - 1], levels[column]) end
      out:write((" "):rep(margin - utf8.len(label)), label, " ┤", (table.concat(strokes):gsub(" +$", "")), "\n")
    end
  end
  local last = ("%.9g s"):format(chart.seconds)
  out:write((" "):rep(margin + 2), "0 s", (" "):rep(chart.points * stretch - #last - #"0 s"), last, "\n")
  if chart.left_out > 0 then out:write(("and %d more in the table\n"):format(chart.left_out)) end
end

---@param chart perf.LineChart
---@param line perf.Line
---@return string path in SVG's notation; a point between two gaps is a dot
local function path_of(chart, line)
  local steps = {}
  for point = 1, chart.points do
    local value = line.values[point]
    if value then
      local x, y = (point - 1) / math.max(chart.points - 1, 1) * SVG_WIDTH, (1 - height_of(chart, value)) * SVG_HEIGHT
      steps[#steps + 1] = (line.values[point - 1] and "L%.1f %.1f" or "M%.1f %.1fh0"):format(x, y)
    end
  end
  return table.concat(steps)
end

---@param out file*
---@param chart perf.LineChart
---@param title string
local function write_html(out, chart, title)
  -- The labels stand outside the picture, so that they keep their size while it stretches.
  local function axis(class, first, last)
    out:write(('<div class="%s"><span>%s</span><span>%s</span></div>\n'):format(
      class, escape.html(first), escape.html(last)))
  end
  out:write '<div class="line-chart">'
  axis("values", chart.show(chart.high), chart.show(chart.low))
  out:write(('<svg viewBox="0 0 %d %d" preserveAspectRatio="none" role="img" aria-label="%s">\n'):format(
    SVG_WIDTH, SVG_HEIGHT, escape.html(title)))
  for i, line in ipairs(chart.lines) do
    out:write(('<path d="%s" stroke="var(--series-%d)"/>\n'):format(path_of(chart, line), i))
  end
  out:write "</svg>\n"
  axis("times", "0 s", ("%.9g s"):format(chart.seconds))
  out:write '</div>\n<p class="muted legend">'
  for i, line in ipairs(chart.lines) do
    if line.label ~= "" then
      out:write(('<span><i style="background:var(--series-%d)"></i>%s</span>'):format(i, escape.html(line.label)))
    end
  end
  out:write(chart.left_out > 0 and ("and %d more in the table"):format(chart.left_out) or "", "</p>\n")
end

---@param report perf.Report
---@param settings perf.LineSettings
return function(report, settings)
  local block = assert(report.tables[settings.table], "the line chart's table is missing")
  assert(settings.interval > 0 and tables.column(block, settings.time), "the line chart lacks its times")
  if #block.rows == 0 then return end
  local title = ("%s: %s in each %.9g s"):format(settings.title, settings.value, settings.interval)
  report:figure {
    title = title,
    text = function(out) write_text(out, chart_of(report, settings, TEXT_WIDTH)) end,
    html = function(out) write_html(out, chart_of(report, settings, SVG_WIDTH), title) end,
  }
end
