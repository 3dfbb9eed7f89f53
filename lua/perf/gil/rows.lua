-- The model's totals as the rows of a report.
local places = require "perf.gil.places"
local trust = require "perf.gil.trust"

local rows = {}

local function ms(ns) return ns and ns / 1e6 end

local function percent(part, whole) return whole > 0 and 100 * part / whole or nil end

---How far hold times can be trusted. With events lost, holds that lack an end are left out, so the rest is a minimum.
---@param model perf.gil.Model
---@param totals perf.gil.Thread|perf.gil.Gil
---@return integer hold
---@return "exact"|"inferred"|"at most"|"at least" accuracy
local function held(model, totals)
  if model.ledger.lost > 0 then return totals.hold, "at least" end
  if totals.bounded > 0 then return totals.hold + totals.bounded, "at most" end
  return totals.hold, totals.inferred > 0 and "inferred" or "exact"
end

-- A sub-interpreter's GIL goes when its interpreter does, which no event marks.
local function span(model, gil)
  local idle = gil.number > 1 and not gil.holder
  return math.max(idle and 0 or gil.process.ended or model.now, gil.released) - gil.first
end

---@param model perf.gil.Model
---@return table[]
function rows.gils(model)
  local list, gils, per_process = {}, model:gils(), {}
  for _, gil in ipairs(gils) do per_process[gil.process] = (per_process[gil.process] or 0) + 1 end
  for i, gil in ipairs(gils) do
    local process, duration, hold, accuracy = gil.process, span(model, gil), held(model, gil)
    local further = i > 1 and gils[i - 1].process == process
    local least, most = trust.distortion(model, process)
    local contended, stuck = gil.contended, gil.holds == 0
    if stuck then hold, contended, accuracy = gil.longest_wait, gil.longest_wait, "at least" end -- by an unseen thread
    list[i] = {
      pid = process.pid, comm = process.comm, address = gil.address and ("0x%x"):format(gil.address),
      gil = further and list[i - 1].gil + 1 or 1, of = per_process[process],
      free_threaded = process.free_threaded or model.free_threaded or false, accuracy = accuracy,
      stuck_in = stuck and (places.of_holder(gil) or {}).func or nil,
      span_ms = ms(duration), holds = gil.holds, hold_ms = ms(hold), wait_ms = ms(gil.wait),
      contended_ms = ms(contended), longest_wait_ms = ms(gil.longest_wait),
      held_pct = percent(hold, duration), contended_pct = percent(contended, duration),
      mean_waiters = duration > 0 and gil.wait / duration or nil, switch_interval_ms = ms(gil.interval),
      probe_cost_min_ms = further and 0 or ms(least), probe_cost_max_ms = further and 0 or ms(most),
    }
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

local function thread_row(model, thread)
  local roles, waits, hold, accuracy = model.roles, thread.waits, held(model, thread)
  local life = thread.life or math.max(model.now, thread.since) - thread.born
  local sees_waits = roles.signal and roles.timedwait or not roles.signal and roles.take
  local sees_handovers = roles.signal and (roles.wait or model.has_switches) or not roles.signal and roles.dropped
  return {
    pid = thread.pid, tid = thread.tid, comm = thread.comm, func = busiest_function(thread), accuracy = accuracy,
    life_ms = ms(life), holds = thread.holds, hold_ms = ms(hold), longest_hold_ms = ms(thread.longest_hold),
    wait_ms = sees_waits and ms(thread.wait) or nil, longest_wait_ms = sees_waits and ms(thread.longest_wait) or nil,
    handover_ms = sees_handovers and ms(thread.handover) or nil,
    longest_handover_ms = sees_handovers and ms(thread.longest_handover) or nil,
    other_ms = ms(life - hold - thread.wait - thread.handover), busy_ms = ms(hold + thread.wait),
    waits = sees_waits and (waits and waits:count() or 0) or nil, wait_times = waits,
  }
end

---@param model perf.gil.Model
---@return table[]
function rows.threads(model)
  local list = {}
  for i, thread in ipairs(model:threads()) do list[i] = thread_row(model, thread) end
  return list
end

---@param model perf.gil.Model
---@return table[]
function rows.blocking(model)
  local list = {}
  for _, waiter in ipairs(model:threads()) do
    for holder, time in pairs(waiter.blocked_by) do
      list[#list + 1] = {
        waiter_tid = waiter.tid, waiter = waiter.comm, holder_tid = holder.tid, holder = holder.comm,
        wait_ms = ms(time),
      }
    end
  end
  return list
end

---@param model perf.gil.Model
---@return table[]
function rows.longest_holds(model)
  local list = {}
  for i, hold in ipairs(model.ledger.longest) do
    local thread, place = hold.thread, hold.place or {}
    list[i] = {
      pid = thread.pid, tid = thread.tid, comm = thread.comm, func = place.func, file = place.file,
      time_ns = hold.start, at_ms = ms(hold.start - model.roster.start), duration_ms = ms(hold.duration),
      waiters = hold.waiters, blocking_ms = ms(hold.blocking),
      off_cpu_pct = model.has_switches and hold.off_cpu and percent(hold.off_cpu, hold.duration) or nil,
      preempted_pct = model.has_switches and hold.preempted and percent(hold.preempted, hold.duration) or nil,
      accuracy = hold.quality == "bound" and "at most" or hold.quality,
    }
  end
  return list
end

---Places that differ only in their stack are summed: in integers, so that the order of `pairs` cannot show.
---@param costs table<perf.gil.Place, perf.gil.Cost>
---@return table[]
function rows.functions(costs)
  local list, by_name = {}, {}
  for place, cost in pairs(costs) do
    local key = place.func and place.func .. "\0" .. (place.file or "")
    if key and not by_name[key] then
      by_name[key] = { func = place.func, file = place.file, holds = 0, hold = 0, wait = 0, blocking = 0 }
      list[#list + 1] = by_name[key]
    end
    local row = by_name[key]
    for name, amount in pairs(row and cost or {}) do row[name] = row[name] + amount end
  end
  for _, row in ipairs(list) do
    row.hold_ms, row.wait_ms, row.blocking_ms = ms(row.hold), ms(row.wait), ms(row.blocking)
  end
  return list
end

return rows
