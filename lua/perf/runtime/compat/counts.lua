-- Gathers the counts of `perf stat record` until their round ends, and hands them out as perf does.
local core = require "perf.core"

---@class perf.Count
---@field cpu integer
---@field thread integer
---@field value integer
---@field enabled integer
---@field running integer

local AMOUNTS = { "value", "enabled", "running" }

---@class perf.Counts
---@field is_global boolean whether the recording was to add up all CPUs and threads
---@field gathered table<perf.EventType, perf.Count[]>
---@field totals table<string, table<string, integer>> as of the round before
local Counts = {}
Counts.__index = Counts

---@param e perf.Event a `stat` record
---@param f table its fields
function Counts:add(e, f)
  if not e.type then return end
  local count = { cpu = f.cpu or -1, thread = f.thread or -1 }
  for _, key in ipairs(AMOUNTS) do count[key] = f[key] end
  self.gathered[e.type] = self.gathered[e.type] or {}
  table.insert(self.gathered[e.type], count)
end

---Turns running totals into what was counted in this round.
function Counts:subtract_earlier(event, count)
  local place = ("%d %d %d"):format(event.index, count.cpu, count.thread)
  local totals = self.totals[place] or {}
  for _, key in ipairs(AMOUNTS) do count[key], totals[key] = count[key] - (totals[key] or 0), count[key] end
  self.totals[place] = totals
  return count
end

---The round's counts of an event, by thread and then by CPU: running totals in a global recording, else the round's.
---@param event perf.EventType
---@return perf.Count[]
function Counts:take(event)
  local counts = self.gathered[event] or {}
  self.gathered[event] = nil
  table.sort(counts, function(a, b)
    if a.thread ~= b.thread then return a.thread < b.thread end
    return a.cpu < b.cpu
  end)
  for _, count in ipairs(self.is_global and {} or counts) do self:subtract_earlier(event, count) end
  return counts
end

---The same, but a global recording gives one count: the round's sum.
---@param event perf.EventType
---@return perf.Count[]
function Counts:take_aggregated(event)
  local counts = self:take(event)
  if not (self.is_global and counts[1]) then return counts end
  local sum = { cpu = -1, thread = -1 }
  for _, count in ipairs(counts) do
    for _, key in ipairs(AMOUNTS) do sum[key] = (sum[key] or 0) + count[key] end
  end
  return { self:subtract_earlier(event, sum) }
end

---@param session perf.Session
---@return perf.Counts
return function(session)
  return setmetatable({ is_global = core.compat.stat_is_global(session), gathered = {}, totals = {} }, Counts)
end
