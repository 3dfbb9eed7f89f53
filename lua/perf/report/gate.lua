-- --fail-if: a Lua expression over a report's tables. A misspelt name is an error, never a pass.
local failure = require "perf.runtime.failure"
local headlines = require "perf.report.headlines"
local lists = require "perf.runtime.lists"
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

local function reducer(name, combine, empty, needs_every_row)
  return function(rows, column)
    local values = values_of(rows, column)
    if rows[1] and values[1] == nil then error(("%s: the value is unknown in every row"):format(name), 0) end
    if needs_every_row and type(column) ~= "function" and #values < #rows then
      error(("%s: %s is unknown in %d of %d rows"):format(name, column, #rows - #values, #rows), 0)
    end
    local result = empty
    for _, value in ipairs(values) do
      result = combine(result, value)
      if value ~= value or result ~= result then error(("%s: a value is not a number"):format(name), 0) end
    end
    return result
  end
end

local helpers = {
  sum = reducer("sum", function(a, b) return a + b end, 0, true),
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

-- Each row is made as it is read, since there may be half a million.
---@param block perf.Table
local function strict_rows(block)
  local rows, keys = tables.ordered(block), {}
  for i, column in ipairs(block.columns) do keys[i] = column.key end
  local row_metatable = strict(("a row of '%s'"):format(block.key), keys)
  return setmetatable({}, {
    __len = function() return #rows end,
    __index = function(_, n)
      local row = math.type(n) == "integer" and rows[n] or nil
      return row and setmetatable(row, row_metatable)
    end,
  })
end

---The headlines as one row, whose names are those of a table's columns.
---@param report perf.Report
local function headline_row(report)
  local row, keys = {}, {}
  local function add(key, value) row[key], keys[#keys + 1] = value, key end
  for _, figure in ipairs(headlines.of(report)) do
    add(figure.key, figure.value)
    if report.base then
      add("base_" .. figure.key, figure.base)
      add("change_" .. figure.key, figure.change)
    end
  end
  return setmetatable(row, strict("headline", keys))
end

local function environment(report)
  local values, names = { warnings = report.warnings }, {}
  for _, block in ipairs(report.blocks) do
    if block.type == "table" then names[#names + 1] = block.key end
  end
  lists.append(names, { "headline", "warnings" })
  local unknown = strict("the report", names).__index
  setmetatable(values, {
    __index = function(_, name)
      if report.tables[name] then return strict_rows(report.tables[name]) end
      return name == "headline" and headline_row(report) or unknown(values, name)
    end,
  })
  return setmetatable({ report = values }, {
    __index = function(_, name) return not report.tables[name] and helpers[name] or values[name] end,
  })
end

---A gate fails when its expression is true, or when nothing was measured. Raises if it cannot be worked out.
---@param expression string
---@param report perf.Report
---@return string? message if it fails
return function(expression, report)
  if report.why_unmeasured then return ("failed: %s: %s"):format(expression, report.why_unmeasured) end
  local chunk, problem = load("return " .. expression, "=", "t", environment(report))
  local ran, result = false, problem
  if chunk then ran, result = pcall(chunk) end
  if not ran then failure.usage("--fail-if: " .. tostring(result):gsub("^:%d+: ", "")) end
  if type(result) ~= "boolean" then failure.usage(("--fail-if: the value is %s, not true or false"):format(result)) end
  return result and "failed: " .. expression or nil
end
