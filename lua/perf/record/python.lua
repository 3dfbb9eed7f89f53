-- Brings the reader of Python processes into a recording: its events, and the shim in a command's environment.
local abi = require "perf.format.abi"
local core = require "perf.core"
local events = require "perf.record.events"
local lists = require "perf.runtime.lists"
local system = require "perf.record.system"
local tracepoint = require "perf.format.tracepoint"

local python = {}

local SAMPLE = abi.SAMPLE
local GROUP = "python"
local DEFAULT_FREQUENCY, MAX_FREQUENCY = 1000, 10000
local DESCRIPTORS = 1 << 14 -- a few for each process

-- A build folder and the single file have the shim beside the Lua files.
local lua_folder = select(2, ...):match "^(.*)/perf/record/":gsub("/lua%-source$", "")

---Adds to the processes of -p their children that exist already, such as the workers of a server.
---@param plan perf.record.Plan
function python.add_children(plan)
  if not plan.pids then return end
  local children, is_listed = {}, {}
  for _, pid in ipairs(plan.no_inherit and {} or system.ids "/proc") do
    local parent = (system.process(pid) or {}).parent or 0
    children[parent] = children[parent] or {}
    table.insert(children[parent], pid)
  end
  plan.named_pids = lists.copy(plan.pids)
  is_listed[assert(system.process "self").pid] = true
  for _, pid in ipairs(plan.pids) do is_listed[pid] = true end
  for _, pid in ipairs(plan.pids) do -- which grows
    for _, child in ipairs(children[pid] or {}) do
      if not is_listed[child] then table.insert(plan.pids, child) end
      is_listed[child] = true
    end
  end
end

---Reading Python needs no perf events, so it goes on where they are forbidden.
---@param plan perf.record.Plan
function python.settle_events(plan)
  if plan.switch_events and not (plan.events[1] or plan.probes[1]) then
    plan.events = events.find "dummy"
  elseif plan.python == "stacks" and not plan.specs and not core.python.may_open_events() then
    plan:warn "perf events are forbidden here, so only Python code is sampled"
    plan.events = {}
  end
end

---@param format perf.core.PythonEvent
---@param plan perf.record.Plan
---@return perf.record.Event
local function event_of(format, plan)
  local name, fields = GROUP .. ":" .. format.name, {}
  for i, number in ipairs(format.numbers) do fields[i] = (number == "gil" and "void * " or "s64 ") .. number end
  fields[#fields + 1] = format.text and "__data_loc char[] " .. format.text
  local carries = SAMPLE.IDENTIFIER | SAMPLE.IP | SAMPLE.TID | SAMPLE.TIME | SAMPLE.CPU | SAMPLE.RAW
  local attr = {
    type = abi.TYPE.TRACEPOINT, config = format.tracepoint_id, sample_period = 1, sample_id_all = true,
    sample_type = carries | (format.has_stack and SAMPLE.PERIOD | SAMPLE.CALLCHAIN or 0),
    sample_max_stack = format.has_stack and core.python.max_frames or nil,
    read_format = abi.READ.ID, use_clockid = true, clockid = abi.CLOCKS[plan.clock],
  }
  return {
    name = name, group = GROUP, type = attr.type, config = attr.config, modifiers = "",
    format = tracepoint.new(name, format.tracepoint_id, fields, {}).format,
    attr = abi.pack_attr("=", attr), ids = string.pack("=i8", format.sample_id),
  }
end

-- Which of the watcher's events each kind of watch writes.
local WRITES = {
  gil = function(name) return name ~= "stack" and name ~= "parked" end,
  holders = function(name) return name == "gil_holder" or name == "process" or name == "thread" end,
  stacks = function(name) return not name:find "^gil_" and name ~= "parked" end,
  threads = function(name) return not name:find "^gil_" end,
}

---@class perf.record.Python
---@field variables table<string, string> for the command's environment
---@field private plan perf.record.Plan
---@field private watching "gil"|"holders"|"stacks"|"threads"
---@field private watcher perf.core.PythonWatcher
---@field private describes_tasks boolean
local Python = {}
Python.__index = Python

---Adds the reader's events to those that the kernel has opened.
---@param plan perf.record.Plan
---@return perf.core.PythonWatcher producer
function Python:join(plan)
  self.describes_tasks = plan.events[1] == nil
  for _, format in ipairs(core.python.events) do
    if WRITES[self.watching](format.name) then table.insert(plan.events, event_of(format, plan)) end
  end
  return self.watcher
end

---@param child integer? the command's process
function Python:start(child)
  local plan = self.plan
  core.record.raise_descriptor_limit(DESCRIPTORS)
  self.watcher:start {
    pids = plan.named_pids or { not plan.all and child or nil }, are_named = plan.pids ~= nil,
    has_everyone = plan.all, has_descendants = not plan.no_inherit, describes_tasks = self.describes_tasks,
    frequency = math.min(plan.frequency or DEFAULT_FREQUENCY, MAX_FREQUENCY),
    clock = abi.CLOCKS[plan.clock], first_id = string.unpack("=i8", plan.events[1].ids),
  }
end

function Python:close()
  self.watcher:close()
end

---@return string? path one that the command's loader can open
---@return string? problem
local function find_shim()
  local path = lua_folder .. "/" .. core.python.shim_file
  if not core.system.stat(path) then path = core.python.shim_folder .. "/" .. core.python.shim_file end
  local file <close>, problem = io.open(path, "rb")
  if not file then return nil, problem end
  return core.shim.for_loader(core.system.realpath(path) or path, file:read "a")
end

---The variables that load the shim. It comes last, so that the program's own libraries keep their place.
---@param watcher perf.core.PythonWatcher
---@return table<string, string>? variables
---@return string? problem
local function shim_variables(watcher)
  local shim, why_not = find_shim()
  if not shim then return nil, why_not end
  local value, problem = watcher:listen()
  if not value then return nil, problem end
  local own = os.getenv "LD_PRELOAD" or ""
  return { LD_PRELOAD = own == "" and shim or own .. ":" .. shim, [core.python.shim_variable] = value }
end

---@param plan perf.record.Plan
---@return perf.record.Python
function python.new(plan)
  local watching = plan.python ~= "gil" and plan.python or plan.is_exact and plan.probes[1] and "holders" or "gil"
  local watcher = core.python.watcher(watching)
  local variables, problem
  if watching == "gil" and plan.starts_at_exec then variables, problem = shim_variables(watcher) end
  if problem then plan:warn(problem .. ", so the GIL is sampled") end
  return setmetatable({ plan = plan, watching = watching, watcher = watcher, variables = variables or {} }, Python)
end

return python
