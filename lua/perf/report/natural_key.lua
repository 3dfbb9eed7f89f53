---Text that sorts as a person would sort the names: "run-2" before "run-10".
---@param name string
---@return string
return function(name)
  return (name:gsub("0*(%d+)", function(digits) return ("%03d"):format(#digits) .. digits end))
end
