-- A thread of the scheduler model.
local core = require "perf.core"

---@class perf.sched.Thread
---@field pid integer
---@field tid integer
---@field comm string its latest name
---@field names table<string, true> all that it has had
---@field state? perf.sched.State
---@field since integer when `state` began
---@field cpu? integer where it runs, or last ran
---@field woken boolean it is runnable because it was woken or created, not preempted
---@field waker perf.sched.Thread|string|false a string is "interrupt", or a task that is not recorded
---@field stack? any the call path on which it last left a CPU
---@field running integer nanoseconds in the finished stretches of each state
---@field runnable integer
---@field sleeping integer
---@field blocked integer
---@field unknown integer
---@field runs integer
---@field missed_wakeups integer how often it came back from sleep with no wake-up recorded
---@field doubtful integer the nanoseconds of those sleeps
---@field doubtful_blocked integer the part of that in which it was blocked
---@field exit_time? integer
---@field lengths? table<perf.sched.Length, perf.Histogram>
---@field longest_at? table<perf.sched.Length, integer>
---@field [string] any what a script keeps of its own

local threads = {}

local function all_pairs(thread)
  local copy = {}
  for _, key in ipairs(core.sched.thread_keys) do copy[key] = thread[key] end
  for key, value in next, thread do copy[key] = value end
  return next, copy
end

---@param index function reads the keys that the engine keeps
---@param is_measured? boolean
---@return perf.sched.Thread
function threads.new(index, is_measured)
  local thread = setmetatable({ names = {} }, { __index = index, __pairs = all_pairs }) ---@type any
  thread.comm = ":" .. thread.tid
  if is_measured then thread.lengths, thread.longest_at = {}, {} end
  return thread
end

---Adds a stretch to a histogram, to which the engine will add the unremarkable ones itself.
---@param thread perf.sched.Thread
---@param kind perf.sched.Length
---@param start integer
---@param stop integer
---@return perf.Histogram
function threads.measure(thread, kind, start, stop)
  local lengths = thread.lengths[kind] or core.histograms.new()
  if stop - start > (lengths:max() or -1) then thread.longest_at[kind] = start end
  lengths:add(stop - start)
  thread.lengths[kind] = lengths
  return lengths
end

return threads
