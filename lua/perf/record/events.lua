-- From perf's names for events to the numbers that the kernel wants.
local TYPE = require("perf.format.abi").TYPE
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local system = require "perf.record.system"

local events = { CPU_CLOCK = 0, DUMMY = 9 }

---@class perf.record.Event
---@field name string as it is recorded
---@field spec? string what was typed for it
---@field type integer
---@field config integer
---@field config1? integer
---@field config2? integer
---@field cpumask? string of a PMU that several CPUs share: the CPUs that stand for the others
---@field modifiers string of u, k, h, p and P
---@field precise? integer
---@field frequency? integer
---@field period? integer
---@field optional? boolean
---@field left_out? boolean
---@field format? string a tracepoint's
---@field group? string a tracepoint's
---@field ids? string once it is open: its ids, packed
---@field attr? string once it is open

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
local PMUS = "/sys/bus/event_source/devices/"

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

-- A PMU describes each of its terms by the bits that take its value: "config:0-7,32-35".
local function set_bits(event, layout, value)
  local word, bits = layout:match "^(config[12]?):(.*)"
  if not word then failure.raise(("cannot record %s: terms in %s are not supported"):format(event.spec, layout)) end
  local places = system.ranges(bits) --[[@as integer[] ]]
  if value >> #places ~= 0 then
    failure.raise(("cannot record %s: %#x does not fit in %s"):format(event.spec, value, layout))
  end
  for i, bit in ipairs(places) do
    event[word] = (event[word] or 0) & ~(1 << bit) | (value >> i - 1 & 1) << bit
  end
end

local OWN_TERMS = { period = "period", freq = "frequency", config = "config", config1 = "config1", config2 = "config2" }

local function apply_terms(event, terms, pmu)
  for term in terms:gmatch "[^,]+" do
    local key, text = term:match "^([^=]*)=?(.*)"
    local value = text == "" and 1 or math.tointeger(tonumber(text))
    local layout = pmu and system.line(PMUS .. pmu .. "/format/" .. key)
    local alias = pmu and system.line(PMUS .. pmu .. "/events/" .. key)
    if key == "name" then
      event.name = text
    elseif value and OWN_TERMS[key] then
      event[OWN_TERMS[key]] = value
    elseif value and layout then
      set_bits(event, layout, value)
    elseif alias then
      apply_terms(event, alias, pmu)
    else
      failure.raise(("cannot record %s: the term '%s' is not understood"):format(event.spec, term))
    end
  end
end

-- name is a PMU's, or that of an event which a PMU lists.
local function of_pmu(name, has_terms)
  for _, pmu in ipairs(core.system.list(PMUS) or {}) do
    local listed = system.line(PMUS .. pmu .. "/events/" .. name)
    if listed or pmu == name and has_terms then
      local event = { type = tonumber(system.line(PMUS .. pmu .. "/type")), config = 0, spec = name }
      event.cpumask = system.line(PMUS .. pmu .. "/cpumask")
      apply_terms(event, listed or "", pmu)
      return event, pmu
    end
  end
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
  return found, "this kernel has no such tracepoint"
end

local function counter(name, terms)
  local event, pmu = generic(name) or cache(name) or raw(name), nil
  if not event then
    event, pmu = of_pmu(name, terms)
  end
  return event, pmu
end

-- "NAME:MODIFIERS" or "NAME/TERMS/MODIFIERS"
local function split(spec)
  local name, terms, modifiers = spec:match "^([^/]+)/(.*)/:?([ukhpP]*)$"
  if name then return name, terms, modifiers end
  name, modifiers = spec:match "^(.+):([ukhpP]+)$"
  return name or spec, nil, modifiers or ""
end

---The events that one name or glob stands for. If there are none, the reason.
---@param spec string
---@return perf.record.Event[]
---@return string? reason
function events.find(spec)
  if spec:find "[{}]" then return {}, "groups of events are not supported" end
  local name, terms, modifiers = split(spec)
  local event, pmu = counter(name, terms)
  local found, reason = { event }, "this machine has no such event"
  if not event and name:find ":" then
    found, reason = tracepoints(name:match "^(.-):(.*)$")
  end
  for _, each in ipairs(found) do
    each.spec = each.format and each.name .. spec:sub(#name + 1) or spec
    each.name, each.modifiers = each.name or spec, modifiers
    each.precise = modifiers:find "P" and 3 or math.min(select(2, modifiers:gsub("p", "")), 3)
    apply_terms(each, terms or "", pmu)
  end
  return found, reason
end

---Splits an argument of -e at the commas that are not between the slashes of an event's terms.
---@param list string
---@return string[]
function events.split_list(list)
  local specs = {}
  for spec in list:gsub("%b//", function(terms) return terms:gsub(",", "\0") end):gmatch "[^,]+" do
    specs[#specs + 1] = spec:gsub("\0", ",")
  end
  return specs
end

return events
