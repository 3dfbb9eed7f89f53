-- Makes a misspelt key an error, while one that is merely not recorded stays nil.
local core = require "perf.core"

local strict = {}

---@param what string
---@param key any
---@param names string[]
---@param level integer as for `error`, counted from the caller
function strict.no_such_key(what, key, names, level)
  local nearest = core.spelling.nearest(tostring(key), names)
  error(("%s has no key '%s' (did you mean '%s'?)"):format(what, key, nearest), level + 1)
end

---A metatable for tables that may have the keys in `words`.
---@param what string
---@param words string separated by spaces
---@param methods? table<string, function>
---@return table
function strict.metatable(what, words, methods)
  local names, known = {}, {}
  for name in words:gmatch "%S+" do
    names[#names + 1], known[name] = name, true
  end
  return {
    __index = function(_, key)
      if methods and methods[key] then return methods[key] end
      if not known[key] and not math.type(key) then strict.no_such_key(what, key, names, 2) end
    end,
    __tostring = core.events.described.__tostring,
  }
end

return strict
