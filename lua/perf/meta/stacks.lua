---@meta

---@class perf.core
---@field stacks perf.core.stacks

---Stacks and frames.
---@class perf.core.stacks
---@field counters fun(): { callchains_resolved: integer, binaries_opened: integer } in this whole process
