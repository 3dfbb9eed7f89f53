-- The files that went into a result besides its recording and its scripts, so that a rerun can tell if it is stale.
local core = require "perf.core"

---By path, what each file was like. One that was looked for in vain counts too: it may be installed later.
---@alias perf.Dependencies table<string, string>

local dependencies = {}

---@param path string
---@return string
local function state_of(path)
  local status = core.system.stat(path)
  return status and ("%d %d %d %o"):format(status.size, status.modified, status.inode, status.mode) or ""
end

---@param found perf.Dependencies
---@param path string
function dependencies.add(found, path)
  if not path:find "^/proc/" then found[path] = found[path] or state_of(path) end
end

---Adds each Lua file that is loaded from now on, but for perfscript's own, which its version stands for.
---@param found perf.Dependencies
function dependencies.watch_modules(found)
  table.insert(package.searchers, 2, function(name)
    local is_ours = name == "perf" or name:find "^perf%."
    local path = not is_ours and (package.searchpath(name, package.path) or package.searchpath(name, package.cpath))
    if path then dependencies.add(found, path) end
  end)
  for _, name in ipairs { "dofile", "loadfile" } do
    local original = _G[name]
    rawset(_G, name, function(path, ...)
      if type(path) == "string" then dependencies.add(found, path) end
      return original(path, ...)
    end)
  end
end

---Adds each place where a session has looked for symbols.
---@param found perf.Dependencies
---@param session perf.Session
function dependencies.add_symbols(found, session)
  for _, binary in ipairs(core.binaries.list(session)) do
    for _, attempt in ipairs(binary.attempts) do dependencies.add(found, attempt.path) end
  end
end

---Makes a test of whether some files are as they were. Most are shared by many results, and are looked at once.
---@return fun(earlier: perf.Dependencies): boolean
function dependencies.checker()
  local now = {}
  return function(earlier)
    for path, state in pairs(earlier) do
      dependencies.add(now, path)
      if now[path] ~= state then return false end
    end
    return true
  end
end

return dependencies
