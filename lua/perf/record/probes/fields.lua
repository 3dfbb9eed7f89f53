-- The fields of a probe: what each is called, and how the kernel is to fetch it.
local failure = require "perf.runtime.failure"

local fields = {}

---A value, where the probe finds it.
---@class perf.record.Operand
---@field fetch string in the kernel's notation, such as "%di" or "+8(%sp)"
---@field type string the kernel's, such as "s32"; or "string" if the value points to one
---@field name? string as DWARF has it

---@alias perf.record.Field { name: string, fetch: string, type: string, is_listed: boolean? }

local MAX_NAME_LENGTH = 32 -- the kernel's

---@param kind string that of a perf.Parameter
---@param size integer
---@return string? type the kernel's, if it has one
function fields.type_of(kind, size)
  local letter = ({ signed = "s", unsigned = "u", pointer = "x" })[kind]
  local is_whole = size == 1 or size == 2 or size == 4 or size == 8
  return kind == "string" and kind or letter and is_whole and letter .. size * 8 or nil
end

---@param name string as written in a list
---@param word_size integer
---@return string
local function listed_type(name, word_size)
  local bits = word_size * 8
  local type = ({ string = name, int = "s32", unsigned = "u32", long = "s" .. bits, pointer = "x" .. bits })[name]
    or ({ ["8"] = name, ["16"] = name, ["32"] = name, ["64"] = name })[name:match "^[sux](%d+)$"]
  return failure.check(type,
    ("there is no type '%s': use string, pointer, int, unsigned, long, s8 to s64, or u8 to u64"):format(name))
end

---@param name string
---@return boolean
local function is_usable(name)
  return #name <= MAX_NAME_LENGTH and name:find "^[%a_][%w_]*$" ~= nil and not name:find "^common_"
    and not name:find "^__probe_"
end

---Adds a field, unless it is there. What the user has listed goes before what was worked out.
---@param list perf.record.Field[]
---@param field perf.record.Field
function fields.add(list, field)
  for i, known in ipairs(list) do
    if known.name == field.name then
      if known.is_listed and field.is_listed and (known.fetch ~= field.fetch or known.type ~= field.type) then
        failure.raise(("the field '%s' is given two meanings"):format(field.name))
      end
      list[i] = field.is_listed and field or known
      return
    end
  end
  list[#list + 1] = field
end

---@class perf.record.Operands
---@field numbered table<integer, perf.record.Operand> from 1, with gaps where a value cannot be had
---@field count integer how many of those get a field of their own accord
---@field named perf.record.Operand[]
---@field word_size integer
---@field is_result? boolean the one that is numbered is `retval`

---@param operands perf.record.Operands
---@param list? { name: string, type: string? }[]
---@return perf.record.Field[]
function fields.of(operands, list)
  local result = {}
  list = list or {}
  for i = 1, math.max(operands.count, #list) do
    local operand, listed = operands.numbered[i], list[i]
    if listed and not operand then failure.raise(("the value for '%s' cannot be read there"):format(listed.name)) end
    if operand then
      local type = listed and listed.type and listed_type(listed.type, operands.word_size) or operand.type
      local as_number = type == "string" and listed_type("pointer", operands.word_size) or type
      local name = operands.is_result and "retval" or "arg" .. i - 1
      fields.add(result, { name = name, fetch = operand.fetch, type = as_number })
      if listed and listed.name ~= "_" then
        if not is_usable(listed.name) then failure.raise(("a field cannot be called '%s'"):format(listed.name)) end
        fields.add(result, { name = listed.name, fetch = operand.fetch, type = type, is_listed = true })
      end
    end
  end
  for _, operand in ipairs(operands.named) do
    if is_usable(operand.name) and operand.name ~= "sp" then fields.add(result, operand) end
  end
  return result
end

---The fields as the end of a line for uprobe_events.
---@param list perf.record.Field[]
---@return string
function fields.arguments(list)
  local words = {}
  for i, field in ipairs(list) do
    words[i] = (field.type == "string" and "%s=+0(%s):%s" or "%s=%s:%s"):format(field.name, field.fetch, field.type)
  end
  return table.concat(words, " ")
end

---"arg0:s64, path:string". Probes can be one event if this is the same for all.
---@param list perf.record.Field[]
---@return string
function fields.describe(list)
  local words = {}
  for i, field in ipairs(list) do words[i] = field.name .. ":" .. field.type end
  return table.concat(words, ", ")
end

return fields
