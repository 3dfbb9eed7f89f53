-- Keeps a large report from taking much more memory than its rows do.
local core = require "perf.core"

local memory = {}

local LARGE_KB = 32 << 10
local GARBAGE_PERCENT = 10

---For the end of a step that leaves much behind, which Lua would keep until its heap had doubled.
function memory.reclaim()
  if collectgarbage "count" < LARGE_KB then return end
  collectgarbage("generational", GARBAGE_PERCENT)
  collectgarbage()
  collectgarbage "step" -- or what was freed could all be taken again before the next collection
  core.system.trim_heap()
end

return memory
