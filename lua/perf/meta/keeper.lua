---@meta

---@class perf.core
---@field keeper perf.core.keeper

---Saves what the names of a recording will need, on a thread that reads the file as it grows.
---The file has its header by then.
---@class perf.core.keeper
---@field start fun(file: file*, keeping: perf.record.Keeping, has_profile: boolean?): perf.core.Keeper

---@class perf.core.Keeper
---@field finish fun(self: perf.core.Keeper) after the last record is written, and before anything else is
---@field attach fun(self: perf.core.Keeper, file: file*): string[] writes at the file's position; returns warnings
---@field close fun(self: perf.core.Keeper)
