---@meta

---@class perf.core
---@field sched perf.core.sched

---The scheduler model of engine/sched.
---@class perf.core.sched
---@field thread_keys string[] the keys of a thread that the engine keeps
local sched = {}

---@param session perf.Session
---@param hooks perf.sched.Options
---@param follow table what the recording has: see `struct sched_options`
---@param new_thread fun(index: function): perf.sched.Thread
---@param measure function adds a stretch to a thread's `lengths`
---@return table<string, function> model
function sched.scheduler(session, hooks, follow, new_thread, measure) end
