---@meta

---@class perf.core
---@field workers perf.core.workers

---Threads that run jobs in order, each as `require(module)(common, request, set_progress)` in a new state.
---@class perf.core.workers
---@field new fun(module: string, common: string, requests: string[], most_threads: integer): perf.core.Workers

---@class perf.core.Workers
---@field wait fun(self: perf.core.Workers): boolean, integer within a moment: whether all have ended; their progress
---@field result fun(self: perf.core.Workers, job: integer): boolean, string? as `pcall`'s; no string if it never began
