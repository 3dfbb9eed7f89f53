-- A probed value of unknown type is its whole register, in which a negative `int` looks like a number above 2^31.
-- Only the user can tell which is meant, so a script that meets such a value is told how to give the type.
local registers = {}

local SIGN_OF_INT, BITS_OF_INT = 31, 32

---@param source perf.EventType
---@param field string
---@param value integer
---@return string
local function advice(source, field, value)
  local position = tonumber(field:match "%d+" or "0", 10)
  return ("%s of %s has no known type, and reads as %d. If it is the int %d, record %s(%s%s:int)"):format(
    field, source.name, value, value - (1 << BITS_OF_INT), source.name, ("_, "):rep(position), field)
end

---A handler for each untyped field of an event type that the script has the name of.
---@param source perf.EventType|string
---@param context perf.Context
---@return perf.Handler[]
function registers.checks(source, context)
  local checks = {}
  if type(source) == "string" or not (context.chunk and source.name:find "^u%l*probe:") then return checks end
  local script = string.dump(context.chunk, true)
  for _, field in ipairs(source.fields) do
    local name, is_told = field.name, false
    local is_register = field.size == 8 and not field.signed and (name == "retval" or name:find "^arg%d+$")
    checks[#checks + 1] = is_register and script:find(name, 1, true) and {
      values = { { kind = "field", name = name } },
      call = function(value)
        if is_told or value >> SIGN_OF_INT ~= 1 then return end
        is_told = true
        context:warn(advice(source, name, value))
      end,
    } or nil
  end
  return checks
end

return registers
