-- What to record: the command line and the script's declaration, made into one table.
local attr = require "perf.record.attr"
local core = require "perf.core"
local events = require "perf.record.events"
local failure = require "perf.runtime.failure"
local probes = require "perf.record.probes"
local system = require "perf.record.system"

local plan = {}

---@class perf.record.Settings
---@field command? string[]
---@field pids? integer[]
---@field all? boolean
---@field cpus? integer[]
---@field specs? string[] the events that were asked for
---@field frequency? integer
---@field period? integer
---@field call_graph? "fp"|"dwarf"
---@field stack_size? integer
---@field switch_events? boolean
---@field data? boolean
---@field phys_data? boolean
---@field no_inherit? boolean
---@field clock? string
---@field ring_size? integer
---@field interval_ms? integer
---@field jobs? integer
---@field python? "gil"|"stacks" what to read from the CPython processes
---@field is_exact? boolean the script's `record.exact` applies

---@class perf.record.Plan: perf.record.Settings
---@field events perf.record.Event[]
---@field probes perf.record.Probe[]
---@field cpus integer[]
---@field threads integer[]
---@field only_some_cpus boolean
---@field counting? boolean
---@field starts_at_exec boolean
---@field data_maps? boolean
---@field registers? integer
---@field descriptors integer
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
  if not self.pids then return { self.all and -1 or child } end
  local threads = {}
  for _, pid in ipairs(self.pids) do
    local more = system.ids(("/proc/%d/task"):format(pid))
    table.move(more, 1, #more, #threads + 1, threads)
  end
  return threads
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
local DEFAULTS = { stack_size = 8192, interval_ms = 1000, clock = "monotonic" }
local DECLARABLE = {
  optional_events = "table", switch_events = "boolean", call_graph = "string", frequency = "number", period = "number",
  data = "boolean", phys_data = "boolean", counting = "boolean", probes = "function",
  python = "string", exact = "table",
}

local function check_declared(declared)
  for key, value in pairs(declared) do
    if not DECLARABLE[key] then failure.raise(("the script declares record.%s, which is not a setting"):format(key)) end
    if type(value) ~= DECLARABLE[key] then
      failure.raise(("the script's record.%s must be a %s"):format(key, DECLARABLE[key]))
    end
  end
  if declared.python and declared.python ~= "gil" and declared.python ~= "stacks" then
    failure.raise([[the script's record.python must be "gil" or "stacks"]])
  end
  if declared.call_graph and declared.call_graph ~= "fp" and declared.call_graph ~= "dwarf" then
    failure.raise([[the script's record.call_graph must be "fp" or "dwarf"]])
  end
end

-- A thread's id stands for its process.
local function processes_of(ids)
  local pids, seen = {}, {}
  for _, id in ipairs(ids) do
    local pid = tonumber((system.read(("/proc/%d/status"):format(id)) or ""):match "\nTgid:%s*(%d+)" or "")
    pid = failure.check(pid, ("there is no process %d"):format(id))
    if not seen[pid] then pids[#pids + 1] = pid end
    seen[pid] = true
  end
  return pids
end

local function choose_probes(self, script, chooser)
  local targets, chosen, seen = {}, {}, {}
  for i, pid in ipairs(self.pids or {}) do targets[i] = { pid = pid } end
  targets[1] = targets[1] or self.all and { all = true } or { command = self.command }
  for _, target in ipairs(targets) do
    local list = script:call(chooser, target) or {}
    script:check()
    probes.check(list)
    for _, probe in ipairs(list) do
      local definition = probes.definition(probe, probes.GROUP)
      if not seen[definition] then chosen[#chosen + 1] = probe end
      seen[definition] = true
    end
  end
  for _, warning in ipairs(script.warnings) do self:warn(warning) end
  return chosen
end

local function default_events(declared)
  if declared.probes or declared.python == "gil" then return {} end
  return { (declared.optional_events or declared.switch_events) and "dummy" or "cycles:P" }
end

local function choose_events(self, needed, optional)
  local chosen, seen = {}, {}
  local function add(spec, is_optional)
    local found, reason = events.find(spec)
    if #found == 0 and not is_optional then failure.raise(("cannot record %s: %s"):format(spec, reason)) end
    for _, event in ipairs(found) do
      if not seen[event.spec] then chosen[#chosen + 1] = event end
      seen[event.spec], event.optional = true, is_optional
      -- A script counts on every firing of its tracepoints. Those that the user names are the user's to thin out.
      if event.format and self.specs then event.period = event.period or self.period end
    end
  end
  for _, spec in ipairs(needed) do add(spec, self.probes[1] and spec:find("^" .. probes.GROUP .. ":")) end
  for _, spec in ipairs(optional) do add(spec, true) end
  return chosen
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

---A script that has run as far as its declaration. Its `probes` function can be called in this context.
---@param name string
---@return perf.Context
function plan.declared_by(name)
  local scripts = require "perf.runtime.script"
  local context = require("perf.runtime.context").new(scripts.find(name), {})
  context.declaration = scripts.declaration(context.path)
  return context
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

  self.pids = self.pids and processes_of(self.pids)
  if self.python then require("perf.record.python").add_children(self) end
  self.cpus, self.only_some_cpus = choose_cpus(self), self.cpus ~= nil
  self.starts_at_exec = not self.pids and not self.all
  self.data_maps = self.data or self.call_graph == "dwarf"
  self.registers = attr.USER_REGISTERS[core.record.uname().machine]
  if self.call_graph == "dwarf" and not self.registers then
    failure.raise("--call-graph dwarf is not supported on " .. core.record.uname().machine)
  end
  self.probes = declared.probes and choose_probes(self, script, declared.probes) or {}
  local needed = self.specs or declaration.events or {}
  self.events = choose_events(self, needed[1] and needed or default_events(declared),
    not self.specs and declared.optional_events or {})
  if self.python then require("perf.record.python").settle_events(self) end
  return self
end

return plan
