-- A report's table: checks its description, copies its rows, and sorts and totals them.
local columns = require "perf.report.columns"
local core = require "perf.core"
local derive = require "perf.report.derive"
local store = require "perf.report.rows"

local expect, optional = columns.expect, columns.optional

---@class perf.Table
---@field type "table"
---@field key string
---@field title? string
---@field columns perf.Column[]
---@field rows perf.Rows
---@field sort? string[]
---@field ascending? boolean
---@field limit? integer
---@field keep? integer
---@field only? string[]
---@field measures? string
---@field data? any The script's own, for its view
---@field stacks? perf.Stacks Of a profile: what its rows were made from, which has times and source lines too
---@field package is_sorted? boolean
---@field package list? table[]
---@field package total? table

local tables = {}

-- The members of a table that JSON holds, and that a merged or compared table inherits.
local DESCRIPTION = { "type", "key", "title", "columns", "sort", "ascending", "limit", "keep", "only", "measures" }

local RESERVED = { warnings = true, format_version = true, merge = true }
local NUMERIC = { sum = true, min = true, max = true }

local function optional_count(value, what)
  expect(value == nil or math.type(value) == "integer" and value >= 0, "%s must be a whole number", what)
  return value
end

local function list_of_names(value, what)
  if value == nil then return nil end
  local names = {}
  for i, name in ipairs(type(value) == "table" and value or { value }) do names[i] = optional(name, "string", what) end
  return names
end

---@param column perf.Column
---@param rows perf.Rows
local function check_cells(column, rows)
  local key, is_numeric, is_histogram = column.key, NUMERIC[column.merge], column.merge == "histogram"
  local values = rows:column(key)
  for n = 1, rows.count do
    local value = values[n]
    local kind = type(value)
    if is_histogram and value ~= nil then
      expect(core.histograms.is_histogram(value), "'%s' of row %d must be a histogram", key, n)
    elseif kind == "number" then
      if value ~= value then values[n] = nil end -- NaN is no measurement
    elseif value ~= nil and (is_numeric or kind ~= "string" and kind ~= "boolean") then
      expect(not is_numeric, "'%s' of row %d must be a number, not a %s", key, n, kind)
      expect(false, "'%s' of row %d cannot be a %s", key, n, kind)
    end
  end
end

---@param given any
---@param list perf.Column[]
---@return perf.Rows
local function copy_rows(given, list)
  expect(type(given) == "table" and (given[1] or not next(given)), "rows must be an array")
  local rows = store.new(#given)
  for _, column in ipairs(list) do rows:column(column.key) end
  for n = 1, rows.count do
    local row = given[n]
    if type(row) ~= "table" then expect(false, "row %d must be a table", n) end
    for key, values in pairs(rows.cells) do values[n] = row[key] end
  end
  return rows
end

-- A function is not called until something reads the rows.
local function take_rows(self, given)
  if type(given) == "function" then
    return setmetatable(self, {
      __index = function(_, key) return key == "rows" and take_rows(setmetatable(self, nil), given()).rows or nil end,
    })
  end
  self.rows = store.is(given) and given or copy_rows(given, self.columns)
  for _, column in ipairs(self.columns) do check_cells(column, self.rows) end
  derive.columns(self.columns, self.rows)
  return self
end

---The names of the columns that have a merge rule.
---@param self { columns: perf.Column[] }
---@param rule string
---@return string[]
function tables.keys(self, rule)
  local keys = {}
  for _, column in ipairs(self.columns) do
    if column.merge == rule then keys[#keys + 1] = column.key end
  end
  return keys
end

---The names of the columns that hold plain values: all but the histograms.
---@param self perf.Table
---@return string[]
function tables.plain_keys(self)
  local keys = {}
  for _, column in ipairs(self.columns) do
    if column.merge ~= "histogram" then keys[#keys + 1] = column.key end
  end
  return keys
end

---@param self { columns: perf.Column[] }
---@param key any
---@return perf.Column?
function tables.column(self, key)
  for _, column in ipairs(self.columns) do
    if column.key == key then return column end
  end
end

---Whether rows of different results can be one row: it has keys, or is one row of totals. Otherwise it is a list.
---@param self perf.Table
---@return boolean
function tables.has_identity(self)
  return (tables.keys(self, "key")[1] or tables.keys(self, "sum")[1] or tables.keys(self, "histogram")[1]) ~= nil
end

---What the numbers count, without what perf chooses by the machine: an event's precision, and whether guests count.
---@param self { measures: string? }
---@return string?
function tables.measures(self)
  return self.measures and self.measures:gsub(":([ukhIGHpP]+)$", function(modifiers)
    local rest = modifiers:gsub(modifiers:find "H" and "[pPHG]" or "[pP]", "")
    return rest == "" and "" or ":" .. rest
  end) or nil
end

---A change sorts by its size, whichever way it goes.
---@param self perf.Table
---@param key string
---@return any[]
local function sort_values(self, key)
  local values = self.rows:column(key)
  if not columns.rule(assert(tables.column(self, key))).change then return values end
  local sizes = core.rows.array(#self.rows)
  for n = 1, #self.rows do sizes[n] = values[n] and math.abs(values[n]) end
  return sizes
end

-- Ties go by the key columns and then by position, so that no order depends on `pairs`.
---@param self perf.Table
local function sort(self)
  local arrays = {}
  for i, key in ipairs(self.sort) do arrays[i] = sort_values(self, key) end
  for _, key in ipairs(tables.keys(self, "key")) do arrays[#arrays + 1] = self.rows:column(key) end
  self.rows:rearrange(core.rows.order(arrays, #self.rows, self.ascending and 0 or #self.sort))
end

---A table is not sorted until its order is needed.
---@param self perf.Table
---@return perf.Rows
function tables.ordered(self)
  if self.sort and not self.is_sorted then sort(self) end
  self.is_sorted = true
  return self.rows
end

---The rows in order, as a plain array of plain tables.
---@param self perf.Table
---@return table[]
function tables.list(self)
  self.list = self.list or tables.ordered(self):list()
  return self.list
end

---@param column perf.Column
---@param rows perf.Rows
local function combined(column, rows)
  local values, combine = rows:column(column.key), derive.combiner(column.merge)
  local is_histogram = column.merge == "histogram"
  local result = not is_histogram and values[1] or nil
  for n = is_histogram and 1 or 2, rows.count do result = combine(result, values[n]) end
  return result
end

---Shares always add up to the whole. Where they are of another column, the rows overlap and have no total at all.
---@param self perf.Table
---@return table<string, true>
local function without_total(self)
  local keys = {}
  for _, column in ipairs(self.columns) do
    local rule = columns.rule(column)
    if rule.share or keys[rule.change] then keys[column.key] = true end
    if rule.share and (rule.of or rule.share) ~= rule.share then keys[rule.share] = true end
  end
  return keys
end

---@param self perf.Table
---@return table row
local function total(self)
  local whole, left_out, row = store.new(1), without_total(self), {}
  for _, column in ipairs(self.columns) do
    local is_combined = NUMERIC[column.merge] or column.merge == "histogram"
    if is_combined and not left_out[column.key] then whole:column(column.key)[1] = combined(column, self.rows) end
  end
  derive.columns(self.columns, whole)
  for _, column in ipairs(self.columns) do
    if columns.is_quantity(column) and not left_out[column.key] then row[column.key] = whole:column(column.key)[1] end
  end
  return row
end

---All rows merged into one, which has values only in the columns where a total means something.
---@param self perf.Table
---@return table? row nil if there are none
function tables.total(self)
  if self.keep or #self.rows == 0 then return nil end
  self.total = self.total or total(self)
  return next(self.total) and self.total or nil
end

---A copy of a table's description, with copies of its columns and no rows.
---@param self perf.Table
---@return table
function tables.describe(self)
  local description = {}
  for _, key in ipairs(DESCRIPTION) do description[key] = self[key] end
  description.columns = columns.new(self.columns)
  return description
end

---Raises a message without a position if the description is wrong.
---@param given table
---@return perf.Table
function tables.new(given)
  expect(type(given.key) == "string" and not RESERVED[given.key], "it needs a key that JSON reports do not use")
  local self = {
    type = "table",
    key = given.key,
    title = optional(given.title, "string", "title"),
    columns = columns.new(given.columns),
    sort = list_of_names(given.sort, "sort"),
    ascending = given.ascending and true or nil,
    limit = optional_count(given.limit, "limit"),
    keep = optional_count(given.keep, "keep"),
    only = list_of_names(given.only, "only"),
    measures = optional(given.measures, "string", "measures"),
    data = given.data,
    stacks = given.stacks,
  }
  for _, key in ipairs(self.sort or {}) do
    local column = tables.column(self, key)
    expect(column and column.merge ~= "histogram", "it cannot be sorted by '%s'", key)
  end
  take_rows(self, given.rows)
  if self.keep and #self.rows > self.keep then tables.ordered(self):truncate(self.keep) end
  return self
end

return tables
