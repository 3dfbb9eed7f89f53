---@meta

---@class perf.core
---@field keeper perf.core.keeper

---Saves what the names of a recording will need, on a thread that reads the file as it grows.
---@class perf.core.keeper
---@field start fun(file: file*, keeping: perf.record.Keeping): perf.core.Keeper the file has its header

---@class perf.core.Keeper
---@field finish fun(self: perf.core.Keeper) after the last record is written, and before anything else is
---@field attach fun(self: perf.core.Keeper, file: file*): string[] writes at the file's position; returns warnings
---@field close fun(self: perf.core.Keeper)
