-- What perf's Python scripts import from Core, Util and perf_trace_context.
local core = require "perf.core"
local names = require "perf.runtime.compat.names"
local running = require "perf.runtime.running"

local NS = 1000000000

local helpers = {
  NSECS_PER_SEC = NS,
  FUTEX_WAIT = 0,
  FUTEX_WAKE = 1,
  FUTEX_PRIVATE_FLAG = 128,
  FUTEX_CLOCK_REALTIME = 256,
  FUTEX_CMD_MASK = ~(128 | 256),
}

local names_by_session = setmetatable({}, { __mode = "k" })

local function value_names(event_name, kind, field)
  local session = assert(running.context.session)
  names_by_session[session] = names_by_session[session] or names.of(session)
  local event = names_by_session[session][event_name]
  return event and event[kind][field] or {}
end

---@type fun(event_name: string, field: string, value: integer): string
function helpers.flag_str(event_name, field, value)
  return names.flags(value_names(event_name, "flags", field), value)
end

---@type fun(event_name: string, field: string, value: integer): string
function helpers.symbol_str(event_name, field, value)
  return names.symbol(value_names(event_name, "symbols", field), value)
end

local TRACE_FLAGS = { delimiter = "|" }
for i, name in ipairs { "NONE", "IRQS_OFF", "IRQS_NOSUPPORT", "NEED_RESCHED", "HARDIRQ", "SOFTIRQ" } do
  TRACE_FLAGS[i] = { value = 1 << i >> 2, name = name }
end

function helpers.trace_flag_str(value) return names.flags(TRACE_FLAGS, value) end

local TASK_STATES = { [0] = "R", "S", "D", [64] = "DEAD" }

function helpers.taskState(state) return TASK_STATES[state] or "Unknown" end

local AUTODICT = {}

function AUTODICT.__index(self, key)
  self[key] = helpers.autodict()
  return self[key]
end

---A table in which reading a missing key makes another such table.
function helpers.autodict() return setmetatable({}, AUTODICT) end

function helpers.avg(total, count) return total / count end
function helpers.nsecs(secs, nsecs) return secs * NS + nsecs end
function helpers.nsecs_secs(nsecs) return nsecs // NS end
function helpers.nsecs_nsecs(nsecs) return nsecs % NS end
function helpers.nsecs_str(nsecs) return ("%5d.%09d"):format(nsecs // NS, nsecs % NS) end

local EVENT_HEADERS = { __index = {
  ts = function(self) return helpers.nsecs(self.secs, self.nsecs) end,
  ts_format = function(self) return ("%d.%06d"):format(self.secs, self.nsecs // 1000) end,
} }

function helpers.EventHeaders(cpu, secs, nsecs, pid, comm, callchain)
  local headers = { cpu = cpu, secs = secs, nsecs = nsecs, pid = pid, comm = comm, callchain = callchain }
  return setmetatable(headers, EVENT_HEADERS)
end

---Keeps `{ min, max, mean, count }` under a key.
function helpers.add_stats(stats, key, value)
  local old = rawget(stats, key) or { value, value, 0, 0 }
  local min, max, mean, count = old[1], old[2], old[3], old[4] + 1
  stats[key] = { value < min and value or min, value > max and value or max, mean + (value - mean) / count, count }
end

function helpers.clear_term()
  running.context:await_settings()
  running.context.output:write "\27[H\27[2J\n"
end

function helpers.syscall_name(number)
  return require("perf.syscalls").name(number, running.context.session.header.arch)
end

function helpers.strerror(number)
  return require("perf.syscalls").errno_name(number, running.context.session.header.arch)
end

-- A handler's `context` is its event. This one stands for the one that is being handled.
helpers.perf_script_context = {}

local function event_of(context)
  return context == helpers.perf_script_context and core.events.view(running.context.session) or context
end

local function common_field(name)
  return function(context)
    local exists, value = pcall(function() return event_of(context).fields[name] end)
    return exists and value or -1
  end
end

helpers.common_pc = common_field "common_preempt_count"
helpers.common_flags = common_field "common_flags"
helpers.common_lock_depth = common_field "common_lock_depth"

---@return string? file
---@return integer line
function helpers.perf_sample_srcline(context) return core.compat.sample_source(event_of(context)) end

---@return string? file
---@return integer line
---@return string? text
function helpers.perf_sample_srccode(context) return core.compat.sample_source(event_of(context), true) end

return helpers
