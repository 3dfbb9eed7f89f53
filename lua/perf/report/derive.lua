-- The arithmetic of a report's tables: merge rules, and the columns that are worked out from others.
local columns = require "perf.report.columns"
local core = require "perf.core"

local derive = {}

---A sum that does not wrap. Most floats are nanoseconds as milliseconds: putting those back on a
---whole millionth after each step makes a total exact, and so the same in any order.
---@param a number
---@param b number
---@return number
local function add(a, b)
  local sum = a + b
  if math.type(sum) == "integer" then return (a ~ sum) & (b ~ sum) < 0 and a + 0.0 + b or sum end
  local rounded = (sum * 1e6 + 0.5) // 1 / 1e6
  return math.abs(rounded - sum) <= math.abs(sum) * 2 ^ -51 and rounded or sum
end

local function first(a, b)
  if a == nil then return b end
  return a
end

---@type table<any, fun(a: any, b: any): any>
local RULES = {
  key = first,
  first = first,
  sum = function(a, b) return a and b and add(a, b) end,
  min = function(a, b) return a and b and math.min(a, b) or a or b end,
  max = function(a, b) return a and b and math.max(a, b) or a or b end,
  histogram = function(a, b) return b and (a or core.histograms.new()):merge(b) or a end,
}

local function agreed(a, b)
  if a == b then return a end
end

---The function that makes one value of two. That of histograms changes the first, which must start as nil.
---@param rule any A column's `merge`
---@return fun(a: any, b: any): any
function derive.combiner(rule)
  return RULES[rule] or agreed
end

local function quotient(above, below, scale)
  if type(above) == "number" and type(below) == "number" and below ~= 0 then return (above + 0.0) * scale / below end
end

-- Dividing by 1e6 is exact where multiplying by 1e-6 leaves noise in the last digits.
local function scaled(value, scale)
  return value and scale and value / (1 / scale) or value
end

---@param value any
---@param base any
---@param is_relative? boolean As a percentage, which is infinite for what grew from nothing
---@return number?
function derive.change(value, base, is_relative)
  if type(value) ~= "number" or type(base) ~= "number" then return nil end
  if value == base then return is_relative and 0.0 or math.type(value) == "integer" and 0 or 0.0 end
  local change = add(value, -base)
  return is_relative and change * 100.0 / math.abs(base) or change
end

---@param rule perf.Rule
---@param rows perf.Rows
---@return fun(n: integer): number?
local function formula(rule, rows)
  if rule.ratio then
    local above, below = rows:column(rule.ratio[1]), rows:column(rule.ratio[2])
    return function(n) return quotient(above[n], below[n], rule.scale or 1) end
  elseif rule.share then
    local parts, whole = rows:column(rule.share), 0
    local wholes = rule.of and rows:column(rule.of) or parts
    for n = 1, rows.count do
      if type(wholes[n]) ~= "number" then return function() end end
      whole = add(whole, wholes[n])
    end
    return function(n) return quotient(parts[n], whole, rule.scale or 100) end
  elseif rule.change then
    local values, bases = rows:column(rule.change), rows:column(rule.of)
    return function(n) return derive.change(values[n], bases[n], rule.relative) end
  end
  local histograms = rows:column(assert(rule.mean or rule.of))
  if rule.mean then return function(n) return scaled(histograms[n] and histograms[n]:mean(), rule.scale) end end
  return function(n) return scaled(histograms[n] and histograms[n]:percentile(rule.percentile), rule.scale) end
end

---Fills in each column that has a formula.
---@param list perf.Column[]
---@param rows perf.Rows
function derive.columns(list, rows)
  for _, column in ipairs(list) do
    if type(column.merge) == "table" then
      local values, value_at = rows:column(column.key), formula(columns.rule(column), rows)
      for n = 1, rows.count do
        local value = value_at(n)
        values[n] = value == value and value or nil -- NaN is no measurement
      end
    end
  end
end

return derive
