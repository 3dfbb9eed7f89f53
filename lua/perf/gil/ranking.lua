-- The longest of the holds that it has been shown.

---@class perf.gil.Ranking
---@field holds perf.gil.Hold[] longest first
---@field shortest integer a hold must be longer than this to get in
---@field private size integer
---@field private key "duration"|"contended"
local Ranking = {}
Ranking.__index = Ranking

---@param hold perf.gil.Hold
function Ranking:add(hold)
  local holds, position = self.holds, #self.holds + 1
  local key = self.key
  if hold[key] <= self.shortest then return end
  while position > 1 and holds[position - 1][key] < hold[key] do position = position - 1 end
  table.insert(holds, position, hold)
  holds[self.size + 1] = nil
  if holds[self.size] then self.shortest = holds[self.size][key] end
end

---@param size integer how many to keep
---@param key "duration"|"contended" which length counts
---@return perf.gil.Ranking
return function(size, key)
  return setmetatable({ holds = {}, shortest = -1, size = size, key = key }, Ranking)
end
