---@meta

---@class perf.core
---@field sched perf.core.sched

---The scheduler model of engine/sched.
---@class perf.core.sched
---@field thread_keys string[] the keys of a thread that the engine keeps
---@field scheduler perf.core.NewScheduler

---`follow` says what the recording has: see `struct sched_options`. The last two are those of perf.sched.thread.
---@alias perf.core.NewScheduler fun(session: any, hooks: table, follow: table, new: function, measure: function): table
