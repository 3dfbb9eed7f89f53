-- The figures in plain words, for someone who knows Python and not perf.
local quantity = require("perf.report.render.display").quantity
local rows = require "perf.gil.rows"
local trust = require "perf.gil.trust"

local verdict = {}

local BOTTLENECK_PCT, CONTENDED_PCT, BUSY_PCT, MOSTLY_PCT = 50, 10, 80, 50
local LONG_WAIT_MS = 100

-- A convoy is named from so many waits, which take this share of the time. A thread counts as a victim from a few.
local CONVOY_WAITS, CONVOY_SHARE, VICTIM_WAITS = 10, 0.02, 5

local function time(ms) return quantity(ms * 1e6, "ns") end

local function share(pct) return (pct >= 0.05 and pct < 1 and "%.1f%%" or "%.0f%%"):format(pct) end

local function name_of(thread) return ("%s (tid %d)"):format(rows.label(thread), thread.tid) end

---@param row table a row of `gils`
---@param stall_ms number
---@return "bottleneck"|"contended"|"stalls"|"busy"|"idle"|"disabled"|"unknown"
function verdict.kind(row, stall_ms)
  local contended, held = row.contended_pct or 0, row.held_pct or 0
  if row.is_stuck then return "stalls" end
  if contended >= BOTTLENECK_PCT then return "bottleneck" end
  if row.stalls > 0 or row.longest_wait_ms >= math.max(LONG_WAIT_MS, stall_ms) then return "stalls" end
  if contended >= CONTENDED_PCT then return "contended" end
  if row.accuracy == "at least" then return "unknown" end
  if row.free_threaded and held < CONTENDED_PCT then return "disabled" end
  return held >= BUSY_PCT and row.accuracy ~= "at most" and "busy" or "idle"
end

local HEADLINES = {
  bottleneck = "the GIL is a bottleneck",
  contended = "the GIL slows some threads down",
  stalls = "the GIL causes stalls",
  busy = "the GIL is busy, but threads hardly compete for it",
  idle = "the GIL is not the problem",
  disabled = "the GIL is off in this free-threaded build, except around imports",
  unknown = "events are missing, so there is no verdict on the GIL",
}

local QUALIFIERS = { ["at least"] = "at least ", ["at most"] = "at most ", inferred = "about ", sampled = "about " }

local function subject(row)
  local name = trust.name_of(row)
  local which = row.has_subinterpreters and "%s, interpreter %d of %d with its own GIL"
    or "%s, start %d of %d of Python"
  return row.of > 1 and which:format(name, row.gil, row.of) or name
end

---@param row table a row of `gils`, with its verdict
---@return string
function verdict.of_gil(row)
  local headline = ("%s: %s."):format(subject(row), HEADLINES[row.verdict])
  if row.free_threaded and row.verdict ~= "disabled" then
    headline = headline .. " The build is free-threaded, but ran with the GIL on."
  end
  if row.is_stuck then
    local where = row.stuck_in and ", in " .. row.stuck_in or ""
    return ("%s\n  One thread has held it since before the recording began%s."):format(headline, where)
  end
  local qualifier = QUALIFIERS[row.accuracy] or ""
  return headline .. ("\n  Over %s it was held %s of the time and contended %s, with %.1f threads waiting on average.")
    :format(time(row.span_ms), qualifier .. share(row.held_pct or 0), qualifier .. share(row.contended_pct or 0),
      row.mean_waiters or 0)
end

local function cause_of_stall(hold)
  local native = hold.cause and " in " .. hold.cause or ""
  if hold.cause == "gc" then
    return "That was a garbage collection: keep fewer objects alive, or see gc.freeze() and gc.set_threshold()."
  elseif (hold.off_cpu_pct or 0) - (hold.preempted_pct or 0) >= MOSTLY_PCT then
    return ("For %s of that it was off the CPU%s: a call into C blocks without releasing the GIL."):format(
      share(hold.off_cpu_pct), native)
  elseif hold.ran_bytecode then
    return "It was running Python code, so the others had no CPU to ask for the GIL, or the switch interval is long."
  elseif hold.is_one_call then
    return ("That is one long call into C%s: break it up, or move it to another process."):format(
      hold.cause and ", mostly" .. native or "")
  elseif hold.line then
    return "The recorder saw too little of that hold to tell why it took so long."
  end
  return "Python code gives it up every few milliseconds, so look for one long call into C, or a garbage collection."
end

---Describes the longest stall.
---@param stalls table[] the rows of `stalls`
---@param count integer how many there were in all
---@param stall_ms number
---@return string
function verdict.of_stall(stalls, count, stall_ms)
  local hold = stalls[1]
  local is_mostly_contended = hold.contended_ms >= hold.duration_ms * MOSTLY_PCT / 100
  local length = is_mostly_contended and "the GIL for " .. time(hold.duration_ms)
    or ("others from the GIL for %s"):format(time(hold.contended_ms))
  local lines = {
    ("%s: %s %s %s%s."):format(count > 1 and ("Longest of %d stalls"):format(count) or "Stall",
      name_of(hold), hold.is_open and "has kept" or "kept", length, hold.call and " in " .. hold.call or ""),
  }
  if hold.line then lines[2] = ("At %s, line %d. Waiting: %s."):format(hold.file, hold.line, hold.victims) end
  local preempted = hold.preempted_pct or 0
  local is_long_anyway = hold.contended_ms * (1 - preempted / 100) >= stall_ms
  if is_long_anyway or preempted < MOSTLY_PCT then lines[#lines + 1] = cause_of_stall(hold) end
  if preempted >= MOSTLY_PCT then
    lines[#lines + 1] = ("For %s of that it was waiting for a CPU: the machine is overloaded."):format(share(preempted))
  end
  return table.concat(lines, "\n  ")
end

---@param gils table[] the rows of `gils`
---@param hit_ns number the measured cost of a probe's hit
---@return string
function verdict.of_probe_cost(gils, hit_ns)
  local least, most = 0, 0
  for _, row in ipairs(gils) do least, most = least + row.probe_cost_min_ms, most + row.probe_cost_max_ms end
  local measure = hit_ns < math.huge and (": hits came as little as %s apart"):format(time(hit_ns / 1e6)) or ""
  return ("The probes themselves cost an estimated %s to %s%s."):format(time(least), time(most), measure)
end

local function worst_holder(thread)
  local worst, most, first = nil, 0, 0
  for holder, blocked in pairs(thread.blocked_by) do
    if blocked > most or blocked == most and holder.serial < first then
      worst, most, first = holder, blocked, holder.serial
    end
  end
  return worst
end

-- A pool's threads take turns at computing and at being the victim, so the waits of all a GIL's threads count.
local function worst_convoy(model)
  local by_gil, worst = {}, nil
  for _, thread in ipairs(model:threads()) do
    local waits, gil = thread.convoy_waits, thread.gil
    if waits and gil then
      local convoy = by_gil[gil] or { gil = gil, count = 0, time = 0, threads = 0, victim = thread }
      by_gil[gil], convoy.threads = convoy, convoy.threads + (waits:count() >= VICTIM_WAITS and 1 or 0)
      convoy.count, convoy.time = convoy.count + waits:count(), convoy.time + waits:sum()
      if waits:sum() > convoy.victim.convoy_waits:sum() then convoy.victim = thread end
      local span = (gil.ended or gil.process.ended or model.now) - gil.first
      local matters = convoy.count >= CONVOY_WAITS and convoy.time >= CONVOY_SHARE * span
      if matters and (not worst or convoy.time > worst.time) then worst = convoy end
    end
  end
  return worst
end

---Names the convoy effect, for the thread that it costs most.
---@param model perf.gil.Model
---@return string?
function verdict.of_convoy(model)
  local convoy = worst_convoy(model)
  if not convoy then return nil end
  local victim, waits, holder = convoy.victim, convoy.victim.convoy_waits, worst_holder(convoy.victim)
  return ("Convoy effect: %s needs the GIL only briefly, but waited about %s for it, %d times%s.\n"
    .. "  After each blocking call it sits out the %s switch interval behind %s.\n"
    .. "  Move the CPU-bound work to another process, or lower sys.setswitchinterval()."):format(
    name_of(victim), time(waits:percentile(50) / 1e6), waits:count(),
    convoy.threads > 1 and (" (%d threads suffer this)"):format(convoy.threads) or "",
    time((convoy.gil.interval or model.ledger.interval) / 1e6),
    holder and holder.tid and name_of(holder) or "a busy thread")
end

return verdict
