-- The argument with which perf's scripts narrow a report to one program.
local perf = require "perf"

local target = {}

target.option = { "target", help = "only the threads with this name, pid or tid" }

---@param word string? a thread's name, a pid or a tid; nil for all threads
---@return fun(thread: { pid: integer?, tid: integer?, comm: string }): boolean
function target.matcher(word)
  local id = word and word:find "^%d+$" and tonumber(word) or false
  return function(thread) return not word or thread.comm == word or thread.pid == id or thread.tid == id end
end

---Gives a `perf.on` whose handlers get only the samples of the target.
---@param word string?
---@return fun(what: string, handler: fun(e: perf.Event, f: table))
function target.on(word)
  if not word then return perf.on end
  local matches = target.matcher(word)
  return function(what, handler)
    perf.on(what, function(e, f)
      if matches(e) then handler(e, f) end
    end)
  end
end

return target
