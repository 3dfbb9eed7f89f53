-- What a chart shows, for text and HTML to draw.
local display = require "perf.report.render.display"
local tables = require "perf.report.table"

local charts = {}

local MOST_BARS = 20

---A histogram's statistics in a line.
---@param histogram perf.Histogram
---@param unit? string
---@return string
function charts.statistics(histogram, unit)
  if histogram:count() == 0 then return "no values" end
  local function show(value) return display.quantity(value, unit) end
  return ("count %s, min %s, median %s, mean %s, p99 %s, max %s"):format(
    display.grouped(histogram:count()), show(histogram:min()), show(histogram:percentile(50)),
    show(histogram:mean()), show(histogram:percentile(99)), show(histogram:max()))
end

-- 0 holds 0, n holds 2^(n-1) to 2^n - 1, and -n mirrors n - 1 below zero.
local function octave_of(value)
  if value < 0 then return ~octave_of(~value) end
  local octave = 0
  while value >> octave ~= 0 do octave = octave + 1 end
  return octave
end

local function octave_range(octave)
  if octave >= 0 then return 1 << octave >> 1, (1 << octave) - 1 end
  local low, high = octave_range(~octave)
  return ~high, ~low
end

---A histogram by powers of two, with the empty ones in between.
---@param histogram perf.Histogram
---@return { low: integer, high: integer, count: integer }[]
function charts.octaves(histogram)
  local octaves = {}
  if histogram:count() == 0 then return octaves end
  local first = octave_of(histogram:min())
  for octave = first, octave_of(histogram:max()) do
    local low, high = octave_range(octave)
    octaves[#octaves + 1] = { low = low, high = high, count = 0 }
  end
  for _, bucket in ipairs(histogram:buckets()) do
    local octave = octaves[octave_of(bucket.low) - first + 1]
    octave.count = octave.count + bucket.count
  end
  return octaves
end

---@class perf.Bars
---@field series string[] The heading of each part of a bar
---@field longest number
---@field [integer] { label: string, text: string, parts: number[] }

local function histogram_bars(chart)
  local bars = { series = {} }
  for i, octave in ipairs(charts.octaves(chart.histogram)) do
    local label = display.quantity(octave.low, chart.unit)
    if octave.high > octave.low then label = label .. " – " .. display.quantity(octave.high + 1.0, chart.unit) end
    bars[i] = { label = label, text = display.grouped(octave.count), parts = { octave.count } }
  end
  return bars
end

local function table_bars(chart, source)
  local bars, show = { series = {} }, display.formatter(assert(tables.column(source, chart.value[1])))
  for i, key in ipairs(chart.value) do bars.series[i] = display.heading(assert(tables.column(source, key))) end
  for i = 1, math.min(#source.rows, chart.limit or math.min(source.limit or MOST_BARS, MOST_BARS)) do
    local row, label, parts, length = tables.ordered(source)[i], {}, {}, nil
    for j, key in ipairs(chart.label) do label[j] = row[key] == nil and display.UNKNOWN or tostring(row[key]) end
    for j, key in ipairs(chart.value) do
      local value = type(row[key]) == "number" and row[key]
      parts[j], length = math.max(value or 0, 0), value and (length or 0) + value or length
    end
    bars[i] = { label = table.concat(label, " "), text = show(length), parts = parts }
  end
  return bars
end

---Either kind of chart as labelled bars.
---@param chart perf.Chart
---@param report? perf.Report For a chart of a table
---@return perf.Bars
function charts.bars(chart, report)
  local bars = report and chart.table and table_bars(chart, report.tables[chart.table]) or histogram_bars(chart)
  bars.longest = 0
  for _, bar in ipairs(bars) do
    local length = 0.0
    for _, part in ipairs(bar.parts) do length = length + part end
    bars.longest = math.max(bars.longest, length)
  end
  return bars
end

return charts
