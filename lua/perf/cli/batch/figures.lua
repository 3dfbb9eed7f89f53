-- What a batch keeps of a report to compare recordings by: its headlines, and the largest rows behind each.
local core = require "perf.core"
local derive = require "perf.report.derive"
local headlines = require "perf.report.headlines"
local json = require "perf.json"
local memo = require "perf.models.memo"
local tables = require "perf.report.table"
local tasks = require "perf.report.tasks"

---@class perf.Parts The rows that explain a figure, under names that stay the same from run to run
---@field key string The column, for its unit
---@field rule "sum"|"max"
---@field values table<string, number> The largest
---@field others number The most that a row which is not among them has
---@field total? number Of all rows

---@class perf.KeptFigure
---@field key string
---@field title string
---@field value? number
---@field better? "lower"|"higher"
---@field measures? string
---@field parts? perf.Parts

local figures = {}

local MOST_PARTS = 40

---What a column adds to a row's name: a stack its last function, a path its file, and a task its name without IDs.
---@param column perf.Column
---@param part? string
---@return table<any, string>
local function words_of(column, part)
  local pattern = column.folded and "^.*;(.-)$" or column.binary and "^.*/(.*)" or part == "label" and "^(.*)%-"
  return memo(function(value)
    local text = tostring(value)
    return core.strings.utf8((pattern and text:match(pattern) or text):gsub("_%[[kji]%]$", ""))
  end)
end

---A binary is left out where something else names the row, as it may have another path in every run.
---@param block perf.Table
---@return fun(n: integer): string
local function namer(block)
  local naming = {}
  for _, column in ipairs(block.columns) do
    local part = tasks.part(block, column)
    if column.merge == "key" and part ~= "id" and not (column.binary and naming[1]) then
      table.insert(naming, { values = block.rows:column(column.key), words = words_of(column, part) })
    end
  end
  return function(n)
    local name
    for _, column in ipairs(naming) do
      local value = column.values[n]
      if value ~= nil then name = name and name .. " " .. column.words[value] or column.words[value] end
    end
    return name or ""
  end
end

---@param block perf.Table
---@param key string
---@return perf.Parts?
local function parts_of(block, key)
  local rule = assert(tables.column(block, key)).merge
  if rule ~= "sum" and rule ~= "max" then return nil end
  local name_of, combine, names, by_name = namer(block), derive.combiner(rule), {}, {}
  local amounts = block.rows:column(key)
  for n = 1, #block.rows do
    local value = amounts[n]
    if value and math.abs(value) < math.huge then
      local name = name_of(n)
      if not by_name[name] then names[#names + 1] = name end
      by_name[name] = by_name[name] and combine(by_name[name], value) or value
    end
  end
  if by_name[""] and not names[2] then return nil end
  table.sort(names, function(a, b) return by_name[a] > by_name[b] or by_name[a] == by_name[b] and a < b end)
  local values = json.object {}
  for i = 1, math.min(#names, MOST_PARTS) do values[names[i]] = by_name[names[i]] end
  local total = rule == "sum" and (tables.total(block) or {})[key] or nil
  return { key = key, rule = rule, values = values, others = by_name[names[MOST_PARTS + 1]] or 0, total = total }
end

---@param report perf.Report
---@return perf.KeptFigure[]
function figures.of(report)
  local kept = {}
  for i, figure in ipairs(headlines.of(report)) do
    local explain = figure.explain
    kept[i] = {
      key = figure.key,
      title = figure.title,
      value = figure.value,
      better = figure.better,
      measures = figure.measures,
      parts = explain and parts_of(report.tables[explain.table], explain.column),
    }
  end
  return kept
end

return figures
