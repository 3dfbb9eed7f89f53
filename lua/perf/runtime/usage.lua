-- What a function does with its parameters, read from its bytecode.
--
-- Most handlers only read a few keys of `e` and `f`, as in `e.comm`. They cannot keep the event or
-- tell it from a table with those keys, so they can be spared the making of one. The format is
-- that of Lua 5.4's ldump.c and lopcodes.h, which is the same in all its releases.

local GETFIELD, CLOSURE = 14, 79

---@param list string of numbers and ranges
---@return table<integer, true>
local function opcodes(list)
  local set = {}
  for first, last in list:gmatch "(%d+)%-?(%d*)" do
    for opcode = tonumber(first), tonumber(last) or tonumber(first) do set[opcode] = true end
  end
  return set
end

-- Which operands name registers. An operand that starts a range of them counts as its first.
local A_IS_NOT = opcodes "15 56 71 81 82"
local B_IS = opcodes "0 12-14 16 20-46 49-52 57-59 67"
local C_IS = opcodes "12 34-45"
local C_IS_UNLESS_CONSTANT = opcodes "15-18 20"

---@param handler function
---@return integer[] code
---@return table<integer, string> strings the constants that are, from 0
local function disassemble(handler)
  local dump, at = string.dump(handler, true), 33
  local function take(format)
    local value
    value, at = string.unpack(format, dump, at)
    return value
  end
  local function size()
    local value = 0
    repeat
      local byte = take "B"
      value = value << 7 | byte & 0x7f
    until byte >= 0x80
    return value
  end

  for _ = 1, 3 do size() end -- the source's name, and its first and last line
  at = at + 3
  local code, strings = {}, {}
  for i = 1, size() do code[i] = take "=I4" end
  for i = 0, size() - 1 do
    local kind = take "B" & 0xf
    if kind == 4 then
      strings[i] = take("c" .. size() - 1)
    elseif kind == 3 then
      take "c8"
    end
  end
  return code, strings
end

---For each parameter, the keys that are read of it, or false if anything else is done with it.
---@param handler function
---@return (string[]|false)[]? nil if that cannot be told
return function(handler)
  local info = debug.getinfo(handler, "Su")
  if info.what == "C" or info.isvararg or string.packsize "jn" ~= 16 then return nil end

  local usage, code, strings = {}, disassemble(handler)
  for i = 1, info.nparams do usage[i] = {} end
  local function escapes(register)
    if register < info.nparams then usage[register + 1] = false end
  end

  for _, instruction in ipairs(code) do
    local opcode, a, b, c = instruction & 0x7f, instruction >> 7 & 0xff, instruction >> 16 & 0xff, instruction >> 24
    local keys = usage[b + 1]
    if opcode == CLOSURE then return nil end
    if opcode == GETFIELD and keys then
      if not keys[strings[c]] then table.insert(keys, strings[c]) end
      keys[strings[c]] = true
    elseif B_IS[opcode] then
      escapes(b)
    end
    if not A_IS_NOT[opcode] then escapes(a) end
    if C_IS[opcode] or C_IS_UNLESS_CONSTANT[opcode] and instruction & 0x8000 == 0 then escapes(c) end
  end
  return usage
end
