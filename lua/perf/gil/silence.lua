-- Notices a process whose probes stop firing while it runs on. The kernel does that to inherited uprobe events when a
-- related task exits, and writes no lost record. The signs are what a thread does only by way of the GIL: it starts
-- other threads, or goes to sleep again and again.
local perf = require "perf"

local silence = {}

-- C code can do both without the GIL, so it takes several signs, and some time.
local SIGNS, SLEEPS_A_SIGN, QUIET = 3, 20, 50000000

---How far a process's probes have got, whichever set they are.
local function progress_of(process)
  local progress = process.hits
  for _, gil in ipairs(process.gils) do progress = progress + gil.holds end
  return progress
end

---When a process's probes were first missed, if they have not fired since.
---@param process perf.gil.Process
---@param now integer
---@return integer?
function silence.since(process, now)
  local watch = process.silence
  local is_silent = watch and watch.signs >= SIGNS and watch.progress == progress_of(process)
  return is_silent and (process.ended or now) - watch.since >= QUIET and watch.since or nil
end

---@param model perf.gil.Model
function silence.follow(model)
  local threads = model.roster.threads

  local function note_sign(tid, time, weight)
    local thread = threads[tid]
    if not (thread and thread.gil and time) then return end
    local process, progress = thread.process, progress_of(thread.process)
    local watch = process.silence or {}
    if watch.progress ~= progress then watch.progress, watch.since, watch.signs = progress, time, 0 end
    process.silence, watch.signs = watch, watch.signs + weight
    if time > model.now then model.now = time end
  end

  perf.on("fork", function(e, f) note_sign(f.ptid, e.time, 1) end)
  perf.on("switch", { "tid", "time", "f.out", "f.preempted" }, function(tid, time, out, preempted)
    if out and not preempted then note_sign(tid, time, 1 / SLEEPS_A_SIGN) end
  end)
end

return silence
