-- How headings and numbers read to a person, in text and HTML alike.
local columns = require "perf.report.columns"
local core = require "perf.core"
local derive = require "perf.report.derive"

local display = {}

local UNITS = { pct = "%", s = "s", ms = "ms", us = "µs", ns = "ns", kb = "kB", mb = "MB" }
local UNKNOWN = "-"
display.UNKNOWN = UNKNOWN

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
  if unit == "pct" and value > 0 and value < 0.01 then return "<0.01%" end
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

return display
