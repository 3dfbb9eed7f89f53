---@meta
-- luacheck: no unused

---@class perf.core
---@field trace perf.core.trace

---The bulk of a trace for Perfetto. perf.timeline.trace wraps it.
---@class perf.core.trace
---@field new fun(origin: integer): perf.core.Trace

---Every name, key and text is a JSON string, with its quotes.
---@class perf.core.Trace
local Trace = {}

---@param number integer
---@param name string
---@param detail_key string
---@param value_key string
---@param flow_name? string if flows lead to its slices
---@param is_named_by_detail? boolean
function Trace:define_style(number, name, detail_key, value_key, flow_name, is_named_by_detail) end

---@param number integer
---@param text string
---@param pid? integer with `tid`, where flows come from
---@param tid? integer
function Trace:define_detail(number, text, pid, tid) end

---@param out file*
---@param spans perf.core.Spans
---@param pid integer
---@param tid integer
function Trace:write_slices(out, spans, pid, tid) end

---@param out file*
---@param spans perf.core.Spans
---@param name string
---@param unit string
---@param pid integer
---@param tid integer
function Trace:write_counter(out, spans, name, unit, pid, tid) end

---@param out file*
---@param time integer
---@param name string
---@param arguments string|perf.Event a JSON object, or a tracepoint for its fields
---@param pid? integer without it, the instant belongs to the whole trace
---@param tid? integer
function Trace:write_instant(out, time, name, arguments, pid, tid) end
