---`tostring` for anything that `pairs` works on: "a=1 b=text c=[1, 2]".
---@param value any
---@return string
local function describe(value)
  local parts = {}
  for key, member in pairs(value) do
    if type(member) == "table" and not getmetatable(member) then
      member = (member[1] == nil and "{%s}" or "[%s]"):format(describe(member))
    end
    if type(member) == "string" and member:find "%c" then member = ("%q"):format(member) end
    parts[#parts + 1] = math.type(key) and tostring(member) or key .. "=" .. tostring(member)
  end
  if type(value) == "table" and value[1] ~= nil then return table.concat(parts, ", ") end
  if type(value) == "table" then table.sort(parts) end
  return table.concat(parts, " ")
end

return describe
