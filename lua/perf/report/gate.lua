-- --fail-if: a Lua expression over a report's tables. A misspelt name is an error, never a pass.
local failure = require "perf.runtime.failure"
local tables = require "perf.report.table"

-- A metatable under which only these names can be read, though their values may be nil.
local function strict(what, names)
  return {
    __index = function(_, name)
      for _, known in ipairs(names) do
        if name == known then return nil end
      end
      error(("%s has no '%s'; it has %s"):format(what, name, table.concat(names, ", ")), 0)
    end,
  }
end

-- The known values of a column, or of a function of each row.
local function values_of(rows, column)
  local values = {}
  for _, row in ipairs(rows) do
    if type(column) == "function" then values[#values + 1] = column(row) else values[#values + 1] = row[column] end
  end
  return values
end

local function reducer(name, combine, empty)
  return function(rows, column)
    local values = values_of(rows, column)
    if rows[1] and values[1] == nil then error(("%s: the value is unknown in every row"):format(name), 0) end
    local result = empty
    for _, value in ipairs(values) do result = combine(result, value) end
    return result
  end
end

local helpers = {
  sum = reducer("sum", function(a, b) return a + b end, 0),
  max = reducer("max", math.max, -math.huge),
  min = reducer("min", math.min, math.huge),
  math = math,
  string = string,
  ipairs = ipairs,
}

function helpers.where(rows, column, value)
  local found = {}
  for _, row in ipairs(rows) do
    if type(column) == "function" and column(row) or type(column) ~= "function" and row[column] == value then
      found[#found + 1] = row
    end
  end
  return found
end

local function strict_rows(block)
  local rows, keys = {}, {}
  for i, column in ipairs(block.columns) do keys[i] = column.key end
  local meta = strict(("a row of '%s'"):format(block.key), keys)
  for i, row in ipairs(tables.ordered(block)) do
    rows[i] = setmetatable({}, meta)
    for key, value in pairs(row) do rows[i][key] = value end
  end
  return rows
end

local function environment(report)
  local values, names = { warnings = report.warnings }, {}
  for _, block in ipairs(report.blocks) do
    if block.type == "table" then
      values[block.key], names[#names + 1] = strict_rows(block), block.key
    end
  end
  names[#names + 1] = "warnings"
  setmetatable(values, strict("the report", names))
  return setmetatable({ report = values }, {
    __index = function(_, name) return rawget(values, name) or helpers[name] or values[name] end,
  })
end

---Whether the gate fails, which is when the expression is true. Raises if it cannot be worked out.
---@param expression string
---@param report perf.Report
---@return boolean
return function(expression, report)
  local chunk, problem = load("return " .. expression, "=", "t", environment(report))
  local ran, result = false, problem
  if chunk then ran, result = pcall(chunk) end
  if not ran then failure.usage("--fail-if: " .. tostring(result):gsub("^:%d+: ", "")) end
  if type(result) ~= "boolean" then failure.usage(("--fail-if: the value is %s, not true or false"):format(result)) end
  return result == true
end
