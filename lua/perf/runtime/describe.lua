-- `tostring` for anything that `pairs` works on: "a=1 b=text c=[1, 2] d={e=3}".
local core = require "perf.core"

---@param value any
---@return boolean
local function is_ours_to_describe(value)
  local metatable = type(value) == "table" and (getmetatable(value) or {})
  return type(metatable) == "table" and (metatable.__tostring or core.events.described.__tostring)
    == core.events.described.__tostring
end

---@param value any
---@param enclosing table<any, true> the values that it is inside
---@return string
local function describe(value, enclosing)
  if enclosing[value] then return "..." end
  local is_inner = next(enclosing) ~= nil
  local elements, members = {}, {}
  enclosing[value] = true
  for key, member in pairs(value) do
    local text = is_ours_to_describe(member) and describe(member, enclosing) or tostring(member)
    if type(member) == "string" and member:find "%c" then text = ("%q"):format(member) end
    if key == #elements + 1 then elements[key] = text else table.insert(members, tostring(key) .. "=" .. text) end
  end
  enclosing[value] = nil
  if type(value) == "table" then table.sort(members) end
  local array = ("[%s]"):format(table.concat(elements, ", "))
  if not members[1] then return array end
  if elements[1] then table.insert(members, 1, array) end
  return (is_inner and "{%s}" or "%s"):format(table.concat(members, " "))
end

---@param value any
---@return string
return function(value)
  return describe(value, {})
end
