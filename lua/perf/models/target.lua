-- The argument with which perf's scripts narrow a report to one program.
local perf = require "perf"

local target = {}

target.option = { "target", help = "only the threads with this name, pid or tid" }

---A test of whether a thread has one of these names, pids or tids. With none, every thread passes.
---@param words string|string[]|nil
---@return fun(pid: integer?, tid: integer?, comm: string?): boolean
function target.matcher(words)
  local names, ids = {}, {}
  if type(words) == "string" then words = { words } end
  for _, word in ipairs(words or {}) do
    names[word] = true
    if word:find "^%d+$" then ids[tonumber(word)] = true end
  end
  local is_for_all = next(names) == nil
  return function(pid, tid, comm) return is_for_all or names[comm] or ids[pid] or ids[tid] or false end
end

---Gives a `perf.on` whose handlers get only the samples of the target.
---@param word string?
---@return fun(what: string, keys: string[]|function, handler?: function)
function target.on(word)
  if not word then return perf.on end
  local matches = target.matcher(word)
  local function narrowed(handler)
    return function(...)
      local e = assert(perf.event())
      if matches(e.pid, e.tid, e.comm) then return handler(...) end
    end
  end
  return function(what, keys, handler)
    if handler then return perf.on(what, keys, narrowed(handler)) end
    perf.on(what, narrowed(keys))
  end
end

return target
