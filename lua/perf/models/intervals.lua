-- Cuts an aggregate's rows into intervals, for scripts like top. A live view has the latest, and a file has all.
local perf = require "perf"
local lists = require "perf.runtime.lists"

local intervals = {}

intervals.option = {
  "--interval", argument = "SECONDS", type = "number", default = 3, minimum = 0.001, help = "count for this long",
}
intervals.column = { "start_s", merge = "key", format = "%g" }

---@class perf.Intervals
---@field aggregate perf.Aggregate
---@field package sort string
---@field package seconds number
---@field package live boolean
---@field package number integer of the open interval, from 0
---@field package closed table[]?
local Intervals = {}
Intervals.__index = Intervals

---@package
function Intervals:open_rows()
  local rows, places = self.aggregate:rows(), {}
  for i, row in ipairs(rows) do row.start_s, places[row] = self.number * self.seconds, i end
  table.sort(rows, function(a, b)
    local left, right = a[self.sort] or 0, b[self.sort] or 0
    return left > right or left == right and places[a] < places[b]
  end)
  return rows
end

---@package
function Intervals:advance(number)
  self.closed = lists.append(not self.live and self.closed or {}, self:open_rows())
  self.number = number
  self.aggregate:clear()
end

---The aggregate's rows with `start_s` added, in order of time and then greatest first.
---@return table[]
function Intervals:rows()
  if self.live then return self.closed or self:open_rows() end
  return lists.append(lists.copy(self.closed or {}), self:open_rows())
end

---@param seconds number
---@param sort string the column that orders the rows of an interval
---@param attach fun(): perf.Aggregate called here, so that its handlers run after an interval has closed
---@return perf.Intervals
function intervals.attach(seconds, sort, attach)
  local length = math.floor(seconds * 1e9 + 0.5)
  local self = setmetatable({ seconds = seconds + 0.0, sort = sort, number = 0, live = perf.context().live }, Intervals)
  if self.live then
    perf.every(seconds, function() self:advance(self.number + 1) end)
    perf.on("end", function() self.closed = self.aggregate:rows()[1] and self:open_rows() or self.closed end)
  else
    local origin
    perf.on("sample", function(e)
      local time = e.time or 0
      origin = origin or time
      local number = (time - origin) // length
      if number > self.number then self:advance(number) end
    end)
  end
  self.aggregate = attach()
  return self
end

return intervals
