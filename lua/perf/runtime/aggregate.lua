-- perf.count, perf.sum, perf.stats and perf.aggregate: the engine's rows of statistics, as a table of the report.
local columns = require "perf.report.columns"
local core = require "perf.core"
local lists = require "perf.runtime.lists"
local strict = require "perf.runtime.strict"

---@class perf.AggregateColumn its name and a statistic; or else any column of a report that is made from others
---@field [1] string
---@field [2]? "count"|"sum"|"min"|"max"|"histogram"
---@field of? integer which of the values that `add` is given
---@field merge? table how it is made from others
---@field title? string
---@field hidden? boolean
---@field format? string

---@class perf.AggregateSettings
---@field [integer] string|false the table's key, and then the names of the key columns
---@field columns? perf.AggregateColumn[]
---@field title? string
---@field unit? string
---@field sort? string|string[]
---@field ascending? boolean
---@field limit? integer
---@field interval? number seconds
---@field report? boolean false if the script adds it to the report itself, or not at all

---@class perf.Aggregate
---@field add fun(self: perf.Aggregate, ...: any) the keys, and then the values
---@field key string of its table
---@field columns table[] as a report's table has them
---@field package settings perf.AggregateSettings
---@field package engine perf.core.Aggregate
---@field package names string[] of what the engine gives for a row
---@field package divisors table<string, number> by column
---@field package unknown table<string, true> columns
---@field package is_preset boolean
---@field package strings table
---@field package stack? string the key column that has been given stacks
---@field package main? { name: string, statistic: string } the first statistic
local Aggregate = {}
Aggregate.__index = Aggregate

local aggregate = {}

local SETTINGS = strict.metatable("an aggregate", "columns title unit sort ascending limit interval report")
local MERGE_RULES = { count = "sum", sum = "sum", min = "min", max = "max", histogram = "histogram" }
local NS_PER_UNIT = { s = 1e9, ms = 1e6, us = 1e3 }
local TIME_COLUMN, ROWS_ABOVE_A_CHART = "start_s", 20

---@type table<string, perf.AggregateColumn[]>
local PRESETS = {
  count = { { "count", "count" } },
  sum = { { "sum", "sum" } },
  stats = {
    { "count", "count" }, { "sum", "sum" }, { "min", "min" }, { "mean", merge = { mean = "histogram" } },
    { "max", "max" }, { "p50", merge = { percentile = 50, of = "histogram" } },
    { "p99", merge = { percentile = 99, of = "histogram" } }, { "histogram", "histogram" },
  },
}

---@package
---@param row table to fill
---@param ... any what the engine gives for it
---@return table row
function Aggregate:fill(row, ...)
  local names = self.names
  for i = 1, #names do row[names[i]] = select(i, ...) end -- a table of them would be garbage for every row
  for name, divisor in pairs(self.divisors) do row[name] = row[name] and row[name] / divisor end
  for name in pairs(self.unknown) do row[name] = nil end
  return row
end

---New tables, in the order of their first appearance. Columns that are made from others are left to the report.
---@return table[]
function Aggregate:rows()
  local rows = {}
  for n = 1, self.engine.count() do rows[n] = self:fill({}, self.engine.read(n)) end
  return rows
end

---@package
function Aggregate:__pairs() return pairs(self:rows()) end

function Aggregate:clear()
  self.engine.clear()
  for key in pairs(self.strings) do self.strings[key] = nil end
end

---Has these columns show as unknown, since the recording lacks what they would count.
---@param ... string
function Aggregate:mark_unknown(...)
  for _, name in ipairs { ... } do self.unknown[name] = true end
end

---@package
---@param report perf.Report
function Aggregate:add_drawings(report)
  local settings, main = self.settings, assert(self.main)
  local key, title, unit = settings[1], settings.title or settings[1], settings.unit
  local is_stats = settings.columns == PRESETS.stats
  if settings.interval then
    report:view("lines", {
      table = key, time = TIME_COLUMN, interval = settings.interval, title = title, unit = unit,
      value = is_stats and "mean" or main.name, has_gaps = is_stats or MERGE_RULES[main.statistic] ~= "sum",
    })
  elseif is_stats then
    report:view("histograms", { table = key, histogram = "histogram", title = title, unit = unit })
  end
  if self.stack then
    report:view("flamegraph", {
      table = key, stack = self.stack, value = is_stats and "sum" or main.name, title = title, unit = unit,
      own_svg = report.formats.svg ~= nil,
    })
  end
end

---Adds its table, and the drawings that go with it.
---@param report perf.Report
function Aggregate:add_to(report)
  local settings, engine, row = self.settings, self.engine, {}
  local rows = setmetatable({}, {
    __len = engine.count,
    __index = function(_, n) return n <= engine.count() and self:fill(row, engine.read(n)) or nil end,
  })
  report:table {
    key = settings[1], title = settings.title, columns = self.columns, rows = rows,
    limit = settings.limit or settings.interval and ROWS_ABOVE_A_CHART,
    sort = settings.sort or settings.interval and TIME_COLUMN or self.main.name,
    ascending = settings.ascending or settings.interval and not settings.sort,
  }
  self:add_drawings(report)
end

---The one string that stands for a long string, a stack, a frame or an event type.
---@package
---@param key any
---@param position integer
---@return string
function Aggregate:text_of(key, position)
  local metatable, text = getmetatable(key), key
  if metatable == "perf.callchain" then
    text, self.stack = key:folded(), self.stack or self.settings[position + 1] --[[@as string]]
  elseif type(key) ~= "string" then
    local has_name = (metatable == "perf.frame" or type(key) == "table" and metatable) and key.name
    text = has_name or error(("a %s cannot be the key of an aggregate"):format(type(key)), 3)
  end
  text = self.strings[text] or text
  self.strings[key], self.strings[text] = text, text
  return text
end

---@package
---@return (string|false)[] keys
function Aggregate:describe_keys()
  local keys = lists.copy(self.settings, 2)
  for _, name in ipairs(keys) do
    if name then
      table.insert(self.names, name)
      table.insert(self.columns, { name, merge = "key" })
    end
  end
  if self.settings.interval then
    table.insert(self.names, TIME_COLUMN)
    table.insert(self.columns, 1, { TIME_COLUMN, merge = "key", format = "%.9g" })
    self.divisors[TIME_COLUMN] = NS_PER_UNIT.s
  end
  return keys
end

---@package
---@return { statistic: string, of: integer }[]
function Aggregate:describe_statistics()
  local statistics = {}
  for _, given in ipairs(self.settings.columns) do
    local name, statistic = given[1], given[2]
    local column = { name, merge = given.merge, title = given.title, hidden = given.hidden, format = given.format }
    local has_unit = self.settings.unit and self.is_preset and statistic ~= "count"
    if has_unit then column.title = ("%s %s"):format(name, self.settings.unit) end
    table.insert(self.columns, column)
    if statistic then
      column.merge = MERGE_RULES[statistic] or error(("column '%s' has an unknown statistic"):format(name), 0)
      table.insert(self.names, name)
      table.insert(statistics, { statistic = statistic, of = given.of or statistic == "count" and 0 or 1 })
      local is_amount = statistic ~= "count" and statistic ~= "histogram"
      self.divisors[name] = is_amount and NS_PER_UNIT[name:match "_(%l+)$"] or nil
      self.main = self.main or { name = name, statistic = statistic }
    end
  end
  return statistics
end

---@param given perf.AggregateSettings
---@param preset? string
---@return perf.AggregateSettings
local function checked(given, preset)
  local settings = {}
  for key, value in pairs(given) do
    if math.type(key) and value and type(value) ~= "string" then error("names must be strings", 0) end
    SETTINGS.__index(nil, key)
    settings[key] = value
  end
  settings.columns = settings.columns or PRESETS[preset]
  local interval = settings.interval
  if type(settings[1]) ~= "string" then error("the key of its table comes first", 0) end
  if type(settings.columns) ~= "table" then error("it needs columns", 0) end
  if interval and not (math.type(interval) and interval >= 1e-9 and interval < 1e9) then
    error("its interval is a positive number of seconds", 0)
  end
  return settings
end

---Raises a message without a position if the settings are wrong.
---@param context perf.Context
---@param given perf.AggregateSettings
---@param preset? "count"|"sum"|"stats"
---@return perf.Aggregate
function aggregate.new(context, given, preset)
  local settings = checked(given, preset)
  local self = setmetatable({
    key = settings[1], settings = settings, columns = {}, names = {}, divisors = {}, unknown = {}, strings = {},
    is_preset = preset ~= nil,
  }, Aggregate)
  self.engine = core.aggregates.new {
    keys = self:describe_keys(),
    statistics = self:describe_statistics(),
    interval_ns = settings.interval and math.floor(settings.interval * NS_PER_UNIT.s + 0.5),
    needs_values = self.is_preset,
    strings = self.strings,
    text_of = function(key, position) return self:text_of(key, position) end,
  }
  if not self.main then error("it needs a column with a statistic", 0) end
  columns.new(self.columns) -- which finds their faults before the events, and not after
  self.add = self.engine.add
  if settings.interval and context.session then
    self.engine.set_clock(context.session)
  elseif settings.interval then
    context:assist("begin", self.engine.set_clock)
  end
  if settings.report ~= false then context:assist("report", function(report) self:add_to(report) end) end
  return self
end

return aggregate
