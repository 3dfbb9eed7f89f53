-- The few slowest of very many calls.

---@class perf.Slowest
---@field rows table[] slowest first, each with its `ns`
---@field shortest integer a call must be longer than this to get in
---@field package count integer
local Slowest = {}
Slowest.__index = Slowest

---Gives an empty row to fill in if the call is among the slowest so far, which is rare.
---@param ns integer
---@return table?
function Slowest:offer(ns)
  if ns <= self.shortest then return nil end
  local rows, row = self.rows, { ns = ns }
  local place = #rows + 1
  while place > 1 and rows[place - 1].ns < ns do place = place - 1 end
  table.insert(rows, place, row)
  rows[self.count + 1] = nil
  if rows[self.count] then self.shortest = rows[self.count].ns end
  return row
end

---@param count integer how many to keep
---@return perf.Slowest
return function(count)
  return setmetatable({ count = count, rows = {}, shortest = math.mininteger }, Slowest)
end
