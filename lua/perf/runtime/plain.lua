---A shallow copy of what `pairs` gives, as a plain table.
---@param value any
---@return table
return function(value)
  local plain = {}
  for key, member in pairs(value) do plain[key] = member end
  return plain
end
