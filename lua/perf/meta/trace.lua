---@meta
-- luacheck: no unused

---@class perf.core
---@field trace perf.core.trace

---The bulk of a trace for Perfetto. perf.timeline.trace wraps it.
---@class perf.core.trace
---@field new fun(out: file*, origin: integer): perf.core.Trace

---Every name, key and text is a JSON string, with its quotes. A track is the text `"pid":1,"tid":2`.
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
---@param track? string where flows come from
function Trace:define_detail(number, text, track) end

---@param spans perf.core.Spans
---@param track string
function Trace:write_slices(spans, track) end

---@param spans perf.core.Spans
---@param name string
---@param unit string
---@param track string
function Trace:write_counter(spans, name, unit, track) end

---@param time integer
---@param name string
---@param arguments string|perf.Event a JSON object, or a tracepoint for its fields
---@param track? string without it, the instant belongs to the whole trace
function Trace:write_instant(time, name, arguments, track) end

---Writes what is left. Until then, nothing else may write to the file.
function Trace:finish() end
