-- The threads that wait for one GIL, and which holder each of them has to thank for it.
--
-- A thread often takes and releases the GIL thousands of times while the same others wait. During such a streak its
-- holds only add to the GIL's `owed`, which is shared out when another thread does anything.
local lists = require "perf.runtime.lists"

local queue = {}

-- Time and memory must not grow with the square of the threads. So a waiter remembers only its worst holders, and
-- a short hold in front of a crowd is charged to the crowd as a whole.
local KEPT_HOLDERS, CROWD, SHORT_HOLD = 16, 32, 10000000

local function forget_least_holders(waiter)
  local blocked_by, holders = waiter.blocked_by, {}
  for holder in pairs(blocked_by) do holders[#holders + 1] = holder end
  table.sort(holders, function(a, b)
    if blocked_by[a] ~= blocked_by[b] then return blocked_by[a] > blocked_by[b] end
    return a.serial < b.serial
  end)
  for i = KEPT_HOLDERS + 1, #holders do
    holders[i].blocked_others, blocked_by[holders[i]] = holders[i].blocked_others + blocked_by[holders[i]], nil
  end
  waiter.holder_count = KEPT_HOLDERS
end

local function charge(waiter, holder, time)
  local before = waiter.blocked_by[holder]
  waiter.blocked_by[holder], waiter.contended = (before or 0) + time, true
  if before then return end
  waiter.holder_count = waiter.holder_count + 1
  if waiter.holder_count > 2 * KEPT_HOLDERS then forget_least_holders(waiter) end
end

---Ends a streak. The queue must not change during one, except by the thread whose streak it is.
---@param gil perf.gil.Gil
function queue.settle(gil)
  local holder, owed, waiters = gil.streak, gil.owed, gil.waiters
  gil.streak, gil.owed = false, 0
  if owed == 0 or not holder then return end
  if gil.waiting > CROWD and owed < SHORT_HOLD then
    holder.blocked_others = holder.blocked_others + owed * (gil.waiting - (holder.state == "waiting" and 1 or 0))
    return
  end
  for i = 1, gil.waiting do
    if waiters[i] ~= holder then charge(waiters[i], holder, owed) end
  end
end

---@param gil perf.gil.Gil
---@param thread perf.gil.Thread
function queue.remove(gil, thread)
  if gil.streak ~= thread then queue.settle(gil) end
  local last = gil.waiters[gil.waiting]
  gil.waiters[thread.slot], last.slot, gil.waiting = last, thread.slot, gil.waiting - 1
end

-- Those who came during the hold are at the end of the queue.
local function blame_for_crowd(gil, holder, start, stop)
  local waiters, slot, blocking, longest = gil.waiters, gil.waiting, 0, 0
  while slot > 0 and waiters[slot].since > start do
    local overlap = math.max(stop - math.max(waiters[slot].wants_since, start), 0)
    slot, blocking, longest = slot - 1, blocking + overlap, math.max(longest, overlap)
    waiters[slot + 1].contended = true
  end
  blocking = blocking + slot * (stop - start)
  holder.blocked_others = holder.blocked_others + blocking
  return blocking, slot > 0 and stop - start or longest
end

local function blame_for_each(gil, holder, start, stop)
  local waiters, blocking, longest = gil.waiters, 0, 0
  for i = 1, gil.waiting do
    local since = waiters[i].wants_since
    local overlap = stop - (since > start and since or start)
    if overlap > 0 then
      charge(waiters[i], holder, overlap)
      blocking = blocking + overlap
      if overlap > longest then longest = overlap end
    end
  end
  return blocking, longest
end

---Charges a hold to those who wanted the GIL during it, and starts a streak.
---@param gil perf.gil.Gil
---@param holder perf.gil.Thread
---@param start integer
---@param stop integer
---@return integer blocking the sum of their waiting
---@return integer contended the longest of it
function queue.blame(gil, holder, start, stop)
  queue.settle(gil)
  gil.streak = holder
  local is_crowd = gil.waiting > CROWD and stop - start < SHORT_HOLD
  return (is_crowd and blame_for_crowd or blame_for_each)(gil, holder, start, stop)
end

---The threads that have wanted the GIL longest.
---@param gil perf.gil.Gil
---@param most integer
---@return perf.gil.Thread[]
function queue.longest_waiting(gil, most)
  local waiters = lists.copy(gil.waiters, 1, gil.waiting)
  table.sort(waiters, function(a, b)
    if a.wants_since ~= b.wants_since then return a.wants_since < b.wants_since end
    return a.serial < b.serial
  end)
  return lists.copy(waiters, 1, most)
end

return queue
