-- The names that print formats give to the values of fields, for flag_str and symbol_str.
local core = require "perf.core"

local names = {}

---@alias perf.ValueNames { delimiter: string?, [integer]: { value: integer, name: string } }
---@alias perf.EventValueNames { flags: table<string, perf.ValueNames>, symbols: table<string, perf.ValueNames> }

---Each tracepoint's names by field, under the name of its handler.
---@param session perf.Session
---@return table<string, perf.EventValueNames>
function names.of(session)
  local by_event = {}
  for i in ipairs(session.events) do
    local flags, symbols = core.compat.value_names(session, i)
    if flags then by_event[core.compat.handler_name(session, i)] = { flags = flags, symbols = symbols } end
    for _, list in pairs(flags or {}) do
      table.sort(list, function(a, b) return math.ult(a.value, b.value) end)
    end
  end
  return by_event
end

---@param list perf.ValueNames
---@param value integer
---@return string
function names.symbol(list, value)
  for _, entry in ipairs(list) do
    if entry.value == value then return entry.name end
  end
  return ""
end

---@param list perf.ValueNames
---@param value integer
---@return string
function names.flags(list, value)
  if value == 0 then return names.symbol(list, 0) end
  local set = {}
  for _, entry in ipairs(list) do
    if entry.value ~= 0 and value & entry.value == entry.value then
      set[#set + 1] = entry.name
      value = value & ~entry.value
    end
  end
  return table.concat(set, (list.delimiter or "") ~= "" and " " .. list.delimiter .. " " or "")
end

return names
