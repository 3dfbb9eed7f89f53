-- What a function does with its parameters.
--
-- Most handlers only read a few keys of theirs, as in `e.comm` or `d.sample.tid`. They cannot keep the event or tell
-- it from a table with those keys, so they can be spared the making of one.
local bytecode = require "perf.runtime.bytecode"

---@class perf.Usage what is done with a value
---@field keys table<string, perf.Usage> those that are read of it
---@field escapes? boolean something else is done with it too

local DEEPEST_KEY = 2

---Follows a value that is in a register before some instruction, on every path, until it is overwritten.
---@param code perf.Instruction[]
---@param strings table<integer, string>
---@return fun(usage: perf.Usage, depth: integer, register: integer, position: integer)
local function follower(code, strings)
  local visited = {}
  local function follow(usage, depth, register, position)
    local instruction, place = code[position], position << 8 | register
    visited[usage] = visited[usage] or {}
    if not instruction or usage.escapes or visited[usage][place] then return end
    visited[usage][place] = true

    local name = instruction.opcode.name
    if name == "MOVE" and instruction.b == register then
      follow(usage, depth, instruction.a, position + 1)
    elseif name == "GETFIELD" and instruction.b == register and depth < DEEPEST_KEY then
      local key = strings[instruction.c]
      usage.keys[key] = usage.keys[key] or { keys = {} }
      follow(usage.keys[key], depth + 1, instruction.a, position + 1)
    elseif bytecode.may_read(instruction, register) then
      usage.escapes = true
    end
    if instruction.opcode.sets_a and instruction.a == register then return end
    for _, next_position in ipairs(instruction.next) do follow(usage, depth, register, next_position) end
  end
  return follow
end

---@param handler function
---@return perf.Usage[]?
local function analyse(handler)
  local info = debug.getinfo(handler, "Su")
  if info.what == "C" or info.isvararg or string.packsize "jn" ~= 16 then return nil end
  local code, strings = bytecode.of(handler)
  local makes_closure = false -- which may capture any register
  for _, instruction in ipairs(code) do makes_closure = makes_closure or instruction.opcode.name == "CLOSURE" end

  local usages, follow = {}, follower(code, strings)
  for parameter = 1, info.nparams do
    usages[parameter] = { keys = {}, escapes = makes_closure }
    follow(usages[parameter], 0, parameter - 1, 1)
  end
  return usages
end

local known = setmetatable({}, { __mode = "k" })

---@param handler function
---@return perf.Usage[]? usages one for each parameter; nil if it takes any number of arguments
return function(handler)
  known[handler] = known[handler] or analyse(handler)
  return known[handler]
end
