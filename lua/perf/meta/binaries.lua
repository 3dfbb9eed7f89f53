---@meta

---@class perf.core
---@field binaries perf.core.binaries

---Where a session found its names. `perf.binaries` is the public side of it.
---@class perf.core.binaries
---@field list fun(session: perf.Session): perf.Binary[]
---@field bundle_file fun(attempt: perf.Attempt, to: string) raises an error if it cannot copy the file there
