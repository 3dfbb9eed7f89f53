-- The columns of a report's table: checks their descriptions, and says what each is for.

---@class perf.Rule A column that is worked out from others
---@field ratio? string[]
---@field share? string
---@field mean? string
---@field percentile? number
---@field change? string With `of`, the column that it is compared with
---@field relative? boolean The change is a percentage
---@field of? string
---@field scale? number

---@class perf.Column
---@field key string A script gives it as element 1
---@field title? string
---@field merge? "key"|"first"|"sum"|"min"|"max"|"histogram"|perf.Rule
---@field hidden? boolean
---@field format? string
---@field task? "id"|"name"|"label"|"source" What it says of a process or thread, if its key does not tell
---@field folded? boolean Its values are stacks, of which only the first frame is the task
---@field binary? boolean Its values are the paths of programs and libraries

local columns = {}

local NAMED_RULES = { key = true, first = true, sum = true, min = true, max = true, histogram = true }
local TASK_PARTS = { id = true, name = true, label = true, source = true }

---Raises a message without a position.
---@param condition any
---@param message string
function columns.expect(condition, message, ...)
  if not condition then error(message:format(...), 0) end
end
local expect = columns.expect

---@generic T
---@param value T
---@param wanted type
---@param what string
---@return T
function columns.optional(value, wanted, what)
  expect(value == nil or type(value) == wanted, "%s must be a %s", what, wanted)
  return value
end
local optional = columns.optional

---@param column perf.Column
---@param by_key table<string, perf.Column>
local function check_rule(column, by_key)
  local rule = column.merge
  if rule == nil or NAMED_RULES[rule] then return end
  expect(type(rule) == "table", "column '%s' has the unknown merge rule '%s'", column.key, rule)
  ---@cast rule perf.Rule
  local function source(key, is_histogram)
    local found = by_key[optional(key, "string", "a column's name")]
    expect(found, "column '%s' needs '%s', which is not a column", column.key, key)
    expect((found.merge == "histogram") == is_histogram, "column '%s' cannot be made from '%s'", column.key, key)
    return key
  end
  local checked ---@type perf.Rule
  if type(rule.ratio) == "table" then
    checked = { ratio = { source(rule.ratio[1], false), source(rule.ratio[2], false) } }
  elseif rule.share then
    checked = { share = source(rule.share, false), of = rule.of and source(rule.of, false) or nil }
  elseif rule.mean then
    checked = { mean = source(rule.mean, true) }
  elseif rule.change then
    checked = { change = source(rule.change, false), of = source(rule.of, false), relative = rule.relative and true }
  else
    local percent = rule.percentile
    expect(math.type(percent) and percent >= 0 and percent <= 100, "column '%s' has an unknown merge rule", column.key)
    checked = { percentile = percent, of = source(rule.of, true) }
  end
  checked.scale = optional(rule.scale, "number", "scale")
  column.merge = checked
end

---A checked copy of a script's columns.
---@param given any
---@return perf.Column[]
function columns.new(given)
  expect(type(given) == "table" and given[1], "it needs columns")
  local list, by_key = {}, {}
  for i, column in ipairs(given) do
    if type(column) ~= "table" then column = { column } end
    local key = column[1] or column.key
    expect(type(key) == "string" and not by_key[key], "column %d needs a name of its own", i)
    local format = optional(column.format, "string", "format")
    expect(not format or pcall(string.format, format, 0), "column '%s' has a bad format", key)
    expect(not column.task or TASK_PARTS[column.task], "column '%s': task is \"id\", \"name\" or \"label\"", key)
    list[i] = {
      key = key,
      title = optional(column.title, "string", "title"),
      merge = column.merge,
      hidden = (column.hidden or column.merge == "histogram") and true or nil,
      format = format,
      task = column.task or nil,
      folded = column.folded and true or nil,
      binary = (column.binary or key == "binary" or key == "dso") and true or nil,
    }
    by_key[key] = list[i]
  end
  for _, column in ipairs(list) do check_rule(column, by_key) end
  return list
end

---The rule of a column that is worked out from others.
---@param column perf.Column
---@return perf.Rule
function columns.rule(column)
  return type(column.merge) == "table" and column.merge --[[@as perf.Rule]] or {}
end

---Whether a column holds amounts, as opposed to identifiers, names or histograms.
---@param column perf.Column
---@return boolean
function columns.is_quantity(column)
  return column.merge ~= nil and column.merge ~= "key" and column.merge ~= "first" and column.merge ~= "histogram"
end

return columns
