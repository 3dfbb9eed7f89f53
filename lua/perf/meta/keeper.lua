---@meta

---@class perf.core
---@field keeper perf.core.keeper

---Saves what the names of a recording will need, on a thread that reads the file as it grows.
---@class perf.core.keeper
local keeper = {}

---@param file file* a recording that has its header
---@param uses_cache boolean
---@param is_standalone boolean
---@param cache_limit integer in bytes
---@param build_id_dir? string
---@return perf.core.Keeper
function keeper.start(file, uses_cache, is_standalone, cache_limit, build_id_dir) end

---@class perf.core.Keeper
---@field finish fun(self: perf.core.Keeper) after the last record is written, and before anything else is
---@field attach fun(self: perf.core.Keeper, file: file*): string[] writes at the file's position; returns warnings
---@field close fun(self: perf.core.Keeper)
