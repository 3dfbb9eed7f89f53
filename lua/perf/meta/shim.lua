---@meta

---@class perf.core
---@field shim perf.core.shim

---See engine/python/shim_file.h.
---@class perf.core.shim
---@field for_loader fun(original: string, bytes: string): string?, string? a path for LD_PRELOAD, or an error
