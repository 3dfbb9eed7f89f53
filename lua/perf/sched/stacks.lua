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
---@field package unwoken table<perf.sched.State, table<perf.sched.Thread, perf.sched.Weights>> sleeps with no wake-up
local Stacks = {}
Stacks.__index = Stacks

local function weights_by_thread()
  return memo(function() return {} end)
end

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

-- Any part of a sleep whose wake-up is missing may have been a wait for a CPU.
local function visit_sleeps(self, thread, state, visit)
  local is_all_in_doubt = not self.model:knows_runnable(thread)
  local unwoken = sched.may_hide_waits(thread) and self.unwoken[state][thread] or {}
  visit_state(self, thread, state, function(_, stack, ns)
    local in_doubt = is_all_in_doubt and ns or unwoken[stack] or 0
    if in_doubt > 0 then visit(state .. " or runnable", stack, in_doubt) end
    if ns > in_doubt then visit(state, stack, ns - in_doubt) end
  end)
end

---Calls `visit` with each part of the thread's time. What no stack explains has an empty one. The state of a sleep
---whose wake-up is missing ends in " or runnable".
---@param thread perf.sched.Thread
---@param visit fun(state: string, stack: any, ns: integer)
function Stacks:each(thread, visit)
  for _, state in ipairs(sched.STATES) do
    local visit_parts = self.unwoken[state] and visit_sleeps or visit_state
    if self.weights[state] then visit_parts(self, thread, state, visit) end
  end
end

-- A Python stack that was read while a thread was off the CPU holds until that thread runs again.
local function follow_waits(self, hooks, has_python)
  local parked = {}
  for _, state in ipairs { "sleeping", "blocked", "runnable", "unknown" } do
    local by_thread, unwoken = self.weights[state], self.unwoken[state]
    hooks[state] = (by_thread or has_python) and function(thread, start, stop, next)
      local stack = parked[thread] or thread.stack or NO_STACK
      if by_thread then charge(by_thread[thread], stack, stop - start) end
      if next ~= "running" then return end
      if unwoken then charge(unwoken[thread], stack, stop - start) end
      parked[thread] = nil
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
  self.unwoken = { sleeping = weights_by_thread(), blocked = weights_by_thread() }
  local hooks = { stacks = true } ---@type table<string, any>
  local has_python = not is_native and session:find "python:parked" ~= nil
  for _, state in ipairs(states) do self.weights[state] = weights_by_thread() end
  follow_waits(self, hooks, has_python)
  self.model = sched.attach(hooks)
  if self.weights.running then follow_runs(self, session, has_python) end
  return self
end
