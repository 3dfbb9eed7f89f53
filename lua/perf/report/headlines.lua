-- A report's main figures. Each comes from a table, so it follows the table through a merge or a comparison.
local columns = require "perf.report.columns"
local derive = require "perf.report.derive"
local display = require "perf.report.render.display"
local tables = require "perf.report.table"

local expect, optional = columns.expect, columns.optional

---@class perf.Headline
---@field key? string It carries the unit, as a column's does
---@field title? string
---@field table? string
---@field column? string
---@field from? "total"|"first"|"max"|"min"
---@field value? number For a figure that is in no table
---@field merge? "sum" How such figures combine
---@field better? "lower"|"higher"
---@field explain? { table: string, column: string } The rows that account for a change

---@class perf.Figure A headline, worked out
---@field key string
---@field title string
---@field value? number
---@field text string
---@field better? "lower"|"higher"
---@field measures? string
---@field explain? { table: string, column: string }
---@field base? number
---@field change? number
---@field change_pct? number
---@field change_text? string
---@field verdict? "better"|"worse"

local headlines = {}

local MOST_BY_DEFAULT = 3

---@param rule "min"|"max"
local function extreme(rule)
  return function(block, key)
    local values, combine, result = block.rows:column(key), derive.combiner(rule), nil
    for n = 1, #block.rows do
      if type(values[n]) == "number" then result = combine(result, values[n]) end
    end
    return result
  end
end

---@type table<string, fun(block: perf.Table, key: string): any>
local FROM = {
  total = function(block, key)
    if #block.rows == 0 then return assert(tables.column(block, key)).merge == "sum" and 0 or nil end
    return (tables.total(block) or {})[key]
  end,
  first = function(block, key) return (tables.ordered(block)[1] or {})[key] end,
  max = extreme "max",
  min = extreme "min",
}

---@param report perf.Report
---@param place any
---@return perf.Column
local function column_at(report, place)
  local block = report.tables[optional(place, "table", "explain").table]
  optional(place.column, "string", "column")
  expect(block, "it comes after the table that it names")
  local column = tables.column(block, place.column)
  expect(column and column.merge ~= "histogram", "the table '%s' has no column '%s'", place.table, place.column)
  return assert(column)
end

---A checked copy of a script's description. Raises a message without a position if that is wrong.
---@param report perf.Report
---@param given perf.Headline
---@return table block
function headlines.new(report, given)
  local block = {
    type = "headline",
    key = optional(given.key or given.column, "string", "key"),
    title = optional(given.title, "string", "title"),
    better = given.better,
  }
  expect(block.key, "it needs a table and a column, or a key and a value")
  expect(not given.better or given.better == "lower" or given.better == "higher", 'better is "lower" or "higher"')
  if given.table then
    block.table, block.column, block.from = given.table, column_at(report, given).key, given.from or "total"
    expect(FROM[block.from], 'from is "total", "first", "max" or "min"')
  elseif optional(given.value, "number", "value") == given.value then -- which NaN is not
    expect(not given.merge or given.merge == "sum", 'merge is "sum"')
    block.value, block.merge = given.value, given.merge
  end
  if given.explain then
    block.explain = { column = column_at(report, given.explain).key, table = given.explain.table }
  end
  return block
end

---The headlines of a script that states none: the sums of its first table.
---@param report perf.Report
---@return perf.Headline[]
local function by_default(report)
  local list = {}
  for _, block in ipairs(report.blocks) do
    if block.type == "table" and not block.only then
      local total = tables.total(block) or {}
      for _, column in ipairs(block.columns) do
        local is_main = column.merge == "sum" and not column.hidden and total[column.key] and #list < MOST_BY_DEFAULT
        if is_main then list[#list + 1] = { key = column.key, table = block.key, column = column.key } end
      end
      break
    end
  end
  return list
end

---@param report perf.Report
---@return perf.Headline[]
function headlines.stated(report)
  local list = {}
  for _, block in ipairs(report.blocks) do
    if block.type == "headline" then list[#list + 1] = block end
  end
  return list
end

---@param report perf.Report
---@param headline perf.Headline
---@return perf.Figure
local function work_out(report, headline)
  local block, value = report.tables[headline.table], headline.value
  local column = block and tables.column(block, headline.column)
  if column then value = FROM[headline.from or "total"](block, column.key) end
  if type(value) ~= "number" then value = nil end
  local key = assert(headline.key)
  local has_rows = column and tables.keys(block, "key")[1]
  return {
    key = key,
    title = headline.title or display.name { key = key, title = column and column.key == key and column.title or nil },
    value = value,
    text = display.figure(value, key),
    better = headline.better,
    measures = block and tables.measures(block),
    explain = headline.explain or has_rows and { table = headline.table, column = headline.column } or nil,
  }
end

---Whether a change is for the better or the worse, if the script has said which way is which.
---@param better? "lower"|"higher"
---@param change number
---@return "better"|"worse"|nil
function headlines.verdict(better, change)
  if not better or change == 0 then return nil end
  return (change < 0) == (better == "lower") and "better" or "worse"
end

---Adds to a figure its value in the base, and the change.
---@param figure perf.Figure
---@param base? number
function headlines.compare(figure, base)
  figure.base, figure.change = base, derive.change(figure.value, base)
  figure.change_pct = derive.change(figure.value, base, true)
  figure.change_text = display.change(figure.value, base, figure.key)
  figure.verdict = figure.change and headlines.verdict(figure.better, figure.change)
end

---@param report perf.Report
---@return perf.Figure[]
function headlines.of(report)
  if report.base then return report.base.figures end
  local stated, figures = headlines.stated(report), {}
  for i, headline in ipairs(stated[1] and stated or by_default(report)) do figures[i] = work_out(report, headline) end
  return figures
end

return headlines
