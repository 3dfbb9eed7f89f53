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

---@param count? integer How many rows there are
---@param cells? table<string, any[]> Their values, if they are known
---@return perf.Rows
function rows.new(count, cells)
  return setmetatable({ count = count or 0, cells = cells or {} }, metatable)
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

---@param order integer[] The number of each row, in its new place
function Rows:rearrange(order)
  local spare = core.rows.array(self.count)
  for key, values in pairs(self.cells) do
    for n = 1, self.count do spare[n] = values[order[n]] end
    self.cells[key], spare = spare, values
  end
end

---@param count integer
function Rows:truncate(count)
  for key, values in pairs(self.cells) do self.cells[key] = table.move(values, 1, count, 1, {}) end
  self.count = count
end

return rows
