-- What a profile needs to know about an event type.
local events = {}

local PERF_TYPE_SOFTWARE, CPU_CLOCK, TASK_CLOCK = 1, 0, 1
local SHORTEST_CLOCK_PERIOD = 10000 -- the kernel's

events.PYTHON = "python:stack"

-- The recorder's other events about Python describe processes, threads and the GIL.
local SAMPLES_PYTHON = { [events.PYTHON] = true, ["python:gil_holder"] = true }

---Whether a profile of it can mean anything.
---@param type perf.EventType
---@return boolean
function events.can_be_profiled(type)
  return SAMPLES_PYTHON[type.name] or not (type.name:find "^python:" or type.name:find "^proc:"
    or type.name:find "^dummy")
end

---Whether it samples code, as opposed to tracing it.
---@param type perf.EventType
---@return boolean
function events.samples_code(type)
  return type.name == events.PYTHON or events.can_be_profiled(type) and type.has.ip and not type.tracepoint or false
end

---Whether it is cpu-clock or task-clock.
---@param type perf.EventType
---@return boolean
function events.is_clock(type)
  local attr = type.attr
  return attr.type == PERF_TYPE_SOFTWARE and (attr.config == CPU_CLOCK or attr.config == TASK_CLOCK)
end

---Whether its periods are nanoseconds.
---@param type perf.EventType
---@return boolean
function events.weighs_time(type)
  return SAMPLES_PYTHON[type.name] or events.is_clock(type)
end

---@param type perf.EventType
---@return boolean
function events.has_stacks(type)
  return type.has.callchain or type.has.user_stack or type.has.branches or false
end

---The nanoseconds from one sample of a busy thread to the next, if the recording tells.
---@param type perf.EventType
---@return number?
function events.interval(type)
  local frequency, period = type.attr.sample_freq or 0, type.attr.sample_period or 0
  if frequency > 0 then return 1e9 / frequency end
  return events.weighs_time(type) and period >= SHORTEST_CLOCK_PERIOD and period or nil
end

---An event's name without its precision, which perf chooses by the machine: "cpu-clock:ppp" is "cpu-clock".
---@param name string
---@return string
function events.plain_name(name)
  return (name:gsub(":([ukhIGHpP]+)$", function(modifiers)
    local rest = modifiers:gsub("[pP]", "")
    return rest == "" and "" or ":" .. rest
  end))
end

---A CPU with several kinds of core has an event for each kind. This is the name of them all: "cpu_atom/cycles/P" and
---"cpu_core/cycles/P" are "cycles:P". Any other name stays as it is.
---@param name string
---@return string
function events.name_on_any_core(name)
  local pmu, event, modifiers = name:match "^([%w_]+)/([^/]+)/(%a*)$"
  if not (pmu and (pmu:find "^cpu_" or pmu:find "^armv%d" or pmu:find "^apple_")) then return name end
  return modifiers == "" and event or event .. ":" .. modifiers
end

return events
