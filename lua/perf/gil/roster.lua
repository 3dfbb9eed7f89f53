-- Who exists: the threads, processes and GILs of a recording, from their first GIL event to their exit.
-- Beyond a limit, the least busy of those that have exited are folded together, so that memory stays flat.
local core = require "perf.core"
local perf = require "perf"
local lists = require "perf.runtime.lists"

---@alias perf.gil.State "unknown"|"outside"|"waiting"|"holding"|"handover"|"displaced"

---@class perf.gil.Thread
---@field pid integer?
---@field tid integer? nil for the sum of the threads that were folded together
---@field comm string
---@field name string? Python's name for it
---@field serial integer the order in which threads were met
---@field process perf.gil.Process
---@field gil perf.gil.Gil the one that it last asked for, once it has
---@field state perf.gil.State "displaced": another thread took the GIL while this one seemed to hold it
---@field since integer when that state began
---@field born integer
---@field life integer? set when it ends
---@field holds integer
---@field hold integer without `bounded`
---@field bounded integer the time in holds that are only upper bounds
---@field inferred integer the number of holds whose start is inferred
---@field wait integer
---@field handover integer
---@field longest_hold integer
---@field longest_wait integer
---@field longest_handover integer
---@field waits perf.Histogram? a histogram of the waits in which another thread held the GIL
---@field ranked perf.gil.Hold? its latest entry among the longest holds
---@field blocked_by table<perf.gil.Thread, integer> its waiting, by the holders that caused most of it
---@field blocked_others integer the waiting that it caused and that no `blocked_by` has
---@field convoy_waits perf.Histogram? those in which it sat out the switch interval for a brief hold
---@field wants_since integer while it waits: `since`, or when it was made to yield
---@field active_until integer the end of its latest sums
---@field [string] any what the ledger and the decoders keep between events

---@class perf.gil.Gil
---@field process perf.gil.Process
---@field address integer? nil if the probes do not give it
---@field number integer 1 for the first of its process
---@field holder perf.gil.Thread|false
---@field waiting integer how many threads wait
---@field waiters perf.gil.Thread[] valid up to `waiting`
---@field streak perf.gil.Thread|false see perf.gil.queue
---@field owed integer
---@field first integer
---@field released integer the time of the last release
---@field holds integer
---@field hold integer
---@field bounded integer
---@field inferred integer
---@field wait integer
---@field longest_wait integer
---@field contended integer the time for which it was held while a thread waited
---@field stalls integer
---@field stalled_until integer the end of the latest
---@field seen perf.gil.Evidence|false what has been seen of the hold that is open
---@field seen_blocking perf.gil.Evidence|false the same, while another thread waited
---@field interval integer|false the switch interval, if the recording has it
---@field is_announced boolean? perfscript's reader watched it, from `first` until `ended`
---@field is_sampled boolean?
---@field has_gaps boolean? the reader missed some of its time
---@field ended integer?

---@class perf.gil.Process
---@field pid integer
---@field comm string
---@field born integer
---@field ended integer?
---@field gils perf.gil.Gil[]
---@field hits integer of the probes, apart from those that the model reckons by the hold
---@field free_threaded boolean?
---@field version string? of Python
---@field is_announced boolean? perfscript's reader found Python in it
---@field [string] any what the decoders keep between events

---@class perf.gil.Roster
---@field threads table<integer, perf.gil.Thread> those alive, by tid
---@field processes table<integer, perf.gil.Process> those alive, by pid
---@field past_threads perf.gil.Thread[]
---@field past_processes perf.gil.Process[]
---@field others perf.gil.Thread? the sum of the threads that were folded together
---@field other_gils perf.gil.Gil? the same of the GILs
---@field start integer? the time of the first GIL event
---@field private keep integer
---@field private listener perf.gil.Listener
---@field private met integer how many threads there have been
---@field private has_births boolean whether the kernel tells of every thread that starts
---@field private births table<integer, integer>
---@field private free_threaded table<integer, boolean>
---@field private musl table<integer, boolean>
local Roster = {}
Roster.__index = Roster

-- A few looks at a GIL say nothing.
local SHORTEST_SAMPLED = 20000000

local SUMS = { "life", "holds", "hold", "bounded", "inferred", "wait", "handover", "blocked_others" }
local MAXIMA = { "longest_hold", "longest_wait", "longest_handover" }

local function new_thread(process, tid, comm, born, serial)
  return core.tables.roomy {
    process = process, pid = process.pid, tid = tid, comm = comm, born = born, state = "unknown", since = born,
    holds = 0, hold = 0, bounded = 0, inferred = 0, wait = 0, handover = 0,
    longest_hold = 0, longest_wait = 0, longest_handover = 0, blocked_by = {},
    contended = false, paired = false, unpaired = false, switched_outside = 0,
    serial = serial, holder_count = 0, blocked_others = 0, active_until = 0, slot = 0, wants_since = born,
    asked_to_yield = false, long_wait = false,
  }
end

local function new_gil(process, address, number, first)
  return core.tables.roomy {
    process = process, address = address ~= 0 and address or nil, number = number, first = first, released = first,
    holder = false, waiters = {}, waiting = 0, streak = false, owed = 0, seen = false, seen_blocking = false,
    holds = 0, hold = 0, bounded = 0, inferred = 0, wait = 0, longest_wait = 0, contended = 0,
    stalls = 0, stalled_until = 0, interval = false,
  }
end

---Adds the thread of the event that is being handled.
---@return perf.gil.Thread
function Roster:enter()
  local e = assert(perf.event())
  local pid, tid = e.pid, e.tid
  self.start, self.met = self.start or e.time, self.met + 1
  local unseen_birth = self.has_births and self.start or e.time
  local process = self.processes[pid] or {
    pid = pid, comm = (perf.context().session:thread(pid) or e).comm, born = self.births[pid] or unseen_birth,
    free_threaded = self.free_threaded[pid], gils = {}, gil_count = 0, by_address = {}, paired = {}, alive = 0,
    hits = 0,
  }
  process.alive = process.alive + 1
  self.processes[pid] = process
  self.threads[tid] = new_thread(process, tid, e.comm, self.births[tid] or unseen_birth, self.met)
  return self.threads[tid]
end

---The GIL of a process at this address, which is 0 if the probes do not tell.
---@param process perf.gil.Process
---@param address integer
---@param time integer
---@return perf.gil.Gil
function Roster:gil(process, address, time)
  local gil = process.by_address[address]
  if gil then return gil end
  local number = process.gil_count + 1
  process.gil_count = number
  process.has_subinterpreters = process.has_subinterpreters or next(process.by_address) ~= nil
  local first = number == 1 and math.min(time, math.max(process.born, self.start)) or time
  gil = new_gil(process, address, number, first)
  process.by_address[address], process.gils[#process.gils + 1] = gil, gil
  return gil
end

---From now on, a thread that was not seen to start is taken to start with its first event.
function Roster:expect_no_births()
  self.has_births = false
end

---Tells the listener of the end of each thread and process that is still there, in a fixed order.
---@param time integer
function Roster:end_all(time)
  local listener, threads, processes = self.listener, {}, {}
  for _, thread in pairs(self.threads) do threads[#threads + 1] = thread end
  for _, process in pairs(self.processes) do processes[#processes + 1] = process end
  table.sort(threads, function(a, b) return a.serial < b.serial end)
  table.sort(processes, function(a, b) return a.pid < b.pid end)
  for _, thread in ipairs(listener.thread_end and threads or {}) do listener.thread_end(thread, time) end
  for _, process in ipairs(listener.process_end and processes or {}) do listener.process_end(process, time) end
end

---@param tid integer
---@param time integer
function Roster:note_birth(tid, time)
  self.births[tid] = time
end

---@param pid integer
function Roster:note_free_threaded(pid)
  self.free_threaded[pid] = true
  if self.processes[pid] then self.processes[pid].free_threaded = true end
end

---@param pid integer
function Roster:note_musl(pid)
  self.musl[pid] = true
end

---@param pid integer
---@return boolean
function Roster:uses_musl(pid)
  return self.musl[pid] == true
end

local function used_a_gil(thread)
  return thread.holds > 0 or thread.wait > 0 or thread.state == "holding" or thread.state == "waiting"
end

---Every thread that has used a GIL.
---@return perf.gil.Thread[]
function Roster:all_threads()
  local all = lists.copy(self.past_threads)
  for _, thread in pairs(self.threads) do
    if used_a_gil(thread) then all[#all + 1] = thread end
  end
  table.sort(all, function(a, b)
    if a.tid ~= b.tid then return a.tid < b.tid end
    return a.born < b.born
  end)
  all[#all + 1] = self.others
  return all
end

local function is_known(gil)
  if gil.is_sampled and gil.ended and gil.ended - gil.first < SHORTEST_SAMPLED then return false end
  return gil.is_announced or gil.holds > 0 or gil.wait > 0 or gil.holder or gil.waiting > 0
end

---The processes in which Python was found, but no GIL.
---@return perf.gil.Process[]
function Roster:unheard_processes()
  local all = {}
  for _, processes in ipairs { self.past_processes, self.processes } do
    for _, process in pairs(processes) do
      local is_heard = false
      for _, gil in ipairs(process.gils) do is_heard = is_heard or is_known(gil) end
      if process.is_announced and not is_heard then all[#all + 1] = process end
    end
  end
  table.sort(all, function(a, b) return a.pid < b.pid end)
  return all
end

---Every GIL that has been used or watched.
---@return perf.gil.Gil[]
function Roster:all_gils()
  local all = {}
  for _, processes in ipairs { self.past_processes, self.processes } do
    for _, process in pairs(processes) do
      for _, gil in ipairs(process.gils) do
        if is_known(gil) then all[#all + 1] = gil end
      end
    end
  end
  table.sort(all, function(a, b)
    if a.process.pid ~= b.process.pid then return a.process.pid < b.process.pid end
    return a.first < b.first
  end)
  all[#all + 1] = self.other_gils
  return all
end

-- Cuts a list down to its `keep` heaviest items, and returns the rest.
local function cut(list, keep, weight)
  table.sort(list, function(a, b) return weight(a) > weight(b) end)
  local rest = lists.copy(list, keep + 1)
  for i = #list, keep + 1, -1 do list[i] = nil end
  return rest
end

local function absorb(sum, thread)
  for _, key in ipairs(SUMS) do sum[key] = (sum[key] or 0) + thread[key] end
  for _, key in ipairs(MAXIMA) do sum[key] = math.max(sum[key], thread[key]) end
  if thread.waits then
    sum.waits = sum.waits or perf.histogram()
    sum.waits:merge(thread.waits)
  end
  for holder, time in pairs(thread.blocked_by) do sum.blocked_by[holder] = (sum.blocked_by[holder] or 0) + time end
  thread.folded, thread.blocked_by = true, {}
end

local function blame_others(thread, others)
  local blocked_by = {}
  for holder, time in pairs(thread.blocked_by) do
    local key = holder.folded and others or holder
    blocked_by[key] = (blocked_by[key] or 0) + time
  end
  thread.blocked_by = blocked_by
end

---@private
function Roster:fold_threads()
  self.others = self.others or new_thread({}, nil, "(other exited threads)", 0, 0)
  for _, thread in ipairs(cut(self.past_threads, self.keep, function(t) return t.hold + t.wait end)) do
    absorb(self.others, thread)
  end
  for _, thread in ipairs(self:all_threads()) do blame_others(thread, self.others) end
end

-- Stalls and contention matter more than any amount of undisturbed work.
local STALL_WEIGHT, CONTENDED_WEIGHT = 1e15, 1000

local function gil_weight(gil)
  if not gil.ended then return math.huge end
  return gil.stalls * STALL_WEIGHT + gil.contended * CONTENDED_WEIGHT + gil.hold + gil.wait
end

local function process_weight(process)
  local weight = 0
  for _, gil in ipairs(process.gils) do
    gil.ended = gil.ended or process.ended
    weight = weight + gil_weight(gil)
  end
  return weight
end

local GIL_SUMS = { "holds", "hold", "bounded", "inferred", "wait", "contended", "stalls" }

---@private
function Roster:fold_gil(gil)
  local sum = self.other_gils or new_gil({ comm = "(other ended GILs)", gils = {}, hits = 0 }, 0, 1, 0)
  self.other_gils, sum.is_announced = sum, true
  for _, key in ipairs(GIL_SUMS) do sum[key] = sum[key] + gil[key] end
  sum.ended = (sum.ended or 0) + gil.ended - gil.first -- so that it spans the time of them all
  sum.longest_wait = math.max(sum.longest_wait, gil.longest_wait)
  sum.is_sampled, sum.has_gaps = sum.is_sampled or gil.is_sampled, sum.has_gaps or gil.has_gaps
end

---Ends a GIL, which has no interval open, while its process may go on.
---@param gil perf.gil.Gil
---@param time integer
function Roster:end_gil(gil, time)
  local process, running = gil.process, 0
  gil.ended, process.by_address[gil.address] = time, nil
  for _ in pairs(process.by_address) do running = running + 1 end
  if #process.gils - running <= 2 * self.keep then return end
  for _, least in ipairs(cut(process.gils, self.keep + running, gil_weight)) do self:fold_gil(least) end
end

---@private
function Roster:end_process(process, time)
  self.processes[process.pid], process.ended, process.backlog = nil, time, nil
  if self.listener.process_end then self.listener.process_end(process, time) end
  if not (process.gils[1] or process.is_announced) then return end
  table.insert(self.past_processes, process)
  if #self.past_processes > 2 * self.keep then
    for _, least in ipairs(cut(self.past_processes, self.keep, process_weight)) do
      for _, gil in ipairs(least.gils) do self:fold_gil(gil) end
    end
  end
end

---Ends a thread, which has no interval open, and its process if that was the last of it.
---@param pid integer
---@param tid integer
---@param time integer
function Roster:leave(pid, tid, time)
  local thread = self.threads[tid]
  local process = thread and thread.process or self.processes[pid]
  self.threads[tid], self.births[tid], self.free_threaded[tid], self.musl[tid] = nil, nil, nil, nil
  if thread then
    thread.life, process.alive = math.max(time, thread.since, thread.active_until) - thread.born, process.alive - 1
    if self.listener.thread_end then self.listener.thread_end(thread, time) end
    if used_a_gil(thread) then table.insert(self.past_threads, thread) end
    if #self.past_threads > 2 * self.keep then self:fold_threads() end
  end
  if not process then return end
  process.leaderless = process.leaderless or tid == process.pid
  if process.leaderless and process.alive == 0 then self:end_process(process, time) end
end

---@param keep integer how many exited threads, and processes, to keep at least
---@param listener perf.gil.Listener
---@return perf.gil.Roster
return function(keep, listener)
  return setmetatable({
    threads = {}, processes = {}, past_threads = {}, past_processes = {}, births = {}, free_threaded = {}, musl = {},
    keep = keep, listener = listener, met = 0, has_births = true,
  }, Roster)
end
