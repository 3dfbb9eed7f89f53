-- How headings, numbers and charts read to a person, in text and HTML alike.
local columns = require "perf.report.columns"
local core = require "perf.core"
local derive = require "perf.report.derive"
local tables = require "perf.report.table"

local display = {}

local UNITS = { pct = "%", s = "s", ms = "ms", us = "µs", ns = "ns", kb = "kB", mb = "MB" }
local UNKNOWN = "-"
local MOST_BARS = 20

---@param key string
---@return string
function display.words(key)
  return (key:gsub("_", " "))
end

---@param block perf.Table
---@return string
function display.title(block)
  return block.title or display.words(block.key):gsub("^%l", string.upper)
end

---@param key string
---@return string stem
---@return string? suffix if that is a unit
local function split_unit(key)
  local stem, suffix = key:match "^(.+)_(%l+)$"
  if UNITS[suffix] then return stem, suffix end
  return key
end

---What a column is called, without its unit.
---@param column perf.Column
---@return string
function display.name(column)
  return column.title or display.words((split_unit(column.key)))
end

---A column's heading, which ends with the unit that is in its key.
---@param column perf.Column
---@return string
function display.heading(column)
  local title, _, suffix = display.name(column), split_unit(column.key)
  local unit = UNITS[suffix]
  if not unit then return title end
  for word in title:gmatch "[^%s()]+" do
    if word == unit or word == suffix then return title end
  end
  return title .. " " .. unit
end

---Puts commas between thousands.
---@type fun(number: number, decimals: integer?): string
display.grouped = core.strings.grouped

local function decimals(key)
  if key:find "_pct$" or key:find "_us$" then return 1 end
  if key:find "_ms$" then return 3 end
  return key:find "_s$" and 6 or 2
end

---@param column perf.Column
---@return fun(value: any): string
local function plain_formatter(column)
  local places, quantity = decimals(column.key), columns.is_quantity(column)
  local has_decimals = column.key:find "_pct$" or column.key:find "_ms$"
  return function(value)
    local kind = type(value)
    if kind == "string" then return value end
    if kind ~= "number" then return value == nil and UNKNOWN or value and "yes" or "no" end
    if column.format then
      local fits, text = pcall(string.format, column.format, value)
      if fits then return text end
    end
    if has_decimals or math.type(value) == "float" then return display.grouped(value, places) end
    return quantity and display.grouped(value) or tostring(value)
  end
end

---Makes the function that turns a column's values into text. Identifiers get no commas, and a change has a sign.
---@param column perf.Column
---@return fun(value: any): string
function display.formatter(column)
  local show, rule = plain_formatter(column), columns.rule(column)
  if not rule.change then return show end
  return function(value)
    if rule.relative and value == math.huge then return "new" end
    return type(value) == "number" and value > 0 and "+" .. show(value) or show(value)
  end
end

---@param column perf.Column
---@param rows perf.Rows
local function is_numeric(column, rows)
  if columns.is_quantity(column) then return true end
  for _, value in pairs(rows:column(column.key)) do
    if value and type(value) ~= "number" then return false end
  end
  return true
end

---@class perf.ShownColumn
---@field key string
---@field heading string
---@field show fun(value: any): string
---@field numeric boolean

---The columns that a reader sees.
---@param block perf.Table
---@return perf.ShownColumn[]
function display.columns(block)
  local shown = {}
  for _, column in ipairs(block.columns) do
    if not column.hidden then
      local heading, show = display.heading(column), display.formatter(column)
      shown[#shown + 1] = { key = column.key, heading = heading, show = show, numeric = is_numeric(column, block.rows) }
    end
  end
  return shown
end

---A note, with its recording where a report has several.
---@param report perf.Report
---@param note { text: string, input?: string }
---@return string
function display.note(report, note)
  return #report.inputs > 1 and note.input and note.input .. ": " .. note.text or note.text
end

local SCALES = {
  ns = { step = 1000, " ns", " µs", " ms", " s" },
  us = { step = 1000, " µs", " ms", " s" },
  ms = { step = 1000, " ms", " s" },
  pct = { "%" },
  bytes = { step = 1024, " B", " KiB", " MiB", " GiB", " TiB" },
}

---A number in the largest unit that leaves it above 1, to three digits.
---@param value number
---@param unit? string
---@return string
function display.quantity(value, unit)
  local scale, level = SCALES[unit] or { unit and " " .. unit or "" }, 1
  while scale[level + 1] and math.abs(value) >= scale.step do value, level = value / scale.step, level + 1 end
  return (math.abs(value) >= 100 and display.grouped(value, 0) or ("%.3g"):format(value)) .. scale[level]
end

local NANOSECONDS = { ns = 1, us = 1e3, ms = 1e6, s = 1e9 }

---A figure that stands alone, with the unit that is in its key.
---@param value? number
---@param key string
---@return string
function display.figure(value, key)
  local _, unit = split_unit(key)
  if not value then return "unknown" end
  if NANOSECONDS[unit] and value ~= 0 then return display.quantity(value * 1.0 * NANOSECONDS[unit], "ns") end
  return display.quantity(value, SCALES[unit] and unit or UNITS[unit])
end

---How a figure differs from its base: in percent, or in points if it is a percentage itself.
---@param value? number
---@param base? number
---@param key string
---@return string?
function display.change(value, base, key)
  local change = derive.change(value, base)
  if not (base and change) then return nil end
  if change == 0 then return "no change" end
  local sign, size = change > 0 and "+" or "-", math.abs(change)
  if key:find "_pct$" then return sign .. display.quantity(size, "points") end
  return sign .. (base == 0 and display.figure(size, key) or display.quantity(size * 100.0 / math.abs(base), "pct"))
end

---@param time integer In Unix seconds
---@return string
function display.date(time)
  local is_in_range, text = pcall(os.date, "!%Y-%m-%d %H:%M UTC", time)
  return is_in_range and text --[[@as string]] or UNKNOWN
end

---A histogram's statistics in a line.
---@param histogram perf.Histogram
---@param unit? string
---@return string
function display.statistics(histogram, unit)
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
function display.octaves(histogram)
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
  for i, octave in ipairs(display.octaves(chart.histogram)) do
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
    for j, key in ipairs(chart.label) do label[j] = row[key] == nil and UNKNOWN or tostring(row[key]) end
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
function display.bars(chart, report)
  local bars = report and chart.table and table_bars(chart, report.tables[chart.table]) or histogram_bars(chart)
  bars.longest = 0
  for _, bar in ipairs(bars) do
    local length = 0.0
    for _, part in ipairs(bar.parts) do length = length + part end
    bars.longest = math.max(bars.longest, length)
  end
  return bars
end

return display
