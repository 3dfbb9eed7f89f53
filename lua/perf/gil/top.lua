-- The live view: what each GIL and thread did in the last second, with the intervals that are still open.
local columns = require "perf.gil.columns"
local core = require "perf.core"
local perf = require "perf"
local rows = require "perf.gil.rows"
local trust = require "perf.gil.trust"

local PERIOD = 1
local STATES = { holding = "holding", waiting = "waiting", handover = "handing over" }

local function open(thread, state, now)
  return thread and thread.state == state and math.max(now - thread.since, 0) or 0
end

local function thread_totals(thread, now)
  return {
    holds = thread.holds, hold = thread.hold + thread.bounded + open(thread, "holding", now),
    wait = thread.wait + open(thread, "waiting", now), handover = thread.handover,
  }
end

local function gil_totals(gil, now)
  local holding, waiting, longest = open(gil.holder, "holding", now), 0, 0
  for i = 1, gil.waiting do
    local wait = open(gil.waiters[i], "waiting", now)
    waiting, longest = waiting + wait, math.max(longest, wait)
  end
  if gil.holds == 0 and not gil.holder and not gil.is_announced then holding = longest end -- by an unseen thread
  return {
    holds = gil.holds, hold = gil.hold + gil.bounded + holding, wait = gil.wait + waiting,
    contended = gil.contended + math.min(holding, longest),
  }
end

-- The rows for the time since `before`, a sample like the one that this returns.
local function sample(model, now, before)
  local after, span = { now = now, totals = {}, gils = {}, threads = {} }, now - before.now
  local function rates(owner, totals)
    local previous, rate = before.totals[owner] or {}, {}
    for key, value in pairs(totals) do rate[key] = math.max(value - (previous[key] or 0), 0) / span end
    after.totals[owner] = totals
    return rate
  end
  local function percent(rate) return math.min(100 * rate, 100) end
  local function holds_per_second(gil, rate) return not gil.is_sampled and math.floor(rate.holds * 1e9 + 0.5) or nil end

  for _, gil in ipairs(model:gils()) do
    if not (gil.process.ended or gil.ended) then
      local rate = rates(gil, gil_totals(gil, now))
      table.insert(after.gils, {
        pid = gil.process.pid, comm = gil.process.comm, holds_per_second = holds_per_second(gil, rate),
        held_pct = percent(rate.hold), contended_pct = percent(rate.contended), mean_waiters = rate.wait,
      })
    end
  end
  for _, thread in ipairs(model:threads()) do
    if not thread.life then
      local rate = rates(thread, thread_totals(thread, now))
      local seen = thread.state == "holding" and thread.gil.seen
      local place = seen and seen.latest or thread.last_seen_in or thread.place
      table.insert(after.threads, {
        pid = thread.pid, tid = thread.tid, label = rows.label(thread),
        holds_per_second = holds_per_second(thread.gil, rate),
        hold_pct = percent(rate.hold), wait_pct = percent(rate.wait), handover_pct = percent(rate.handover),
        state = STATES[thread.state] or "outside",
        for_ms = math.max(now - math.max(thread.since, thread.active_until), 0) / 1e6,
        func = place and (place.call or place.func) or nil,
      })
    end
  end
  return after
end

local function add_tables(report, latest, top)
  local holds = columns.optional(latest.gils, { "holds_per_second", title = "holds/s" })
  report:table {
    key = "gils", title = "GILs in the last second", rows = latest.gils, sort = { "contended_pct", "held_pct" },
    limit = top,
    columns = { "pid", { "comm", title = "process" }, "held_pct", "contended_pct", "mean_waiters", holds },
  }
  report:table {
    key = "threads", title = "Threads in the last second", rows = latest.threads, sort = { "hold_pct", "wait_pct" },
    limit = 2 * top,
    columns = {
      "pid", "tid", { "label", title = "thread" }, "hold_pct", "wait_pct", { "handover_pct", title = "hand-over" },
      holds, { "state", title = "now" }, { "for_ms", format = "%.0f" }, { "func", title = "last seen in" },
    },
  }
end

local function add_stalls(report, model, top)
  local stalls = rows.holds(model, model.ledger.latest_stalls)
  if not stalls[1] then return end
  report:table {
    key = "stalls", title = "Latest stalls", rows = stalls, sort = "at_ms", limit = top,
    columns = columns.of_holds(stalls, true),
  }
end

---Starts sampling the model, and returns the function that reports the latest sample.
---@param model perf.gil.Model
---@param top integer the length of the lists
---@return fun(report: perf.Report)
return function(model, top)
  local roster, latest = model.roster, { totals = {}, gils = {}, threads = {} }
  local clock_offset = math.mininteger
  perf.every(PERIOD, function()
    if not roster.start then return end
    latest.now = latest.now or roster.start
    -- Time must pass while there are no events, and their clock need not be ours: the freshest one links the two.
    local clock = math.floor(core.timers.now() * 1e9)
    clock_offset = math.max(clock_offset, model:advance() - clock)
    local now = clock + clock_offset
    if now > latest.now then latest = sample(model, now, latest) end
  end)
  return function(report)
    add_tables(report, latest, top)
    add_stalls(report, model, top)
    for _, warning in ipairs(trust.warnings(model)) do report:warn(warning) end
  end
end
