-- What the recorder reads in /proc is written as samples of tracepoints of the group "proc", which no kernel has.
local abi = require "perf.format.abi"
local core = require "perf.core"
local encode = require "perf.format.encoder" "="
local tracepoint = require "perf.format.tracepoint"

local SAMPLE = abi.SAMPLE
local FIRST_TRACEPOINT_ID, FIRST_SAMPLE_ID = 0xfe00, 1 << 59 -- above the kernel's, and below those of Python's events
local NUMBERS = { descriptor = 0, asleep = 1 }

---@class perf.record.ProcEvent
---@field package number integer
---@field package format table
local ProcEvent = {}
ProcEvent.__index = ProcEvent

---@param plan perf.record.Plan
---@return perf.record.Event
function ProcEvent:describe(plan)
  local attr = {
    type = abi.TYPE.TRACEPOINT, config = FIRST_TRACEPOINT_ID + self.number, sample_period = 1, sample_id_all = true,
    sample_type = SAMPLE.IDENTIFIER | SAMPLE.IP | SAMPLE.TID | SAMPLE.TIME | SAMPLE.CPU | SAMPLE.RAW,
    read_format = abi.READ.ID, use_clockid = true, clockid = abi.CLOCKS[plan.clock],
  }
  return {
    name = self.format.name, group = self.format.group, type = attr.type, config = attr.config, modifiers = "",
    format = self.format.format, attr = abi.pack_attr("=", attr),
    ids = string.pack("=i8", FIRST_SAMPLE_ID + self.number),
  }
end

---@param at { pid: integer, tid: integer, time: integer }
---@param values table<string, any>
---@return string
function ProcEvent:sample(at, values)
  local NO_ADDRESS, CPU = 0, 0
  local payload = self.format:payload("=", values, at.tid)
  local raw = encode:pack("s4", payload .. ("\0"):rep(-(#payload + 4) % 8))
  local head = encode:pack("i8i8i4i4i8i4xxxx", FIRST_SAMPLE_ID + self.number, NO_ADDRESS, at.pid, at.tid, at.time, CPU)
  return encode:record("SAMPLE", abi.MISC.USER, head .. raw)
end

local proc_event = {}

---@param name "descriptor"|"asleep"
---@param fields string[] as C declares them
---@return perf.record.ProcEvent
function proc_event.new(name, fields)
  local format = tracepoint.new("proc:" .. name, FIRST_TRACEPOINT_ID + NUMBERS[name], fields, {})
  return setmetatable({ number = NUMBERS[name], format = format }, ProcEvent)
end

---The time on the recording's clock.
---@param plan perf.record.Plan
---@return integer
function proc_event.now(plan)
  return core.record.clock_ns(abi.CLOCKS[plan.clock])
end

return proc_event
