-- A table's rows, stored by column: a Lua table for each row would take three times the memory.
local core = require "perf.core"

---`#rows`, `rows[n]` and `ipairs(rows)` work as on an array, but each row that they give is a fresh copy.
---@class perf.Rows
---@field count integer
---@field cells table<string, any[]> By column, its values in the order of the rows. Unknown ones are holes.
---@field [integer] table
local Rows = {}

local metatable = {
  __len = function(self) return self.count end,
  __index = function(self, n)
    if math.type(n) ~= "integer" then return Rows[n] end
    return n >= 1 and n <= self.count and Rows.read(self, n, {}) or nil
  end,
}

local rows = {}

---@param count? integer How many rows there are, all unknown so far
---@return perf.Rows
function rows.new(count)
  return setmetatable({ count = count or 0, cells = {} }, metatable)
end

---@param value any
---@return boolean
function rows.is(value)
  return getmetatable(value) == metatable
end

---The values of a column, which is added if it is new.
---@param key string
---@return any[]
function Rows:column(key)
  self.cells[key] = self.cells[key] or core.rows.array(self.count)
  return self.cells[key]
end

---Fills a table with a row. A loop that passes the same table each time makes no garbage.
---@param n integer
---@param row table
---@return table row
function Rows:read(n, row)
  for key, values in pairs(self.cells) do row[key] = values[n] end
  return row
end

---@return table[]
function Rows:list()
  local list = core.rows.array(self.count)
  for n = 1, self.count do list[n] = self:read(n, {}) end
  return list
end

---Keeps just these rows, in this order.
---@param numbers integer[]
function Rows:select(numbers)
  self.count = #numbers
  for key, values in pairs(self.cells) do
    local selected = core.rows.array(self.count)
    for n = 1, self.count do selected[n] = values[numbers[n]] end
    self.cells[key] = selected
  end
end

return rows
