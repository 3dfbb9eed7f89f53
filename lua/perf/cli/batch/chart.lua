-- Draws one figure through a workload's recordings: a point for each, a line for each level, a mark for each step.
local display = require "perf.report.render.display"
local escape = require("perf.escape").html

local WIDTH, HEIGHT = 340, 120
local LEFT, RIGHT, TOP, BOTTOM = 58, 332, 10, 112
local CROWDED = 60 -- so many points are drawn smaller

local TEXT = '<text x="%d" y="%.1f">%s</text>'
-- The table of figures has the same links, so the points are no stops for Tab.
local POINT = '<a href="%s" tabindex="-1"><circle class="%s" cx="%.1f" cy="%.1f" r="%s"><title>%s</title></circle></a>'

---@param series perf.Series
---@param count integer Of the workload's recordings
---@return fun(position: number): number x_of
---@return fun(value: number): number y_of
---@return number[] ticks
local function axes(series, count)
  local least, most = 0, 0 -- from 0, so that noise looks as small as it is
  for _, point in ipairs(series.points) do least, most = math.min(least, point.value), math.max(most, point.value) end
  local span = most > least and most - least or 1
  return function(position) return LEFT + (position - 0.5) / count * (RIGHT - LEFT) end,
    function(value) return BOTTOM - (value - least) / span * (BOTTOM - TOP) end,
    { least, most > least and most or nil }
end

local function write_line(out, class, x1, y1, x2, y2)
  out:write(('<line class="%s" x1="%.1f" y1="%.1f" x2="%.1f" y2="%.1f"/>'):format(class, x1, y1, x2, y2))
end

---@param series perf.Series
---@param point perf.Point
---@param links perf.SiteLinks
---@return string
local function describe(series, point, links)
  local lines = { ("%s: %s"):format(links.label(point.result), display.figure(point.value, series.key)) }
  lines[#lines + 1] = series.outliers[point] and "An outlier: the level did not stay there." or nil
  lines[#lines + 1] = point.doubt
  return table.concat(lines, "\n")
end

---@param out file*
---@param series perf.Series
---@param count integer Of the workload's recordings
---@param links perf.SiteLinks
return function(out, series, count, links)
  local x_of, y_of, ticks = axes(series, count)
  local latest = display.figure(series.points[#series.points].value, series.key)
  out:write('<figure class="series"><figcaption>', escape(series.title), ' <span class="muted">',
    escape(series.script or ""), "</span><b>", escape(latest), "</b></figcaption>\n",
    ('<svg viewBox="0 0 %d %d">'):format(WIDTH, HEIGHT))
  for _, tick in ipairs(ticks) do
    write_line(out, "tick", LEFT, y_of(tick), RIGHT, y_of(tick))
    out:write(TEXT:format(LEFT - 6, y_of(tick), escape(display.figure(tick, series.key))))
  end
  for _, level in ipairs(series.levels) do
    local start, stop = level.points[1].position - 0.5, level.points[#level.points].position + 0.5
    if level.step then write_line(out, "step " .. (level.step.verdict or ""), x_of(start), TOP, x_of(start), BOTTOM) end
    write_line(out, "level", x_of(start), y_of(level.value), x_of(stop), y_of(level.value))
  end
  for _, point in ipairs(series.points) do
    local class = point.doubt and "doubtful" or series.outliers[point] and "outlier" or ""
    out:write(POINT:format(escape(links.target(point.result, series.script)), class, x_of(point.position),
      y_of(point.value), count > CROWDED and 1.8 or 3.5, escape(describe(series, point, links))))
  end
  out:write "</svg></figure>\n"
end
