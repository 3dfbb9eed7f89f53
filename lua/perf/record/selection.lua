-- Which events a plan has: those of -e, or else of the script, with their groups, filters and cgroups.
local events = require "perf.record.events"
local failure = require "perf.runtime.failure"
local lists = require "perf.runtime.lists"
local probe_spec = require "perf.record.probes.spec"
local probes = require "perf.record.probes"
local terms = require "perf.record.terms"
local wakeups = require "perf.record.wakeups"

---@class perf.record.Selection
---@field plan perf.record.Plan
---@field events perf.record.Event[]
---@field named? perf.record.NamedProbes
---@field seen table<string, boolean>
local Selection = {}
Selection.__index = Selection

function Selection:find_probes(spec)
  local bare, list = probe_spec.split_terms(spec)
  self.named = self.named or require("perf.record.probes.named").new(self.plan)
  local found, reason = self.named:find(bare)
  for _, event in ipairs(found) do terms.apply(event, list or "") end
  return found, reason
end

function Selection:find(spec, is_optional)
  local plan = self.plan
  local found, reason
  if probe_spec.is_probe(spec) then found, reason = self:find_probes(spec) else found, reason = events.find(spec) end
  if #found == 0 and not is_optional then failure.raise(("cannot record %s: %s"):format(spec, reason)) end
  for _, event in ipairs(found) do
    event.optional = is_optional
    if event.format then
      -- A script counts on every firing of its tracepoints. Those that the user names are the user's to thin out.
      event.period = event.period or plan.specs and plan.period or nil
    elseif event.spec ~= "dummy" then
      event.branches = event.branches or plan.branches
      if not event.modifiers:find "[ukh]" then event.modifiers = event.modifiers .. (plan.privilege or "") end
    end
  end
  return found
end

local function kind_of_core(event) return event.pmu and event.pmu.cpus and event.pmu.name or "" end

-- A group cannot span two kinds of core, so on a hybrid CPU it becomes one for each.
function Selection:find_group(specs, is_optional)
  local members, found = {}, {}
  for _, spec in ipairs(specs) do lists.append(members, self:find(spec, is_optional)) end
  for _, group in ipairs(lists.grouped(members, kind_of_core)) do
    for _, event in ipairs(group) do found[#found + 1], event.members = event, group[2] and group end
  end
  return found
end

---@param spec string
---@param choice { optional: boolean?, filter: string?, cgroup: string? }
function Selection:add(spec, choice)
  local members = events.members(spec)
  for _, event in ipairs(members and self:find_group(members, choice.optional) or self:find(spec, choice.optional)) do
    if choice.filter and not event.format then
      failure.usage(("--filter applies to tracepoints and probes, and %s is neither"):format(event.name))
    end
    event.filter, event.cgroup = choice.filter, choice.cgroup ~= "" and choice.cgroup or nil
    local key = table.concat({ event.spec, event.filter or "", event.cgroup or "" }, "\n")
    if event.members or not self.seen[key] then table.insert(self.events, event) end
    self.seen[key] = true
  end
end

local function default_events(declared)
  if declared.probes or declared.python == "gil" then return {} end
  return { (declared.optional_events or declared.switch_events) and "dummy" or "cycles:P" }
end

-- A script that says nothing of its events gets those that it has handlers for.
local function wanted_by(script, declared)
  if not script then return {} end
  if declared.probes or declared.optional_events or declared.python then return script.declaration.events or {} end
  return require("perf.runtime.run").wanted_events(script)
end

-- As in perf, the cgroups go with the events in order, and a single one with all.
local function cgroup_of(plan, position)
  local cgroups = plan.cgroups or {}
  return cgroups[2] and cgroups[position] or not cgroups[2] and cgroups[1] or nil
end

---@param plan perf.record.Plan
---@param script perf.Context?
---@param declared table the script's `record`
---@return perf.record.Event[]
return function(plan, script, declared)
  local self = setmetatable({ plan = plan, events = {}, seen = {} }, Selection)
  local needed = plan.specs or wanted_by(script, declared)
  needed = needed[1] and needed or default_events(declared)
  if #(plan.cgroups or {}) > #needed then failure.usage "-G names more cgroups than there are events" end
  for i, spec in ipairs(needed) do
    local is_own_probe = plan.probes[1] and spec:find("^" .. probes.GROUP .. ":") ~= nil
    self:add(spec, { optional = is_own_probe, filter = (plan.filters or {})[i], cgroup = cgroup_of(plan, i) })
  end
  if plan.specs then return self.events end
  for _, list in ipairs { declared.optional_events or {}, plan.wakeups and wakeups.EVENTS or {} } do
    for _, spec in ipairs(list) do self:add(spec, { optional = true, cgroup = cgroup_of(plan, 1) }) end
  end
  return self.events
end
