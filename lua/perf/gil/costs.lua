-- A listener that charges the time of holds and waits to places in the program. No time is left out: what has no
-- known place goes to places.UNKNOWN.
--
-- A long interval is shared among the samples that were taken during it. Most brief ones have no sample, so a thread's
-- brief intervals are pooled, and their total is shared among all their samples. Where there are only probes, a hold
-- that no waiter saw is charged to the place of its release, and so is the thread's next wait.
local places = require "perf.gil.places"

---@class perf.gil.Cost
---@field holds number
---@field hold number
---@field wait number
---@field blocking number the waiting of other threads

local UNKNOWN = places.UNKNOWN

-- An interval of this length is sure to be sampled.
local LONG = 2000000

-- A pool's time is shared out only as far as its samples can stand for it.
local MOST_TIME_A_WEIGHT = 3

-- A thread that ends with fewer samples than this leaves its pool to its process.
local ENOUGH_SAMPLES = 10

local function new_pool()
  return { holds = 0, hold = 0, blocking = 0, wait = 0, count = 0, hold_samples = {}, wait_samples = {}, order = {} }
end

local function add_sample(pool, kind, place, weight)
  if not (pool.hold_samples[place] or pool.wait_samples[place]) then table.insert(pool.order, place) end
  local samples = pool[kind .. "_samples"]
  samples[place], pool.count = (samples[place] or 0) + weight, pool.count + 1
end

local function add_pool(to, from)
  to.holds, to.hold, to.blocking = to.holds + from.holds, to.hold + from.hold, to.blocking + from.blocking
  to.wait = to.wait + from.wait
  for _, place in ipairs(from.order) do
    if from.hold_samples[place] then add_sample(to, "hold", place, from.hold_samples[place]) end
    if from.wait_samples[place] then add_sample(to, "wait", place, from.wait_samples[place]) end
  end
end

local function note_function(thread, place, time)
  if not place.func then return end
  local by_func = thread.by_func or {}
  thread.by_func, by_func[place.func] = by_func, (by_func[place.func] or 0) + time
end

---@param costs table<perf.gil.Place, perf.gil.Cost> is filled in
---@param is_sampled boolean whether the recording has samples of the holder's stack
---@param over_time? perf.gil.OverTime is told of each cost too, and when it arose
---@return perf.gil.Listener
return function(costs, is_sampled, over_time)
  local listener = {}

  local function cost_of(place)
    place = place.whole or place
    local cost = costs[place]
    if not cost then
      cost = { holds = 0, hold = 0, wait = 0, blocking = 0 }
      costs[place] = cost
    end
    return cost
  end

  local function charge_holds(place, share, holds, hold, blocking, start, stop)
    local cost = cost_of(place)
    cost.holds, cost.hold = cost.holds + share * holds, cost.hold + share * hold
    cost.blocking = cost.blocking + share * blocking
    if over_time then over_time:charge("hold", place, share * hold, start, stop) end
  end

  local function charge_wait(place, wait, start, stop)
    local cost = cost_of(place)
    cost.wait = cost.wait + wait
    if over_time then over_time:charge("wait", place, wait, start, stop) end
  end

  -- Calls `charge` with each place and its share of a pool's time. What no sample explains gets the interval too.
  local function share_out(pool, kind, start, stop, charge)
    local samples, weight = pool[kind .. "_samples"], 0
    if pool[kind] == 0 then return end
    for _, one in pairs(samples) do weight = weight + one end
    local known = math.min(1, MOST_TIME_A_WEIGHT * weight / pool[kind])
    for _, place in ipairs(pool.order) do
      if samples[place] then charge(place, known * samples[place] / weight) end
    end
    if known < 1 then charge(UNKNOWN, 1 - known, start, stop) end
  end

  local function settle(pool, start, stop)
    share_out(pool, "hold", start, stop, function(place, share, ...)
      charge_holds(place, share, pool.holds, pool.hold, pool.blocking, ...)
    end)
    share_out(pool, "wait", start, stop, function(place, share, ...) charge_wait(place, share * pool.wait, ...) end)
  end

  local function pool_of(owner)
    owner.pool = owner.pool or new_pool()
    return owner.pool
  end

  if over_time then
    function listener.holder_sample(place, period, time) over_time:sample("hold", place, period, time) end
    function listener.finish() over_time:finish() end
  end

  function listener.sample(thread, kind, place, weight, time)
    if kind == "wait" and thread.state == "waiting" then
      thread.wait_place, thread.wait_weight = place, weight
    else
      add_sample(pool_of(thread), kind, place.whole or place, weight)
      if over_time and kind == "wait" then over_time:sample(kind, place, weight, time) end
    end
    if kind == "hold" then note_function(thread, place, weight) end
  end

  function listener.sums(thread, _, _, sums)
    local pool = pool_of(thread)
    pool.holds, pool.hold, pool.wait = pool.holds + sums.holds, pool.hold + sums.hold_ns, pool.wait + sums.wait_ns
    pool.blocking = pool.blocking + sums.blocking_ns
  end

  local function pool_hold(thread, hold)
    local pool, seen = pool_of(thread), hold.seen
    pool.holds, pool.hold, pool.blocking = pool.holds + 1, pool.hold + hold.duration, pool.blocking + hold.blocking
    for _, place in ipairs(seen and seen.order or {}) do listener.sample(thread, "hold", place, seen.places[place]) end
  end

  local function share_hold(thread, hold, start, stop)
    local seen, blocking = hold.seen, hold.seen_blocking or hold.seen
    for _, place in ipairs(seen.order) do
      local share, cost = seen.places[place] / seen.weight, cost_of(place)
      charge_holds(place, share, 1, hold.duration, 0, not is_sampled and start or nil, stop)
      cost.blocking = cost.blocking + hold.blocking * (blocking.places[place] or 0) / blocking.weight
      note_function(thread, place, share * hold.duration)
    end
  end

  local function give_up_on_place(thread)
    charge_holds(UNKNOWN, 1, 1, thread.unplaced, thread.unplaced_blocking, thread.unplaced_start,
      thread.unplaced_start + thread.unplaced)
    thread.unplaced = false
  end

  function listener.hold(thread, start, stop, hold)
    if thread.unplaced then give_up_on_place(thread) end
    thread.place = false
    if is_sampled and hold.duration < LONG then return pool_hold(thread, hold) end
    if hold.seen then return share_hold(thread, hold, start, stop) end
    thread.unplaced, thread.unplaced_blocking, thread.unplaced_start = hold.duration, hold.blocking, start
    thread.unplaced_rank = thread.ranked and thread.ranked.start == start and thread.ranked
  end

  function listener.place(thread, place)
    local duration = thread.unplaced
    thread.place = place
    if not duration or is_sampled then return end
    thread.unplaced = false
    charge_holds(place, 1, 1, duration, thread.unplaced_blocking, thread.unplaced_start,
      thread.unplaced_start + duration)
    note_function(thread, place, duration)
    if thread.unplaced_rank then thread.unplaced_rank.place = place end
  end

  function listener.wait(thread, start, stop)
    local place, duration = thread.wait_place, stop - start
    if thread.gil.is_announced and duration < LONG then
      pool_of(thread).wait = pool_of(thread).wait + duration
      if place then add_sample(thread.pool, "wait", place.whole or place, thread.wait_weight) end
      if place and over_time then over_time:sample("wait", place, thread.wait_weight, stop) end
    elseif duration > 0 then
      charge_wait(place or not thread.gil.is_announced and thread.place or UNKNOWN, duration, start, stop)
    end
    if place then thread.wait_place = false end
  end

  function listener.thread_end(thread, time)
    local pool = thread.pool
    if thread.unplaced then give_up_on_place(thread) end
    thread.pool = nil
    if pool and pool.count >= ENOUGH_SAMPLES then
      settle(pool, thread.born, time)
    elseif pool then
      add_pool(pool_of(thread.process), pool)
    end
  end

  function listener.process_end(process, time)
    if process.pool then settle(process.pool, process.born, time) end
    process.pool = nil
  end

  return listener
end
