---A plain table of what `pairs` gives, for a value that works its keys out when they are read.
---@param value any
---@return table
return function(value)
  local plain = {}
  for key, member in pairs(value) do plain[key] = member end
  return plain
end
