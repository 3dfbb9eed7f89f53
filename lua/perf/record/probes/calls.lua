-- Where a function's arguments are when it is entered, and its result when it returns.
--
-- DWARF often says so only for the time after the prologue. Then the calling convention does, as far as the parameters
-- are plain numbers and pointers. A parameter whose place is in doubt gets no field.
local fields = require "perf.record.probes.fields"
local machines = require "perf.record.probes.machines"

local calls = {}

local MOST_LISTED = 16
local LARGEST_RESULT_IN_REGISTERS = 16

---Whole registers, as for a pointer, since nothing says how wide the values are.
---@param machine perf.record.Machine
---@return perf.record.Operand[]
local function plain_words(machine)
  local words, type = {}, "x" .. machine.word_size * 8
  for i = 1, machine.arguments[1] and MOST_LISTED or 0 do
    local distance = (i - #machine.arguments - 1) * machine.word_size
    local fetch = machine.arguments[i]
      or machine.first_on_stack and ("+%d(%%sp)"):format(machine.first_on_stack + distance)
    words[i] = fetch and { fetch = fetch, type = type } or nil
  end
  return words
end

---The position of the first parameter: a hidden pointer to a large result may come before it.
---@param machine perf.record.Machine
---@param signature perf.Signature
---@return integer?
local function first_position(machine, signature)
  local result = signature.result
  if result.kind ~= "other" or machine.number == machines.ARM64 then return 1 end
  if machine.number == machines.I386 or result.size > LARGEST_RESULT_IN_REGISTERS then return 2 end
  return signature.is_c and 1 or nil
end

---For each parameter up to the first structure, its position among the words that the convention passes.
---@param machine perf.record.Machine
---@param signature perf.Signature
---@return table<perf.Parameter, integer>
local function positions_of(machine, signature)
  local positions, position = {}, first_position(machine, signature)
  for _, parameter in ipairs(position and signature or {}) do
    if parameter.kind == "other" or parameter.kind == "void" then break end
    if parameter.kind ~= "float" then positions[parameter] = position end
    if machine.number == machines.I386 then -- everything is on the stack
      position = position + (parameter.size + 3) // 4
    elseif parameter.kind ~= "float" then
      position = position + 1
    end
  end
  return positions
end

---What DWARF says, if that can hold at the entry.
---@param machine perf.record.Machine
---@param parameter perf.Parameter
---@return string?
local function stated_place(machine, parameter)
  if parameter.constant then return ("\\%d"):format(parameter.constant) end
  local register = machine.registers[parameter.register]
  return machine.passes_in[register] and register or nil
end

---@param machine perf.record.Machine
---@param is_clone boolean
---@param signature? perf.Signature
---@return perf.record.Operands
function calls.arguments(machine, is_clone, signature)
  local words, named = plain_words(machine), {}
  local positions = signature and positions_of(machine, signature) or {}
  local is_conventional = not is_clone and not (signature and signature.has_own_convention)
  for parameter, position in pairs(positions) do
    local stated = stated_place(machine, parameter)
    if stated and words[position] and stated ~= words[position].fetch then is_conventional = false end
  end

  local numbered = is_conventional and words or {}
  for _, parameter in ipairs(signature or {}) do
    local position, type = positions[parameter], fields.type_of(parameter.kind, parameter.size)
    local fetch = stated_place(machine, parameter) or is_conventional and words[position] and words[position].fetch
    local operand = fetch and type and { name = parameter.name, fetch = fetch, type = type }
    if operand and position then numbered[position] = operand end
    if operand and operand.name then named[#named + 1] = operand end
  end
  return { numbered = numbered, count = #machine.arguments, named = named, word_size = machine.word_size }
end

---@param machine perf.record.Machine
---@param signature? perf.Signature
---@return perf.record.Operands
function calls.result(machine, signature)
  local result = signature and signature.result.kind ~= "void" and signature.result
    or { kind = "pointer", size = machine.word_size }
  local type = result.size <= machine.word_size and fields.type_of(result.kind, result.size)
  return {
    numbered = { type and { fetch = machine.result or "$retval", type = type } or nil }, count = 1, named = {},
    word_size = machine.word_size, is_result = true,
  }
end

return calls
