-- A report's table: checks its description, copies its rows, and derives and sorts them.
local core = require "perf.core"

---@class perf.Rule A column that is worked out from others
---@field ratio? string[]
---@field share? string
---@field mean? string
---@field percentile? number
---@field of? string
---@field scale? number

---@class perf.Column
---@field key string A script gives it as element 1
---@field title? string
---@field merge? "key"|"first"|"sum"|"min"|"max"|"histogram"|perf.Rule
---@field hidden? boolean
---@field format? string

---@class perf.Table
---@field key string
---@field title? string
---@field columns perf.Column[]
---@field rows table[]
---@field sort? string|string[]
---@field ascending? boolean
---@field limit? integer
---@field keep? integer
---@field only? string[]
---@field measures? string
---@field unsorted? boolean Its rows wait for `tables.ordered`

local tables = {}

local RESERVED = { warnings = true, format_version = true, merge = true }
local NUMERIC = { sum = true, min = true, max = true }
local NAMED_RULES = { key = true, first = true, sum = true, min = true, max = true, histogram = true }

local function expect(condition, message, ...)
  if not condition then error(message:format(...), 0) end
end

local function optional(value, wanted, what)
  expect(value == nil or type(value) == wanted, "%s must be a %s", what, wanted)
  return value
end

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

local function check_rule(column, by_key)
  local rule = column.merge
  if rule == nil or NAMED_RULES[rule] then return end
  expect(type(rule) == "table", "column '%s' has the unknown merge rule '%s'", column.key, rule)
  local function source(key, histogram)
    local found = by_key[optional(key, "string", "a column's name")]
    expect(found, "column '%s' needs '%s', which is not a column", column.key, key)
    expect((found.merge == "histogram") == histogram, "column '%s' cannot be made from '%s'", column.key, key)
  end
  if type(rule.ratio) == "table" then
    source(rule.ratio[1], false)
    source(rule.ratio[2], false)
    column.merge = { ratio = { rule.ratio[1], rule.ratio[2] } }
  elseif rule.share then
    source(rule.share, false)
    source(rule.of or rule.share, false)
    column.merge = { share = rule.share, of = rule.of }
  elseif rule.mean then
    source(rule.mean, true)
    column.merge = { mean = rule.mean }
  else
    local percent = rule.percentile
    expect(math.type(percent) and percent >= 0 and percent <= 100, "column '%s' has an unknown merge rule", column.key)
    source(rule.of, true)
    column.merge = { percentile = percent, of = rule.of }
  end
  column.merge.scale = optional(rule.scale, "number", "scale")
end

local function check_columns(given)
  expect(type(given) == "table" and given[1], "it needs columns")
  local columns, by_key = {}, {}
  for i, column in ipairs(given) do
    if type(column) ~= "table" then column = { column } end
    local key = column[1] or column.key
    expect(type(key) == "string" and not by_key[key], "column %d needs a name of its own", i)
    local format = optional(column.format, "string", "format")
    expect(not format or pcall(string.format, format, 0), "column '%s' has a bad format", key)
    columns[i] = {
      key = key,
      title = optional(column.title, "string", "title"),
      merge = column.merge,
      hidden = (column.hidden or column.merge == "histogram") and true or nil,
      format = format,
    }
    by_key[key] = columns[i]
  end
  for _, column in ipairs(columns) do check_rule(column, by_key) end
  return columns, by_key
end

local function check_cells(column, rows)
  local key, numeric, histogram = column.key, NUMERIC[column.merge], column.merge == "histogram"
  for i = 1, #rows do
    local value = rows[i][key]
    local kind = type(value)
    if histogram and value ~= nil then
      expect(core.histograms.is_histogram(value), "'%s' of row %d must be a histogram", key, i)
    elseif kind == "number" then
      if value - value ~= 0 then rows[i][key] = nil end -- neither NaN nor infinity is a measurement
    elseif value ~= nil and (numeric or kind ~= "string" and kind ~= "boolean") then
      expect(not numeric, "'%s' of row %d must be a number, not a %s", key, i, kind)
      expect(false, "'%s' of row %d cannot be a %s", key, i, kind)
    end
  end
end

local function copy_rows(given, columns)
  expect(type(given) == "table" and (given[1] or not next(given)), "rows must be an array")
  local rows, keys = {}, {}
  for i, column in ipairs(columns) do keys[i] = column.key end
  for i, row in ipairs(given) do
    expect(type(row) == "table", "row %d must be a table", i)
    rows[i] = core.rows.copy_row(row, keys)
  end
  for _, column in ipairs(columns) do check_cells(column, rows) end
  return rows
end

local function quotient(above, below, scale)
  if math.type(above) and math.type(below) and below ~= 0 then return (above + 0.0) * scale / below end
end

-- Dividing by 1e6 is exact where multiplying by 1e-6 leaves noise in the last digits.
local function scaled(value, scale)
  return value and scale and value / (1 / scale) or value
end

---A sum that does not wrap. Most floats are nanoseconds as milliseconds: putting those back on a
---whole millionth after each step makes a total exact, and so the same in any order.
---@param a number
---@param b number
---@return number
function tables.add(a, b)
  local sum = a + b
  if math.type(sum) == "integer" then return (a ~ sum) & (b ~ sum) < 0 and a + 0.0 + b or sum end
  local rounded = (sum * 1e6 + 0.5) // 1 / 1e6
  return math.abs(rounded - sum) <= math.abs(sum) * 2 ^ -51 and rounded or sum
end

local function total(rows, key)
  local sum = 0
  for _, row in ipairs(rows) do
    if type(row[key]) == "number" then sum = tables.add(sum, row[key]) end
  end
  return sum
end

local function derive(rows, key, rule)
  local whole = rule.share and total(rows, rule.of or rule.share)
  for _, row in ipairs(rows) do
    local histogram = row[rule.mean or rule.of]
    if rule.ratio then
      row[key] = quotient(row[rule.ratio[1]] or false, row[rule.ratio[2]] or false, rule.scale or 1)
    elseif rule.share then
      row[key] = quotient(row[rule.share] or false, whole, rule.scale or 100)
    elseif rule.mean then
      row[key] = scaled(histogram and histogram:mean(), rule.scale)
    else
      row[key] = scaled(histogram and histogram:percentile(rule.percentile), rule.scale)
    end
  end
end

-- Ties go by the key columns and then by position, so that no order depends on `pairs`.
local function sort(self)
  local keys = table.move(self.sort, 1, #self.sort, 1, {})
  for _, key in ipairs(tables.keys(self, "key")) do keys[#keys + 1] = key end
  self.rows = core.rows.sorted_rows(self.rows, keys, self.ascending and 0 or #self.sort)
end

---A table that `only` some formats have is bulky, so it is not sorted until its order is needed.
---@param self perf.Table
---@return table[] rows
function tables.ordered(self)
  if self.unsorted then sort(self) end
  self.unsorted = nil
  return self.rows
end

---The names of the columns that have a merge rule.
---@param self perf.Table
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

---@param self perf.Table
---@param key any
---@return perf.Column?
function tables.column(self, key)
  for _, column in ipairs(self.columns) do
    if column.key == key then return column end
  end
end

-- A function is not called until something reads the rows.
local function take_rows(self, given)
  if type(given) == "function" then
    return setmetatable(self, {
      __index = function(_, key) return key == "rows" and take_rows(setmetatable(self, nil), given()).rows or nil end,
    })
  end
  self.rows = copy_rows(given, self.columns)
  for _, column in ipairs(self.columns) do
    if type(column.merge) == "table" then derive(self.rows, column.key, column.merge) end
  end
  return self
end

---Raises a message without a position if the description is wrong.
---@param given table
---@return perf.Table
function tables.new(given)
  expect(type(given.key) == "string" and not RESERVED[given.key], "it needs a key that JSON reports do not use")
  local columns, by_key = check_columns(given.columns)
  local self = {
    type = "table",
    key = given.key,
    title = optional(given.title, "string", "title"),
    columns = columns,
    sort = list_of_names(given.sort, "sort"),
    ascending = given.ascending and true or nil,
    limit = optional_count(given.limit, "limit"),
    keep = optional_count(given.keep, "keep"),
    only = list_of_names(given.only, "only"),
    measures = optional(given.measures, "string", "measures"),
  }
  take_rows(self, given.rows)
  for _, key in ipairs(self.sort or {}) do
    expect(by_key[key] and by_key[key].merge ~= "histogram", "it cannot be sorted by '%s'", key)
  end
  self.unsorted = self.sort and true
  if self.keep or not self.only then tables.ordered(self) end
  while self.keep and #self.rows > self.keep do self.rows[#self.rows] = nil end
  return self
end

return tables
