-- Lets samples of Python stacks stand in for the native samples of the same threads, so that no time counts twice.
-- That holds from a process's first Python sample until its exec or exit.
local perf = require "perf"
local lists = require "perf.runtime.lists"

-- A thread of such a process may be Python's or a library's own. Its native samples wait this long to find out.
local WAIT_NS = 100000000
local MOST_REPEATS = 10000 -- of one sample, whose period may be damaged

---@class perf.PythonThread
---@field waiting table<integer, perf.Event> native samples, from `first` to `last`
---@field first integer
---@field last integer
---@field is_python? boolean
---@field owed number intervals of its Python samples that are not yet delivered

---@class perf.PythonSamples
---@field package processes table<integer, table<integer, perf.PythonThread>> by pid and tid
---@field package deliver fun(e: perf.Event)
---@field package interval number?
local Samples = {}
Samples.__index = Samples

---@param threads table<integer, perf.PythonThread>
---@param tid integer
---@return perf.PythonThread
local function thread_of(threads, tid)
  threads[tid] = threads[tid] or { waiting = {}, first = 1, last = 0, owed = 0.5 }
  return threads[tid]
end

---@param thread perf.PythonThread
---@param before integer? a time; without it, all are delivered
function Samples:release(thread, before)
  while thread.first <= thread.last and not (before and thread.waiting[thread.first].time >= before) do
    self.deliver(thread.waiting[thread.first])
    thread.waiting[thread.first], thread.first = nil, thread.first + 1
  end
end

---@param e perf.Event
function Samples:add_native(e)
  local threads = self.processes[e.pid]
  if not threads then return self.deliver(e) end
  local thread = thread_of(threads, e.tid)
  if thread.is_python then return end
  thread.last = thread.last + 1
  thread.waiting[thread.last] = e
  self:release(thread, e.time and e.time - WAIT_NS)
end

---@param e perf.Event
function Samples:add_python(e)
  local pid = e.pid or -1
  self.processes[pid] = self.processes[pid] or {}
  local thread = thread_of(self.processes[pid], e.tid or -1)
  if not thread.is_python then thread.is_python, thread.waiting, thread.last = true, {}, 0 end
  if not self.interval then return self.deliver(e) end
  thread.owed = thread.owed + e.period / self.interval
  for _ = 1, math.min(thread.owed // 1, MOST_REPEATS) do self.deliver(e) end
  thread.owed = thread.owed % 1
end

---@param pid integer
---@param tid integer? without it, the whole process
function Samples:forget(pid, tid)
  local threads = self.processes[pid]
  if not threads then return end
  for _, each in ipairs(tid and { tid } or lists.sorted_keys(threads)) do
    self:release(thread_of(threads, each))
    threads[each] = nil
  end
  if not tid then self.processes[pid] = nil end
end

---Delivers what is still waiting.
function Samples:finish()
  for _, pid in ipairs(lists.sorted_keys(self.processes)) do self:forget(pid) end
end

---Follows the samples of a recording that has begun.
---@param python perf.EventType
---@param native perf.EventType[] the clock that it stands in for, if any
---@param interval number? deliver a Python sample once for each of these nanoseconds, and not just once
---@param deliver fun(e: perf.Event)
---@return perf.PythonSamples
return function(python, native, interval, deliver)
  local self = setmetatable({ processes = {}, deliver = deliver, interval = interval }, Samples)
  perf.on(python, function(e) self:add_python(e) end)
  for _, type in ipairs(native) do perf.on(type, function(e) self:add_native(e) end) end
  perf.on("comm", function(_, f)
    if f.exec then self:forget(f.pid) end
  end)
  perf.on("exit", function(_, f) self:forget(f.pid, f.tid ~= f.pid and f.tid or nil) end)
  perf.on("fork", function(_, f) self:forget(f.pid, f.tid ~= f.pid and f.tid or nil) end) -- an exit may be lost
  return self
end
