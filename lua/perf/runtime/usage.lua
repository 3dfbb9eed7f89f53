-- What a function does with its parameters.
--
-- Most handlers only read a few keys of theirs, as in `e.comm` or `d.sample.tid`. They cannot keep the event or tell
-- it from a table with those keys, so they can be spared the making of one. The same holds of one that passes it to
-- a helper which only reads keys.
local bytecode = require "perf.runtime.bytecode"
local memo = require "perf.models.memo"

---@class perf.Usage what is done with a value
---@field keys table<string, perf.Usage> those that are read of it
---@field escapes? boolean something else is done with it too

---@class perf.Follower
---@field chunk? function the script, whose local functions a value is followed into
---@field visited table<perf.Usage, table<function, table<integer, true>>>
local Follower = {}
Follower.__index = Follower

local DEEPEST_KEY = 2

---Whether a function, or one inside it, assigns to an upvalue of this name.
---@param prototype perf.Prototype
---@param name string
---@return boolean
local function assigns(prototype, name)
  for _, instruction in ipairs(prototype.code) do
    if instruction.opcode.name == "SETUPVAL" and prototype.upvalues[instruction.b] == name then return true end
  end
  for _, inner in ipairs(prototype.inner) do
    if assigns(inner, name) then return true end
  end
  return false
end

---The upvalue that a call calls, if it can call nothing else.
---@param code perf.Instruction[]
---@param call integer its position
---@return integer? number
local function called_upvalue(code, call)
  local load = call - 1
  while code[load] and code[load].a ~= code[call].a do load = load - 1 end
  if not code[load] or code[load].opcode.name ~= "GETUPVAL" then return nil end
  for position, instruction in ipairs(code) do
    for _, target in ipairs(instruction.next) do
      if target > load and target <= call and (position < load or position > call) then return nil end
    end
  end
  return code[load].b
end

---The function that a call calls, if that is a local of the script which keeps its value from now on.
---@param caller function
---@param call integer its position
---@return function?
function Follower:helper(caller, call)
  local number = self.chunk and called_upvalue(assert(bytecode.of(caller)).code, call)
  if not number or debug.getinfo(caller, "S").source ~= debug.getinfo(self.chunk, "S").source then return nil end
  local name, helper = debug.getupvalue(caller, number + 1)
  return type(helper) == "function" and not assigns(assert(bytecode.of(self.chunk)), name) and helper or nil
end

---Follows a value into a function, as one of its arguments.
---@param usage perf.Usage
---@param depth integer of keys, from the handler's own parameter
---@param action function
---@param parameter integer from 1
function Follower:enter(usage, depth, action, parameter)
  local prototype, info = bytecode.of(action), debug.getinfo(action, "u")
  if not prototype or info.isvararg or prototype.inner[1] then -- a closure may capture any register
    usage.escapes = true
  elseif parameter <= info.nparams then
    self:follow(usage, depth, action, parameter - 1, 1)
  end
end

---Follows a value that is in a register before some instruction, on every path, until it is overwritten.
---@param usage perf.Usage
---@param depth integer
---@param action function
---@param register integer
---@param position integer
function Follower:follow(usage, depth, action, register, position)
  local prototype, visited, place = assert(bytecode.of(action)), self.visited[usage][action], position << 8 | register
  local instruction = prototype.code[position]
  if not instruction or usage.escapes or visited[place] then return end
  visited[place] = true

  local name = instruction.opcode.name
  local helper = (name == "CALL" or name == "TAILCALL") and register > instruction.a and self:helper(action, position)
  if helper then return self:enter(usage, depth, helper, register - instruction.a) end
  if name == "MOVE" and instruction.b == register then
    self:follow(usage, depth, action, instruction.a, position + 1)
  elseif name == "GETFIELD" and instruction.b == register and depth < DEEPEST_KEY then
    local key = prototype.strings[instruction.c]
    usage.keys[key] = usage.keys[key] or { keys = {} }
    self:follow(usage.keys[key], depth + 1, action, instruction.a, position + 1)
  elseif bytecode.may_read(instruction, register) then
    usage.escapes = true
  end
  if instruction.opcode.sets_a and instruction.a == register then return end
  for _, next_position in ipairs(instruction.next) do self:follow(usage, depth, action, register, next_position) end
end

---@param handler function
---@param chunk? function the top level of the script, which has ended
---@return perf.Usage[]? usages one for each parameter; nil if it takes any number of arguments
return function(handler, chunk)
  local info = debug.getinfo(handler, "u")
  if info.isvararg then return nil end
  local visited = memo(function()
    return memo(function() return {} end)
  end)
  local usages, follower = {}, setmetatable({ chunk = chunk, visited = visited }, Follower)
  for parameter = 1, info.nparams do
    usages[parameter] = { keys = {} }
    follower:enter(usages[parameter], 0, handler, parameter)
  end
  return usages
end
