-- Each thread's time, by state and by the stack on which it was spent.
local perf = require "perf"
local events = require "perf.profile.events"
local memo = require "perf.models.memo"
local sched = require "perf.sched"

local NO_STACK = {} ---@type any

---@alias perf.sched.Weights table<any, any> by stack; its array part has the stacks in order of appearance

---@class perf.sched.Stacks
---@field model perf.sched.Model
---@field package weights table<perf.sched.State, table<perf.sched.Thread, perf.sched.Weights>>
local Stacks = {}
Stacks.__index = Stacks

local function charge(weights, stack, amount)
  if not weights[stack] then weights[#weights + 1], weights[stack] = stack, 0 end
  weights[stack] = weights[stack] + amount
end

local function visit_state(self, thread, state, visit)
  local weights, is_sampled = self.weights[state][thread], state == "running"
  local left, total = is_sampled and sched.totals(thread, self.model:now()).running or thread[state], 0
  for _, stack in ipairs(weights) do total = total + weights[stack] end
  for _, stack in ipairs(weights) do
    local weight = weights[stack]
    -- Samples share the time on the CPU, to the nanosecond.
    local ns = not is_sampled and weight or weight == total and left or math.floor(left * (weight / total))
    left, total = left - ns, total - weight
    if ns > 0 then visit(state, stack, ns) end
  end
  if left > 0 then visit(state, NO_STACK, left) end
end

---Calls `visit` with each part of the thread's time. What no stack explains has an empty one.
---@param thread perf.sched.Thread
---@param visit fun(state: perf.sched.State, stack: any, ns: integer)
function Stacks:each(thread, visit)
  for _, state in ipairs(sched.STATES) do
    if self.weights[state] then visit_state(self, thread, state, visit) end
  end
end

-- A Python stack that was read while a thread was off the CPU holds until that thread runs again.
local function follow_waits(self, hooks, has_python)
  local parked = {}
  for _, state in ipairs { "sleeping", "blocked", "runnable", "unknown" } do
    local by_thread = self.weights[state]
    hooks[state] = (by_thread or has_python) and function(thread, start, stop, next)
      if by_thread then charge(by_thread[thread], parked[thread] or thread.stack or NO_STACK, stop - start) end
      if next == "running" then parked[thread] = nil end
    end or nil
  end
  if not has_python then return end
  perf.on("python:parked", function(e)
    local thread = self.model:thread(e)
    if thread and thread.state and thread.state ~= "running" and e.callpath[1].python then
      parked[thread] = e.callpath
    end
  end)
end

local function follow_runs(self, session, has_python)
  local clock = session:find "cpu-clock" or session:find "task-clock" or session:find "*cycles*"
  local python = has_python and session:find(events.PYTHON)
  local function add(e)
    local thread = self.model:thread(e)
    if thread then charge(self.weights.running[thread], e.callpath or NO_STACK, e.period or 1) end
  end
  if python and (not clock or events.is_clock(clock)) then
    local samples = require "perf.profile.python"(python, { clock }, nil, add)
    perf.on("end", function() samples:finish() end)
  elseif clock then
    perf.on(clock, add)
  end
end

---Follows a recording that has begun.
---@param session any
---@param states perf.sched.State[]
---@param is_native? boolean show the interpreter's functions, and not Python's
---@return perf.sched.Stacks
return function(session, states, is_native)
  local self = setmetatable({ weights = {} }, Stacks)
  local hooks = { stacks = true } ---@type table<string, any>
  local has_python = not is_native and session:find "python:parked" ~= nil
  for _, state in ipairs(states) do self.weights[state] = memo(function() return {} end) end
  if sched.stack_event(session) then follow_waits(self, hooks, has_python) end
  self.model = sched.attach(hooks)
  if self.weights.running then follow_runs(self, session, has_python) end
  return self
end
