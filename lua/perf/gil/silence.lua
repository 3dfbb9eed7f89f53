-- Notices a process whose probes stop firing while it runs on. The kernel does that to inherited uprobe events when a
-- related task exits, to each probe by itself, and writes no lost record.
--
-- If the holds have gone, threads do what takes the GIL with no hold to show for it: they start other threads, go to
-- sleep again and again, and hand the GIL over. If the waits have gone, threads hand it over to nobody.
local perf = require "perf"

local silence = {}

-- C code can start threads and sleep without the GIL, so it takes several signs, and some time.
local SIGNS, SLEEPS_A_SIGN, QUIET = 3, 20, 50000000

local function holds_of(process)
  local holds = 0
  for _, gil in ipairs(process.gils) do holds = holds + gil.holds end
  return holds
end

local function add_sign(watch, time, weight)
  watch.since, watch.signs = watch.since or time, (watch.signs or 0) + weight
end

local function note_missing_hold(process, time, weight)
  local holds = holds_of(process)
  if (process.missing_holds or {}).after ~= holds then process.missing_holds = { after = holds } end
  add_sign(process.missing_holds, time, weight)
end

---When a process's holds were first missed, if none has been seen since.
---@param process perf.gil.Process
---@param now integer
---@return integer?
function silence.of_holds(process, now)
  local watch = process.missing_holds
  local is_silent = watch and watch.signs >= SIGNS and watch.after == holds_of(process)
  return is_silent and (process.ended or now) - watch.since >= QUIET and watch.since or nil
end

---When its holds or its waits were.
---@param process perf.gil.Process
---@param now integer
---@return integer?
function silence.since(process, now)
  local waits = process.missing_waits
  return silence.of_holds(process, now) or waits and waits.signs >= SIGNS and waits.since or nil
end

---A thread stands back for another, which it does only after a release that a waiter has asked for.
---@param thread perf.gil.Thread
---@param gil perf.gil.Gil
---@param time integer
---@param expects_waits boolean whether the recording has a probe for them
function silence.note_handover(thread, gil, time, expects_waits)
  local process = thread.process
  note_missing_hold(process, time, 1)
  local had_waiter = gil.waiting > 0 or gil.holder or gil.released > thread.since
  if expects_waits and thread.state == "outside" and not had_waiter then
    process.missing_waits = process.missing_waits or {}
    add_sign(process.missing_waits, time, 1)
  end
end

---@param model perf.gil.Model
function silence.follow(model)
  local threads = model.roster.threads

  local function note(thread, time, weight)
    if not (thread and thread.gil and time) then return end
    note_missing_hold(thread.process, time, weight)
    if time > model.now then model.now = time end
  end

  perf.on("fork", function(e, f) note(threads[f.ptid], e.time, 1) end)
  perf.on("switch", { "tid", "time", "f.out", "f.preempted" }, function(tid, time, out, preempted)
    local thread = out and not preempted and threads[tid]
    if thread and thread.state == "outside" then note(thread, time, 1 / SLEEPS_A_SIGN) end
  end)
end

return silence
