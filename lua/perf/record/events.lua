-- From perf's names for events to the numbers that the kernel wants.
local TYPE = require("perf.format.abi").TYPE
local core = require "perf.core"
local pmus = require "perf.record.pmus"
local system = require "perf.record.system"
local terms = require "perf.record.terms"

local events = {}

---@class perf.record.Event: perf.format.Event
---@field spec? string what was typed for it
---@field type integer
---@field config integer
---@field config1? integer
---@field config2? integer
---@field pmu? perf.record.Pmu
---@field modifiers string of u, k, h, p, P and S
---@field precise? integer
---@field frequency? integer
---@field period? integer
---@field call_graph? perf.record.CallGraph
---@field stack_size? integer
---@field max_stack? integer
---@field branches? integer
---@field no_inherit? boolean
---@field filter? string
---@field cgroup? string
---@field members? perf.record.Event[] of its group of events, itself included
---@field subject_offset? integer see perf.record.wakeups
---@field is_tracker? boolean it is there only to report names and maps
---@field probe? table[] where a probe by name is to be set
---@field optional? boolean
---@field left_out? boolean
---@field format? string a tracepoint's
---@field group? string a tracepoint's

-- In the order of their numbers.
local GENERIC = {
  [TYPE.HARDWARE] = {
    "cycles cpu-cycles", "instructions", "cache-references", "cache-misses", "branches branch-instructions",
    "branch-misses", "bus-cycles", "stalled-cycles-frontend idle-cycles-frontend",
    "stalled-cycles-backend idle-cycles-backend", "ref-cycles",
  },
  [TYPE.SOFTWARE] = {
    "cpu-clock", "task-clock", "page-faults faults", "context-switches cs", "cpu-migrations migrations",
    "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy", "bpf-output", "cgroup-switches",
  },
}
local CACHES = { "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node" }
local ACCESSES = { { "loads", "load-misses" }, { "stores", "store-misses" }, { "prefetches", "prefetch-misses" } }
local MODIFIERS = "[ukhpPS]"
local PMU_TYPE_SHIFT = 32

local function generic(name)
  for type, list in pairs(GENERIC) do
    for i, names in ipairs(list) do
      if (" " .. names .. " "):find(" " .. name .. " ", 1, true) then return { type = type, config = i - 1 } end
    end
  end
end

local function cache(name)
  for level, prefix in ipairs(CACHES) do
    for access, results in ipairs(ACCESSES) do
      for result, suffix in ipairs(results) do
        if name == prefix .. "-" .. suffix then
          return { type = TYPE.CACHE, config = level - 1 | access - 1 << 8 | result - 1 << 16 }
        end
      end
    end
  end
end

local function raw(name)
  local digits = name:match "^r(%x+)$"
  return digits and { type = TYPE.RAW, config = tonumber(digits, 16) }
end

-- A hybrid CPU wants the PMU's number in each of its generic events.
local function on_core(event, pmu)
  if event.type == TYPE.RAW then return { type = pmu.type, config = event.config, pmu = pmu } end
  return { type = event.type, config = event.config | pmu.type << PMU_TYPE_SHIFT, pmu = pmu }
end

local function predefined(name)
  return generic(name) or cache(name) or raw(name)
end

-- PMU/TERMS/, where the first term may be a generic event. Returns the event and the terms that remain.
local function of_pmu(pmu, list)
  local first, rest = list:match "^([^,]*),?(.*)"
  local event = not pmu:event(first) and pmu.name:find "^cpu" and predefined(first)
  if not event or event.type == TYPE.SOFTWARE then return { type = pmu.type, config = 0, pmu = pmu }, list end
  return pmu.cpus and on_core(event, pmu) or event, rest
end

local function of_hybrid(name, list, modifiers)
  local event, found = predefined(name), {}
  for _, pmu in ipairs(pmus.hybrid()) do
    local own = event and event.type ~= TYPE.SOFTWARE and on_core(event, pmu)
    if not event and pmu:event(name) then
      own = { type = pmu.type, config = 0, pmu = pmu, spec = name }
      terms.apply(own, name, pmu)
    end
    if own then
      own.name = ("%s/%s%s/%s"):format(pmu.name, name, list and "," .. list or "", modifiers)
      own.spec, found[#found + 1] = own.name, own
    end
  end
  return found[1] and found
end

-- The events other than tracepoints, and the terms that remain to be applied.
local function counters(name, list, modifiers)
  local found = of_hybrid(name, list, modifiers) or { predefined(name) }
  if found[1] then return found, list end
  for _, pmu in ipairs(pmus.all()) do
    if pmu:event(name) then return { { type = pmu.type, config = 0, pmu = pmu } }, name .. "," .. (list or "") end
    if pmu.name == name and list then
      local event, rest = of_pmu(pmu, list)
      return { event }, rest
    end
  end
  return {}, list
end

local function matching(folder, glob)
  if not glob:find "[*?[]" then return { glob } end
  local names = {}
  for _, name in ipairs(core.system.list(folder) or {}) do
    if core.system.glob_matches(glob, name) then names[#names + 1] = name end
  end
  table.sort(names)
  return names
end

---@param tracefs string
---@param group string
---@param name string
---@return perf.record.Event?
function events.tracepoint(tracefs, group, name)
  local format = system.read(("%s/events/%s/%s/format"):format(tracefs, group, name))
  return format and {
    name = group .. ":" .. name,
    group = group,
    type = TYPE.TRACEPOINT,
    config = tonumber(format:match "\nID: (%d+)"),
    format = format,
    modifiers = "",
  }
end

local function suggestion(tracefs, typed)
  local names = {}
  for name in (system.read(tracefs .. "/available_events") or ""):gmatch "%S+" do names[#names + 1] = name end
  local nearest = not typed:find "[*?[]" and core.spelling.nearest(typed, names)
  return nearest and (" (did you mean %s?)"):format(nearest) or ""
end

local function tracepoints(groups, names)
  local tracefs, advice = system.tracefs()
  if not tracefs then return {}, advice end
  local found = {}
  for _, group in ipairs(matching(tracefs .. "/events", groups)) do
    -- ftrace's own records are not tracepoints, and another run's probes are that run's.
    if group == groups or group ~= "ftrace" and not group:find "^perfscript_" then
      for _, name in ipairs(matching(tracefs .. "/events/" .. group, names)) do
        found[#found + 1] = events.tracepoint(tracefs, group, name)
      end
    end
  end
  return found, "this kernel has no such tracepoint" .. (found[1] and "" or suggestion(tracefs, groups .. ":" .. names))
end

-- "NAME:MODIFIERS" or "NAME/TERMS/MODIFIERS"
local function split(spec)
  local name, list, modifiers = spec:match("^([^/]+)/(.*)/:?(" .. MODIFIERS .. "*)$")
  if name then return name, list, modifiers end
  name, modifiers = spec:match("^(.+):(" .. MODIFIERS .. "+)$")
  return name or spec, nil, modifiers or ""
end

---The events that one name or glob stands for. If there are none, the reason.
---@param spec string
---@return perf.record.Event[]
---@return string? reason
function events.find(spec)
  local name, list, modifiers = split(spec)
  local found, reason
  if name:find "^mem:" then return {}, "breakpoints are not supported" end
  if name:find ":" then
    found, reason = tracepoints(name:match "^(.-):(.*)$")
  else
    found, list = counters(name, list, modifiers)
  end
  for _, each in ipairs(found) do
    each.spec = each.spec or each.format and each.name .. spec:sub(#name + 1) or spec
    each.name, each.modifiers = each.name or spec, modifiers
    each.precise = modifiers:find "P" and 3 or math.min(select(2, modifiers:gsub("p", "")), 3)
    terms.apply(each, list or "", each.pmu)
  end
  return found, reason or "this machine has no such event"
end

---The same spec with more modifiers.
---@param spec string
---@param more string
---@return string
function events.with_modifiers(spec, more)
  if more == "" then return spec end
  local _, list, modifiers = split(spec)
  return spec .. ((list or modifiers ~= "") and "" or ":") .. more
end

---Splits a list of events at the commas that are outside any brackets and the slashes of terms.
---@param list string
---@return string[]
function events.split_list(list)
  local function hide(text) return (text:gsub(",", "\0")) end
  local specs = {}
  list = list:gsub("%b{}", hide):gsub("%b()", hide):gsub("%b<>", hide)
  -- Terms have no colon, which tells their slashes from those of a probe's path.
  list = list:gsub("/[^/:]*/", hide)
  for spec in list:gmatch "[^,]+" do specs[#specs + 1] = spec:gsub("\0", ",") end
  return specs
end

---The specs in "{SPEC,...}:MODIFIERS", each with the group's modifiers. nil if it is not a group.
---@param spec string
---@return string[]?
function events.members(spec)
  local inside, modifiers = spec:match("^[%w_]*{([^{}]+)}:?(" .. MODIFIERS .. "*)$")
  local specs = inside and events.split_list(inside)
  for i, member in ipairs(specs or {}) do specs[i] = events.with_modifiers(member, modifiers) end
  return specs
end

return events
