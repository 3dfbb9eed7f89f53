-- Which script's code is running. Several scripts may share one Lua state, and `perf.on` must know its caller.
local running = {}

---@type perf.Context?
running.context = nil

return running
