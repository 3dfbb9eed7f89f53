local folder = select(2, ...):match "^.*/" .. "assets/"

---The content of a file in lua/perf/assets.
---@param name string
---@return string
return function(name)
  local file <close> = assert(io.open(folder .. name, "rb"))
  return file:read "a"
end
