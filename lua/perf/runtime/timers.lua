-- Wall-clock timers. The engine has one alarm, which rings on a thread of its own between events.
local core = require "perf.core"

---@class perf.Timer
---@field package period number
---@field package due number
---@field package action function
local Timer = {}
Timer.__index = Timer

---@type perf.Timer[]
local pending = {}

local function set_alarm(ring)
  local earliest = math.huge
  for _, timer in ipairs(pending) do earliest = math.min(earliest, timer.due) end
  core.timers.set_alarm(earliest, ring)
end

local function ring()
  for _, timer in ipairs { table.unpack(pending) } do
    local began = core.timers.now()
    if timer.due <= began then
      timer.action()
      -- Missed beats are dropped, and a slow timer leaves the events half of the time.
      timer.due = math.max(timer.due + timer.period, began + 2 * (core.timers.now() - began))
    end
  end
  set_alarm(ring)
end

function Timer:cancel()
  self.due = math.huge
  for i, timer in ipairs(pending) do
    if timer == self then table.remove(pending, i) end
  end
end
Timer.__close = Timer.cancel

local timers = {}

---@param seconds number
---@param action function must not raise
---@return perf.Timer
function timers.every(seconds, action)
  local timer = setmetatable({ period = seconds, due = core.timers.now() + seconds, action = action }, Timer)
  pending[#pending + 1] = timer
  set_alarm(ring)
  return timer
end

return timers
