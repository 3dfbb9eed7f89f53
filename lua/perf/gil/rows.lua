-- The model's totals as the rows of a report.
local places = require "perf.gil.places"
local silence = require "perf.gil.silence"
local trust = require "perf.gil.trust"

local rows = {}

local MOST_BLOCKING_PAIRS = 1000

local function ms(ns) return ns and ns / 1e6 end

local function percent(part, whole) return whole > 0 and 100 * part / whole or nil end

---What to call a thread: by Python's name, where that is known.
---@param thread perf.gil.Thread
---@return string
function rows.label(thread) return thread.name or thread.comm end

---@alias perf.gil.Accuracy "exact"|"sampled"|"inferred"|"at most"|"at least"

---How far hold times can be trusted. With events lost, holds that lack an end are left out, so the rest is a minimum.
---@param model perf.gil.Model
---@param totals perf.gil.Thread|perf.gil.Gil
---@param gil perf.gil.Gil?
---@return integer hold
---@return perf.gil.Accuracy
local function held(model, totals, gil)
  local has_gaps = gil and (gil.has_gaps or silence.since(gil.process, model.now))
  if model.ledger.lost > 0 or has_gaps then return totals.hold, "at least" end
  if totals.bounded > 0 then return totals.hold + totals.bounded, "at most" end
  return totals.hold, gil and gil.is_sampled and "sampled" or totals.inferred > 0 and "inferred" or "exact"
end

-- With probes, no event marks the end of a sub-interpreter's GIL.
local function span(model, gil)
  local is_gone = gil.number > 1 and not gil.holder and not gil.is_announced
  return math.max(gil.ended or is_gone and 0 or gil.process.ended or model.now, gil.released) - gil.first
end

local function gil_row(model, gil)
  local process, duration, hold, accuracy = gil.process, span(model, gil), held(model, gil, gil)
  local contended = gil.contended
  local is_stuck = gil.holds == 0 and gil.wait > 0 and not gil.is_announced -- with a holder that no probe has seen
  if is_stuck then hold, contended, accuracy = gil.longest_wait, gil.longest_wait, "at least" end
  return {
    pid = process.pid, comm = process.comm, address = gil.address and ("0x%x"):format(gil.address),
    python = process.version, free_threaded = process.free_threaded or model.free_threaded or false,
    has_subinterpreters = process.has_subinterpreters,
    accuracy = accuracy, is_stuck = is_stuck, stuck_in = is_stuck and gil.seen and gil.seen.latest.func or nil,
    span_ms = ms(duration), holds = not gil.is_sampled and gil.holds or nil, hold_ms = ms(hold), wait_ms = ms(gil.wait),
    contended_ms = ms(contended), longest_wait_ms = ms(gil.longest_wait), stalls = gil.stalls,
    held_pct = percent(hold, duration), contended_pct = percent(contended, duration),
    mean_waiters = duration > 0 and gil.wait / duration or nil, switch_interval_ms = ms(gil.interval or nil),
  }
end

---@param model perf.gil.Model
---@return table[]
function rows.gils(model)
  local list, gils, per_process = {}, model:gils(), {}
  for _, gil in ipairs(gils) do per_process[gil.process] = (per_process[gil.process] or 0) + 1 end
  for i, gil in ipairs(gils) do
    local row, is_further = gil_row(model, gil), i > 1 and gils[i - 1].process == gil.process
    local least, most = trust.distortion(model, gil.process)
    row.gil, row.of = is_further and list[i - 1].gil + 1 or 1, per_process[gil.process]
    row.probe_cost_min_ms = least and ms(is_further and 0 or least)
    row.probe_cost_max_ms = most and ms(is_further and 0 or most)
    list[i] = row
  end
  return list
end

local function busiest_function(thread)
  local best, most = nil, -1
  for func, time in pairs(thread.by_func or {}) do
    if time > most or time == most and func < best then best, most = func, time end
  end
  return best
end

---Whether the recording shows a thread's waits, and its hand-overs.
local function what_shows(model)
  local roles = model.roles
  if not next(roles) then return true, true end
  if roles.signal then return roles.timedwait, roles.wait or model.has_switches end
  return roles.take, roles.dropped
end

local function thread_row(model, thread)
  local waits, hold, accuracy = thread.waits, held(model, thread, thread.gil)
  local life = thread.life or math.max(model.now, thread.since) - thread.born
  local sees_waits, sees_handovers = what_shows(model)
  local counts = not (thread.gil and thread.gil.is_sampled) -- sampling misses most brief holds and waits
  return {
    pid = thread.pid, tid = thread.tid, comm = thread.comm, name = thread.name, label = rows.label(thread),
    func = busiest_function(thread), accuracy = accuracy, life_ms = ms(life),
    holds = counts and thread.holds or nil, hold_ms = ms(hold), longest_hold_ms = ms(thread.longest_hold),
    wait_ms = sees_waits and ms(thread.wait) or nil, longest_wait_ms = sees_waits and ms(thread.longest_wait) or nil,
    handover_ms = sees_handovers and ms(thread.handover) or nil,
    longest_handover_ms = sees_handovers and ms(thread.longest_handover) or nil,
    other_ms = ms(math.max(life - hold - thread.wait - thread.handover, 0)), busy_ms = ms(hold + thread.wait),
    waits = counts and sees_waits and (waits and waits:count() or 0) or nil, wait_times = counts and waits or nil,
  }
end

---@param model perf.gil.Model
---@return table[]
function rows.threads(model)
  local list = {}
  for i, thread in ipairs(model:threads()) do list[i] = thread_row(model, thread) end
  return list
end

local function blocking_row(holder, waiter, time)
  return {
    holder_tid = holder.tid, holder = rows.label(holder), waiter_tid = waiter and waiter.tid,
    waiter = waiter and rows.label(waiter) or "(others)", wait_ms = ms(time),
  }
end

---The largest pairs. What else each holder caused is summed in a row without a waiter.
---@param model perf.gil.Model
---@return table[]
function rows.blocking(model)
  local list, all, rest, threads = {}, {}, {}, model:threads()
  for _, waiter in ipairs(threads) do
    for holder, time in pairs(waiter.blocked_by) do
      all[#all + 1] = { holder = holder, waiter = waiter, time = time }
    end
  end
  table.sort(all, function(a, b)
    if a.time ~= b.time then return a.time > b.time end
    if a.holder ~= b.holder then return a.holder.serial < b.holder.serial end
    return a.waiter.serial < b.waiter.serial
  end)
  for i, pair in ipairs(all) do
    if i <= MOST_BLOCKING_PAIRS then
      list[i] = blocking_row(pair.holder, pair.waiter, pair.time)
    else
      rest[pair.holder] = (rest[pair.holder] or 0) + pair.time
    end
  end
  for _, holder in ipairs(threads) do
    local time = (rest[holder] or 0) + holder.blocked_others
    if time > 0 then list[#list + 1] = blocking_row(holder, nil, time) end
  end
  return list
end

local function off_cpu_shares(model, hold)
  if model.has_switches and hold.off_cpu then
    return percent(hold.off_cpu, hold.duration), percent(hold.preempted, hold.duration)
  end
  if not hold.evidence then return nil end
  local off_cpu, preempted = hold.evidence:off_cpu()
  return off_cpu and 100 * off_cpu, preempted and 100 * preempted
end

local function victims_of(hold)
  local names = {}
  for i, thread in ipairs(hold.victims or {}) do names[i] = rows.label(thread) end
  if hold.victims and hold.waiters > #names then names[#names + 1] = ("%d more"):format(hold.waiters - #names) end
  return names[1] and table.concat(names, ", ")
end

---@param model perf.gil.Model
---@param holds perf.gil.Hold[]
---@return table[]
function rows.holds(model, holds)
  local list = {}
  for i, hold in ipairs(holds) do
    local thread, place = hold.thread, hold.place or {}
    local off_cpu, preempted = off_cpu_shares(model, hold)
    list[i] = {
      pid = thread.pid, tid = thread.tid, comm = thread.comm, name = thread.name, label = rows.label(thread),
      func = place.func, file = place.file, line = place.line, call = place.call or place.func,
      stack = type(place.stack) == "string" and place.stack or nil, cause = hold.evidence and hold.evidence:cause(),
      is_one_call = hold.evidence and hold.evidence:stayed_in_one_call(hold.contended),
      ran_bytecode = hold.evidence and hold.evidence:ran_bytecode(), contended_ms = ms(hold.contended),
      time_ns = hold.start, at_ms = ms(hold.start - model.roster.start), duration_ms = ms(hold.duration),
      is_stall = hold.is_stall, is_open = hold.is_open, waiters = hold.waiters, victims = victims_of(hold),
      blocking_ms = ms(hold.blocking), off_cpu_pct = off_cpu, preempted_pct = preempted,
      accuracy = hold.quality == "bound" and "at most" or hold.gil.is_sampled and "sampled" or hold.quality,
    }
  end
  return list
end

local function rounded(number) return math.floor(number + 0.5) end

---Places that differ only in their stack are summed: in integers, so that the order of `pairs` cannot show.
---@param model perf.gil.Model
---@param costs table<perf.gil.Place, perf.gil.Cost>
---@return table[]
function rows.functions(model, costs)
  local SHARES_A_HOLD = 1000
  local list, by_name = {}, {}
  for place, cost in pairs(costs) do
    local func = place.func or places.UNKNOWN.stack
    local key = func .. "\0" .. (place.file or "")
    if not by_name[key] then
      by_name[key] = { func = func, file = place.file, shares = 0, hold = 0, wait = 0, blocking = 0 }
      list[#list + 1] = by_name[key]
    end
    local row = by_name[key]
    row.shares, row.hold = row.shares + rounded(cost.holds * SHARES_A_HOLD), row.hold + rounded(cost.hold)
    row.wait, row.blocking = row.wait + rounded(cost.wait), row.blocking + rounded(cost.blocking)
  end
  for _, row in ipairs(list) do
    -- Samples tell where the time of brief holds went, but not how many of them each function had.
    row.holds = not model.has_samples and rounded(row.shares / SHARES_A_HOLD) or nil
    row.hold_ms, row.wait_ms, row.blocking_ms = ms(row.hold), ms(row.wait), ms(row.blocking)
  end
  return list
end

---The processes of which nothing can be said.
---@param model perf.gil.Model
---@return perf.gil.Problem[]
function rows.unmeasured(model)
  local list, is_listed = {}, {}
  for _, gil in ipairs(model:gils()) do is_listed[gil.process.pid or 0] = true end
  local function add(problem)
    if not is_listed[problem.pid] then list[#list + 1] = problem end
    is_listed[problem.pid] = true
  end
  for _, problem in ipairs(model.problems) do add(problem) end
  for _, process in ipairs(model.roster:unheard_processes()) do
    local reason = next(model.roles) and "no probe fired in it: it was idle, or has another C library"
      or "it ended too soon to be sampled"
    add { pid = process.pid, comm = process.comm, reason = reason, may_be_python = true }
  end
  return list
end

return rows
