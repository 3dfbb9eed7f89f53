-- What to record: the command line and the script's declaration, made into one table.
local attr = require "perf.record.attr"
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local lists = require "perf.runtime.lists"
local probes = require "perf.record.probes"
local select_events = require "perf.record.selection"
local system = require "perf.record.system"
local terms = require "perf.record.terms"
local wakeups = require "perf.record.wakeups"

local plan = {}

---@class perf.record.Settings
---@field command? string[]
---@field pids? integer[]
---@field tids? integer[]
---@field user? string
---@field cgroups? string[]
---@field all? boolean
---@field cpus? integer[]
---@field specs? string[] the events that were asked for
---@field filters? table<integer, string> by index into `specs`
---@field frequency? integer
---@field period? integer
---@field call_graph? perf.record.CallGraph
---@field stack_size? integer
---@field max_stack? integer
---@field user_callchains? boolean
---@field kernel_callchains? boolean
---@field privilege? "u"|"k" the modifier of counters that have none
---@field branches? integer a branch_sample_type
---@field branch_kinds? string the same, as it was typed
---@field weight? boolean
---@field wakeups? boolean
---@field open_files? boolean
---@field switch_events? boolean
---@field keeping? perf.record.Keeping
---@field data? boolean
---@field phys_data? boolean
---@field no_inherit? boolean
---@field clock? string
---@field ring_size? integer
---@field interval_ms? integer
---@field jobs? integer
---@field delay_ms? integer
---@field duration_ms? integer
---@field max_size? integer
---@field compression? integer zstd's level
---@field python? "gil"|"stacks"|"threads" what to read from the CPython processes
---@field is_exact? boolean the script's `record.exact` applies

---@class perf.record.Plan: perf.record.Settings
---@field named_pids? integer[] those of -p, before the reader of Python added their children
---@field events perf.record.Event[]
---@field probes perf.record.Probe[]
---@field cpus integer[]
---@field threads integer[]
---@field only_some_cpus boolean
---@field counting? boolean
---@field starts_at_exec boolean
---@field data_maps? boolean
---@field registers? integer
---@field unwinds? boolean stacks are unwound while recording
---@field copy_size? integer then, how many bytes of each the kernel copies
---@field descriptors integer
---@field forbidden_threads integer
---@field lacks table<string, perf.record.Event> the features that the kernel has rejected, and for which event
---@field warnings string[] each once; they matter only if the recording starts
local Plan = {}
Plan.__index = Plan

---@param text string
function Plan:warn(text)
  for _, given in ipairs(self.warnings) do
    if given == text then return end
  end
  table.insert(self.warnings, text)
end

---The threads to open events on, as of now. -1 is all of them.
---@param child integer?
---@return integer[]
function Plan:list_threads(child)
  if self.tids then return self.tids end
  if not self.pids then return { self.all and -1 or child } end
  local threads = {}
  for _, pid in ipairs(self.pids) do
    local more = system.ids(("/proc/%d/task"):format(pid))
    lists.append(threads, more)
  end
  return threads
end

---Whether the events wait while names and maps are already being recorded: for -D, or for the long look at all that
---is running on the machine.
---@return boolean
function Plan:starts_late()
  return self.delay_ms ~= nil or self.all or self.counting and not self.starts_at_exec or false
end

---Whether a process of -p has a thread that is not among `threads`.
---@return boolean
function Plan:has_new_threads()
  local listed = {}
  for _, tid in ipairs(self.threads) do listed[tid] = true end
  for _, tid in ipairs(self.pids and self:list_threads() or {}) do
    if not listed[tid] then return true end
  end
  return false
end

---@type table<string, any>
local DEFAULTS = { interval_ms = 1000, clock = "monotonic" }
local PYTHON_VIEWS = { gil = true, stacks = true, threads = true }
local DECLARABLE = {
  optional_events = "table", switch_events = "boolean", call_graph = "string", frequency = "number", period = "number",
  data = "boolean", phys_data = "boolean", counting = "boolean", probes = "function",
  wakeups = "boolean", open_files = "boolean", python = "string", exact = "table", check = "function",
}

local function check_declared(declared)
  for key, value in pairs(declared) do
    if not DECLARABLE[key] then failure.raise(("the script declares record.%s, which is not a setting"):format(key)) end
    if type(value) ~= DECLARABLE[key] then
      failure.raise(("the script's record.%s must be a %s"):format(key, DECLARABLE[key]))
    end
  end
  if declared.python and not PYTHON_VIEWS[declared.python] then
    failure.raise([[the script's record.python must be "gil", "stacks" or "threads"]])
  end
  if declared.call_graph and not terms.CALL_GRAPHS[declared.call_graph] then
    failure.raise([[the script's record.call_graph must be "unwind", "fp" or "dwarf"]])
  end
end

-- A thread's id stands for its process.
local function processes_of(ids)
  local pids = {}
  for i, id in ipairs(ids) do
    local pid = tonumber((system.read(("/proc/%d/status"):format(id)) or ""):match "\nTgid:%s*(%d+)" or "")
    pids[i] = failure.check(pid, ("there is no process %d"):format(id))
  end
  return lists.unique(pids)
end

local function targets_of(self)
  local targets = {}
  for i, pid in ipairs(self.pids or {}) do targets[i] = { pid = pid } end
  targets[1] = targets[1] or self.all and { all = true } or { command = self.command }
  return targets
end

local function check_targets(self, script, check)
  for _, target in ipairs(targets_of(self)) do script:call(check, target) end
  script:check()
end

local function choose_probes(self, script, chooser)
  local chosen = {}
  for _, target in ipairs(targets_of(self)) do
    local list = script:call(chooser, target) or {}
    script:check()
    probes.check(list)
    lists.append(chosen, list)
  end
  for _, warning in ipairs(script.warnings) do self:warn(warning) end
  return lists.unique(chosen, function(probe) return probes.definition(probe, probes.GROUP) end)
end

local function choose_cpus(self)
  local online, is_online = system.cpus "online", {}
  for _, cpu in ipairs(online) do is_online[cpu] = true end
  for _, cpu in ipairs(self.cpus or {}) do
    if not is_online[cpu] then failure.raise(("CPU %d is not online, or is named twice"):format(cpu)) end
    is_online[cpu] = nil
  end
  return self.cpus or self.counting and not self.all and { -1 } or online
end

local function choose_processes(self)
  if not self.user then return (self.pids or self.tids) and processes_of(self.pids or self.tids) end
  local uid = self.user:find "^%d+$" and math.tointeger(tonumber(self.user)) or core.record.user_id(self.user)
  local pids = system.processes_of_user(failure.check(uid, "there is no user " .. self.user))
  return failure.check(pids[1] and pids, ("the user %s has no processes"):format(self.user))
end

-- The reader of Python watches whole processes, from the start.
local function check_python(self)
  local flag = self.tids and "-t" or self.cgroups and "-G" or self.delay_ms and "-D"
  if self.python == "gil" and (flag or self.user) then
    failure.usage(("the GIL cannot be recorded with %s: give -p, -a or a command"):format(flag or "-u"))
  elseif self.python and flag then
    self.python = nil
  end
end

local function handles_switches(script)
  for _, listener in ipairs(script.listeners) do
    if listener.what == "switch" then return true end
  end
  return rawget(script.globals, "context_switch") ~= nil
end

local function settle_call_graphs(self)
  local machine = core.record.uname().machine
  local architecture, methods = core.arch.find(machine), {}
  for _, event in ipairs(self.events) do methods[attr.call_graph(event, self) or "no"] = true end
  if self.probes[1] then methods[self.call_graph or "no"] = true end
  if methods.dwarf and not architecture.user_registers then
    failure.raise("--call-graph dwarf is not supported on " .. machine)
  elseif methods.unwind and not architecture.can_unwind then
    self:warn(("stacks cannot be unwound on %s, so they are taken by frame pointers"):format(machine))
  end
  self.registers, self.data_maps = architecture.user_registers, self.data or methods.dwarf
  self.unwinds = methods.unwind and architecture.can_unwind and not self.counting
end

local function declared_settings(record, settings)
  local declared = {}
  for _, layer in ipairs { record, settings.is_exact and record.exact or {} } do
    check_declared(layer)
    for key, value in pairs(layer) do declared[key] = value end
  end
  return declared
end

---@param settings perf.record.Settings
---@param script perf.Context?
---@return perf.record.Plan
function plan.new(settings, script)
  local declaration = script and script.declaration or {}
  local declared = declared_settings(declaration.record or {}, settings)
  ---@type table
  local self = setmetatable({ lacks = {}, warnings = {} }, Plan)
  for _, layer in ipairs { DEFAULTS, declared, settings } do
    if layer.frequency or layer.period then self.frequency, self.period = nil, nil end
    for key, value in pairs(layer) do self[key] = value end
  end

  check_python(self)
  self.pids = choose_processes(self)
  if declared.check then check_targets(self, script, declared.check) end
  if self.python then require("perf.record.python").add_children(self) end
  self.cpus, self.only_some_cpus = choose_cpus(self), self.cpus ~= nil
  self.starts_at_exec = not self.pids and not self.all
  self.switch_events = self.switch_events or script and not declaration.record and handles_switches(script)
  self.probes = declared.probes and choose_probes(self, script, declared.probes) or {}
  self.events = select_events(self, script, declared)
  if self.python then require("perf.record.python").settle_events(self) end
  wakeups.widen(self)
  settle_call_graphs(self)
  return self
end

return plan
