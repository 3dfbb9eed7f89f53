-- The few slowest of very many calls.

---@class perf.Slowest
---@field rows table[] slowest first, each with its `ns`
---@field package count integer
local Slowest = {}
Slowest.__index = Slowest

---Gives an empty row to fill in if the call is among the slowest so far, which is rare.
---@param ns integer
---@return table?
function Slowest:offer(ns)
  local rows = self.rows
  local place = #rows + 1
  while place > 1 and rows[place - 1].ns < ns do place = place - 1 end
  if place > self.count then return nil end
  table.insert(rows, place, { ns = ns })
  rows[self.count + 1] = nil
  return rows[place]
end

---@param count integer how many to keep
---@return perf.Slowest
return function(count)
  return setmetatable({ count = count, rows = {} }, Slowest)
end
