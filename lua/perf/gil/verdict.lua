-- The figures in plain words, for someone who knows Python and not perf.
local quantity = require("perf.report.render.display").quantity

local verdict = {}

local BOTTLENECK_PCT, CONTENDED_PCT, BUSY_PCT = 50, 10, 80
local STALL_MS = 100

local function time(ms) return quantity(ms * 1e6, "ns") end

local function share(pct) return (pct >= 0.05 and pct < 1 and "%.1f%%" or "%.0f%%"):format(pct) end

local function name_of(thread) return ("%s (tid %d)"):format(thread.comm, thread.tid) end

---@param row table a row of `gils`
---@return "bottleneck"|"contended"|"stalls"|"busy"|"idle"|"disabled"|"unknown"
function verdict.kind(row)
  local contended, held = row.contended_pct or 0, row.held_pct or 0
  if row.holds == 0 and row.wait_ms > 0 then return "stalls" end
  if contended >= BOTTLENECK_PCT then return "bottleneck" end
  if row.longest_wait_ms >= STALL_MS then return "stalls" end
  if contended >= CONTENDED_PCT then return "contended" end
  if row.accuracy == "at least" then return "unknown" end
  if row.free_threaded and held < CONTENDED_PCT then return "disabled" end
  return held >= BUSY_PCT and row.accuracy ~= "at most" and "busy" or "idle"
end

local HEADLINES = {
  bottleneck = "the GIL is a bottleneck",
  contended = "the GIL slows some threads down",
  stalls = "the GIL causes long stalls",
  busy = "the GIL is busy, but threads hardly compete for it",
  idle = "the GIL is not the problem",
  disabled = "the GIL is off in this free-threaded build, except around imports",
  unknown = "events were lost, so there is no verdict on the GIL",
}

local function subject(row)
  local name = ("%s (pid %d)"):format(row.comm, row.pid)
  return row.of > 1 and ("%s, interpreter %d of %d with its own GIL"):format(name, row.gil, row.of) or name
end

---@param row table a row of `gils`
---@return string
function verdict.of_gil(row)
  local kind = verdict.kind(row)
  local headline = ("%s: %s."):format(subject(row), HEADLINES[kind])
  if row.free_threaded and kind ~= "disabled" then
    headline = headline .. " The build is free-threaded, but ran with the GIL on."
  end
  if row.holds == 0 then
    local where = row.stuck_in and ", in " .. row.stuck_in or ""
    return ("%s\n  One thread has held it since before the recording began%s."):format(headline, where)
  end
  local bound = row.accuracy:find "^at " and row.accuracy .. " " or row.accuracy == "inferred" and "about " or ""
  return headline .. ("\n  Over %s it was held %s of the time and contended %s, with %.1f threads waiting on average.")
    :format(time(row.span_ms), bound .. share(row.held_pct or 0), bound .. share(row.contended_pct or 0),
      row.mean_waiters or 0)
end

local function cause_of_stall(hold)
  if (hold.preempted_pct or 0) >= 50 then
    return ("For %s of that it was waiting for a CPU: the machine is overloaded."):format(share(hold.preempted_pct))
  elseif (hold.off_cpu_pct or 0) >= 50 then
    return ("For %s of that it was off the CPU: look for a call into C that blocks without releasing the GIL."):format(
      share(hold.off_cpu_pct))
  end
  return "Python code gives it up every few milliseconds, so look for one long call into C, or a garbage collection."
end

---Names the longest hold that was a stall for other threads, and not a time slice.
---@param holds table[] the rows of `longest_holds`
---@return string?
function verdict.of_stall(holds)
  for _, hold in ipairs(holds) do
    if hold.blocking_ms / math.max(hold.waiters, 1) >= STALL_MS and hold.accuracy ~= "at most" then
      return ("Longest stall: %s kept the GIL for %s%s.\n  %s"):format(
        name_of(hold), time(hold.duration_ms), hold.func and " in " .. hold.func or "", cause_of_stall(hold))
    end
  end
end

---@param gils table[] the rows of `gils`
---@return string
function verdict.of_probe_cost(gils)
  local least, most = 0, 0
  for _, row in ipairs(gils) do least, most = least + row.probe_cost_min_ms, most + row.probe_cost_max_ms end
  return ("The probes themselves cost an estimated %s to %s."):format(time(least), time(most))
end

-- It releases the GIL after a moment, and then waits a switch interval or two to get it back, time after time.
local function in_convoy(thread, interval)
  local waits = thread.waits
  return waits and waits:count() >= 10 and waits:count() >= thread.holds / 10
    and waits:percentile(25) >= 0.9 * interval and waits:percentile(50) <= 3 * interval
    and thread.hold + thread.bounded <= waits:count() * interval / 5
end

local function worst_holder(thread, threads)
  local worst, most = nil, 0
  for _, holder in ipairs(threads) do
    local blocked = thread.blocked_by[holder] or 0
    if blocked > most then worst, most = holder, blocked end
  end
  return worst
end

---Names the convoy effect, for the thread that it costs most.
---@param threads perf.gil.Thread[]
---@param interval number the switch interval, where the probes do not give it
---@return string?
function verdict.of_convoy(threads, interval)
  local victim, victim_interval, victims = nil, 0, 0
  for _, thread in ipairs(threads) do
    local slice = thread.gil and (thread.gil.interval or interval)
    if slice and in_convoy(thread, slice) then
      victims = victims + 1
      if not victim or thread.wait > victim.wait then victim, victim_interval = thread, slice end
    end
  end
  if not victim then return nil end
  local holder = worst_holder(victim, threads)
  return ("Convoy effect: %s needs the GIL only briefly, but waited about %s for it, %d times%s.\n"
    .. "  After each blocking call it sits out the %s switch interval behind %s.\n"
    .. "  Move the CPU-bound work to another process, or lower sys.setswitchinterval()."):format(
    name_of(victim), time(victim.waits:percentile(50) / 1e6), victim.waits:count(),
    victims > 1 and (" (%d threads suffer this)"):format(victims) or "", time(victim_interval / 1e6),
    holder and holder.tid and name_of(holder) or "a busy thread")
end

return verdict
