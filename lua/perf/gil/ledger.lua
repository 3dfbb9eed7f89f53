-- The state machine that every source drives: it turns "asks", "acquires" and "releases" into intervals and totals.
-- Any call is allowed in any state. No interval starts before the last one of its thread ended, and no hold before the
-- last hold of its GIL, whatever the order of the times given.
--
-- These functions run for every event, so they are closures, compare where math.max would be a call, and assign one
-- field at a time, which takes fewer instructions.
local perf = require "perf"
local evidence = require "perf.gil.evidence"
local queue = require "perf.gil.queue"
local slowest = require "perf.models.slowest"

---@alias perf.gil.Quality "exact"|"inferred"|"bound"

---@class perf.gil.Listener
---@field hold fun(thread: perf.gil.Thread, start: integer, stop: integer, hold: perf.gil.Hold)?
---@field wait fun(thread: perf.gil.Thread, start: integer, stop: integer, contended: boolean)?
---@field handover fun(thread: perf.gil.Thread, start: integer, stop: integer)?
---@field place fun(thread: perf.gil.Thread, place: perf.gil.Place)? where the thread's latest hold was, or ended
---@field sums fun(thread: perf.gil.Thread, start: integer, stop: integer, sums: table)? of brief holds and waits
---@field sample fun(thread: perf.gil.Thread, kind: "hold"|"wait", place: perf.gil.Place, ns: integer, time: integer)?
---@field holder_sample fun(place: perf.gil.Place, ns: integer, time: integer)? also those during a hold that is timed
---@field thread_end fun(thread: perf.gil.Thread, time: integer)?
---@field process_end fun(process: perf.gil.Process, time: integer)?
---@field lost fun(start: integer, stop: integer)?
---@field finish fun()? after the last interval

---A listener gets the same table for every hold.
---@class perf.gil.Hold
---@field thread perf.gil.Thread
---@field gil perf.gil.Gil
---@field start integer
---@field duration integer
---@field contended integer the part of it in which another thread waited
---@field seen perf.gil.Evidence? what was seen of the holder meanwhile
---@field seen_blocking perf.gil.Evidence? and in that part
---@field evidence perf.gil.Evidence? the one that describes it: for a stall, the second
---@field place perf.gil.Place? where it mostly was, by that; failing that, perf.gil.costs sets where it ended
---@field quality perf.gil.Quality
---@field waiters integer the threads that were waiting when it ended
---@field blocking integer the waiting that it caused, summed over them
---@field is_stall boolean
---@field victims perf.gil.Thread[]? of a stall: those who waited longest
---@field is_open boolean it lasted until the recording ended
---@field off_cpu integer? the part of it that the holder spent off the CPU, by the switch records
---@field preempted integer? the part of that in which it could have run

local LONGEST_KEPT, LATEST_STALLS_KEPT, VICTIMS_KEPT = 100, 20, 5
local DEFAULT_STALL, DEFAULT_INTERVAL = 20000000, 5000000

-- A thread that asks this soon after its hand-over has done nothing else since its release.
local AT_ONCE = 100000

-- In shares of the switch interval: a wait that has sat it out, and a hold that needed the GIL only briefly.
local WHOLE_INTERVAL, BRIEF_HOLD = 0.9, 0.2

local function rank(ranking, ns, hold)
  local row = ranking:offer(ns)
  if row then row.hold = hold end
end

---@param listener perf.gil.Listener
---@return perf.gil.Ledger
return function(listener)
  ---@class perf.gil.Ledger
  ---@field irregular table<string, integer> how often each unusual sequence occurred
  ---@field lost integer
  ---@field longest perf.Slowest each row has a `hold`
  ---@field stalls perf.Slowest the same, by the time that others waited
  ---@field latest_stalls perf.gil.Hold[] the latest last
  ---@field stall integer the length from which a hold that keeps a thread waiting is a stall
  ---@field interval integer the switch interval, where the recording does not have it
  local ledger = {
    irregular = {}, lost = 0, longest = slowest(LONGEST_KEPT), stalls = slowest(LONGEST_KEPT),
    latest_stalls = {}, stall = DEFAULT_STALL, interval = DEFAULT_INTERVAL,
  }
  local on_hold, on_wait, on_handover = listener.hold, listener.wait, listener.handover
  local longest, latest = ledger.longest, {}

  ---How the hold that is being closed ends, if not by a release.
  ---@type "exit"|"open"|false
  local ending = false

  ---@param sequence string
  local function count(sequence)
    ledger.irregular[sequence] = (ledger.irregular[sequence] or 0) + 1
  end

  local function describe(hold, thread, start, duration, blocking, contended, is_stall)
    local gil = thread.gil
    hold.thread, hold.start, hold.duration, hold.quality = thread, start, duration, thread.quality
    hold.waiters, hold.blocking, hold.contended, hold.is_stall = gil.waiting, blocking, contended, is_stall
    hold.seen, hold.seen_blocking = gil.seen or nil, gil.seen_blocking or nil
    local telling = is_stall and gil.seen_blocking or gil.seen or nil ---@type perf.gil.Evidence?
    hold.evidence, hold.place = telling, telling and telling.place
    if thread.switched_outside > start then -- it was only recognized afterwards, and its switches were missed
      hold.off_cpu, hold.preempted = nil, nil
    elseif thread.off_cpu_since == start then
      hold.off_cpu, hold.preempted = thread.off_cpu, thread.runnable
    else
      hold.off_cpu, hold.preempted = 0, 0
    end
    return hold
  end

  -- A thread that computes alone for long is no stall: it yields soon after another asks. Nor is an interpreter's
  -- teardown, for which only daemon threads wait.
  local function is_stall(thread, duration, contended)
    local seen = thread.gil.seen
    local is_teardown = ending == "exit" and not (seen and seen.place)
    return contended >= math.min(ledger.stall, duration / 2) and thread.quality ~= "bound" and not is_teardown
  end

  local function keep(hold)
    local gil = hold.thread.gil
    hold.thread.ranked, hold.gil, hold.is_open = hold, gil, ending == "open"
    rank(longest, hold.duration, hold)
    if not hold.is_stall then return end
    hold.victims = queue.longest_waiting(gil, VICTIMS_KEPT)
    gil.stalls, gil.stalled_until = gil.stalls + 1, hold.start + hold.duration
    rank(ledger.stalls, hold.contended, hold)
    table.insert(ledger.latest_stalls, hold)
    if #ledger.latest_stalls > LATEST_STALLS_KEPT then table.remove(ledger.latest_stalls, 1) end
  end

  -- Back from a blocking call, the thread sat out a whole switch interval. In a convoy it then needs just a moment.
  local function end_long_wait(thread, gil, hold)
    if hold >= 0 and hold < BRIEF_HOLD * (gil.interval or ledger.interval) then
      thread.convoy_waits = thread.convoy_waits or perf.histogram()
      thread.convoy_waits:add(thread.long_wait)
    end
    thread.long_wait = false
  end

  local function count_inexact(thread, gil, duration)
    for _, totals in ipairs { thread, gil } do
      if thread.quality == "inferred" then
        totals.inferred = totals.inferred + 1
      else
        totals.hold, totals.bounded = totals.hold - duration, totals.bounded + duration
      end
    end
  end

  ---Ends the hold of a thread that is holding.
  ---@param thread perf.gil.Thread
  ---@param time integer
  ---@param state perf.gil.State the next one
  local function release(thread, time, state)
    local gil, start = thread.gil, thread.since
    if time < start then time = start end
    local duration, blocking, contended, stalled = time - start, 0, 0, false
    thread.state = state
    thread.since = time
    thread.holds = thread.holds + 1
    thread.hold = thread.hold + duration
    gil.holder = false
    gil.released = time
    gil.holds = gil.holds + 1
    gil.hold = gil.hold + duration
    if thread.quality ~= "exact" then count_inexact(thread, gil, duration) end
    if duration > thread.longest_hold then thread.longest_hold = duration end
    local waiting = gil.waiting
    if waiting > 0 then
      if gil.streak == thread then
        contended = duration
        blocking = waiting * duration
        gil.owed = gil.owed + duration
      else
        blocking, contended = queue.blame(gil, thread, start, time)
      end
      gil.contended = gil.contended + contended
      -- Probes do not say who was made to yield; the reader does, and has counted that time as contended.
      if contended >= WHOLE_INTERVAL * (gil.interval or ledger.interval) and not gil.is_announced then
        thread.asked_to_yield = time
      end
      stalled = duration >= ledger.stall and is_stall(thread, duration, contended)
    end
    if thread.long_wait then end_long_wait(thread, gil, duration) end
    if stalled or duration > longest.shortest then
      keep(describe({}, thread, start, duration, blocking, contended, stalled))
    end
    if on_hold then
      on_hold(thread, start, time, describe(latest, thread, start, duration, blocking, contended, stalled))
    end
    if gil.seen then gil.seen, gil.seen_blocking = false, false end
  end

  local function count_contended(thread, gil, duration)
    if duration > gil.longest_wait then gil.longest_wait = duration end
    thread.waits = thread.waits or perf.histogram()
    thread.waits:add(duration)
    thread.contended = false
    local has_sat_out = duration >= WHOLE_INTERVAL * (gil.interval or ledger.interval)
    local start = thread.since - duration
    local had_yielded = thread.wants_since < start or thread.yielded_until == start
    thread.long_wait = has_sat_out and not had_yielded and gil.stalled_until <= start and duration
  end

  ---Ends the wait of a thread that is waiting. The caller gives it its next state.
  ---@param thread perf.gil.Thread
  ---@param time integer
  local function end_wait(thread, time)
    local gil, start = thread.gil, thread.since
    if time < start then time = start end
    local duration = time - start
    local waiting = gil.waiting
    if gil.streak == thread and gil.waiters[waiting] == thread then
      gil.waiting = waiting - 1
    else
      queue.remove(gil, thread)
    end
    thread.since = time
    thread.wait = thread.wait + duration
    gil.wait = gil.wait + duration
    if duration > thread.longest_wait then thread.longest_wait = duration end
    if on_wait then on_wait(thread, start, time, thread.contended) end
    if thread.contended then count_contended(thread, gil, duration) end
  end

  ---Ends the hand-over of a thread that is in one.
  ---@param thread perf.gil.Thread
  ---@param time integer
  local function end_handover(thread, time)
    local start = thread.since
    if time < start then time = start end
    local duration = time - start
    thread.state = "outside"
    thread.since = time
    thread.handover = thread.handover + duration
    if duration > thread.longest_handover then thread.longest_handover = duration end
    if on_handover then on_handover(thread, start, time) end
  end

  local function release_unseen(thread, time, state)
    thread.quality = "bound"
    release(thread, time, state)
  end

  -- Leaves a state whose proper end was not seen.
  local function interrupt(thread, time)
    local state = thread.state
    if state == "holding" then release_unseen(thread, time, "outside") end
    if state == "holding" or state == "displaced" then count "unseen_release" end
    if state == "waiting" then
      count "repeated"
      queue.remove(thread.gil, thread)
      thread.contended = false
    end
  end

  -- Returns when the thread was made to give the GIL up, if it has wanted it ever since. Then two threads wanted it
  -- even while it was on its way from the one to the other, which on a busy machine takes milliseconds.
  local function end_yield(thread, gil, time)
    local yielded_at = thread.asked_to_yield
    thread.asked_to_yield = false
    if time - thread.since >= AT_ONCE then return false end
    if gil.holder and gil.released == yielded_at then gil.contended = gil.contended + gil.holder.since - yielded_at end
    return yielded_at
  end

  ---@param thread perf.gil.Thread
  ---@param gil perf.gil.Gil
  ---@param time integer
  local function ask(thread, gil, time)
    if thread.state ~= "outside" then interrupt(thread, time) end
    if gil.streak ~= thread then queue.settle(gil) end
    local waiting = gil.waiting + 1
    local yielded_at = thread.asked_to_yield and end_yield(thread, gil, time)
    gil.waiters[waiting] = thread
    gil.waiting = waiting
    thread.slot = waiting
    thread.state = "waiting"
    thread.gil = gil
    if time < thread.since then time = thread.since end
    thread.since = time
    thread.wants_since = yielded_at or time
  end

  ---@param thread perf.gil.Thread
  ---@param gil perf.gil.Gil
  ---@param time integer
  ---@param quality perf.gil.Quality
  local function acquire(thread, gil, time, quality)
    if gil.holder then release_unseen(gil.holder, time, "displaced") end
    if time < gil.released then time = gil.released end
    if thread.state == "waiting" and thread.gil == gil then
      end_wait(thread, time)
    else
      if thread.state ~= "outside" then interrupt(thread, time) end
      if time > thread.since then thread.since = time end
      thread.gil = gil
      thread.asked_to_yield = false
    end
    thread.state = "holding"
    thread.quality = quality
    gil.holder = thread
  end

  ---A release by a thread that was not known to hold this GIL.
  ---@param thread perf.gil.Thread
  ---@param gil perf.gil.Gil
  ---@param time integer
  function ledger.release_unexpectedly(thread, gil, time)
    if thread.state == "displaced" then
      count "overlap"
      thread.state, thread.since = "outside", math.max(time, thread.since)
      return
    end
    local from_start = thread.state == "unknown" and gil.holds == 0 and not gil.holder and ledger.lost == 0
    count(from_start and "held_at_start" or "unseen_acquisition")
    thread.switched_outside = time
    acquire(thread, gil, gil.holder and time or gil.released, from_start and "exact" or "bound")
    release(thread, time, "outside")
  end

  ---Forgets what a thread was doing, so that no interval spans this time.
  ---@param thread perf.gil.Thread
  ---@param time integer
  function ledger.forget(thread, time)
    if thread.state == "waiting" then queue.remove(thread.gil, thread) end
    if thread.state == "holding" then
      thread.gil.holder, thread.gil.seen, thread.gil.seen_blocking = false, false, false
    end
    thread.state, thread.since, thread.contended = "unknown", math.max(time, thread.since), false
    thread.asked_to_yield, thread.long_wait = false, false
  end

  ---Closes what a thread has open when it exits or, if `exited` is false, when the data ends.
  ---@param thread perf.gil.Thread
  ---@param time integer
  ---@param exited boolean
  function ledger.close(thread, time, exited)
    if thread.state == "holding" then
      local before = thread.longest_hold
      count "open_hold"
      ending = exited and "exit" or "open"
      release(thread, time, "outside")
      ending = false
      -- Up to 3.11 every program ends in such a hold, which takes in its whole teardown.
      if exited and thread.gil.stalled_until < time then thread.longest_hold = before end
    elseif thread.state == "displaced" then
      count "unseen_release"
    elseif thread.state == "waiting" and not thread.unpaired then
      count(exited and "abandoned_wait" or "open_wait")
      if not exited then
        end_wait(thread, time)
        thread.state = "outside"
      end
    end
    ledger.forget(thread, time)
  end

  ---Closes what is open at the end of a GIL. A process that is killed in a stall has kept its threads waiting.
  ---@param gil perf.gil.Gil
  ---@param time integer
  ---@param exited boolean
  function ledger.close_gil(gil, time, exited)
    if gil.holder then ledger.close(gil.holder, time, exited) end
    local were_waiting = not exited or gil.stalled_until >= time
    while gil.waiting > 0 do
      local waiter = gil.waiters[gil.waiting]
      if were_waiting then ledger.close(waiter, time, false) else ledger.forget(waiter, time) end
    end
  end

  ---Notes where the GIL's holder is now.
  ---@param gil perf.gil.Gil
  ---@param place perf.gil.Place
  ---@param weight integer
  ---@return perf.gil.Evidence of the whole hold
  ---@return perf.gil.Evidence? of the part in which others wait, if they do
  function ledger.see(gil, place, weight)
    local seen, seen_blocking = gil.seen or evidence(), gil.waiting > 0 and (gil.seen_blocking or evidence())
    gil.seen, gil.seen_blocking = seen, seen_blocking or gil.seen_blocking
    seen:add(place, weight)
    if seen_blocking then seen_blocking:add(place, weight) end
    return seen, seen_blocking or nil
  end

  ---A hand-over of a thread that was made to yield, which is known only now that it asks again.
  ---@param thread perf.gil.Thread
  ---@param start integer
  ---@param stop integer
  function ledger.add_yield(thread, start, stop)
    thread.since = math.max(start, thread.since)
    thread.yielded_until = stop
    end_handover(thread, stop)
  end

  ---Ends the wait of a thread whose hold is in its sums.
  ---@param thread perf.gil.Thread
  ---@param time integer
  ---@param hold integer that hold's length; negative if none was seen
  function ledger.end_wait_with_summed_hold(thread, time, hold)
    end_wait(thread, time)
    thread.state = "outside"
    if thread.long_wait then end_long_wait(thread, thread.gil, hold) end
  end

  ---Adds holds and waits that were too brief to be recorded one by one.
  ---@param thread perf.gil.Thread
  ---@param gil perf.gil.Gil
  ---@param time integer
  ---@param sums table the fields of python:gil_brief
  function ledger.add_sums(thread, gil, time, sums)
    local start, waits, longest_wait = time - sums.span_ns, sums.waits, sums.longest_wait_ns
    for _, totals in ipairs { thread, gil } do
      totals.holds, totals.hold = totals.holds + sums.holds, totals.hold + sums.hold_ns
      totals.wait, totals.longest_wait = totals.wait + sums.wait_ns, math.max(totals.longest_wait, longest_wait)
    end
    gil.contended = gil.contended + sums.contended_ns
    thread.gil, thread.born = thread.gil or gil, math.min(thread.born, start)
    thread.active_until = math.max(thread.active_until, time)
    thread.longest_hold = math.max(thread.longest_hold, sums.longest_hold_ns)
    thread.handover = thread.handover + sums.handover_ns
    thread.blocked_others = thread.blocked_others + sums.blocking_ns
    if waits > 0 then
      thread.waits = thread.waits or perf.histogram()
      thread.waits:add(longest_wait)
      if waits > 1 then thread.waits:add((sums.wait_ns - longest_wait) // (waits - 1), waits - 1) end
    end
    if listener.sums then listener.sums(thread, start, time, sums) end
  end

  ledger.count, ledger.ask, ledger.acquire, ledger.release = count, ask, acquire, release
  ledger.end_wait, ledger.end_handover = end_wait, end_handover
  return ledger
end
