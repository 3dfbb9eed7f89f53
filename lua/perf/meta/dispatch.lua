---@meta

---@class perf.core
---@field dispatch perf.core.dispatch

---A session's events, pushed to handlers or pulled by a loop.
---@class perf.core.dispatch
---@field run fun(session: perf.Session, router: fun(source: perf.EventType|string): perf.Handler[])
---@field reroute fun(session: perf.Session) has the router asked again
---@field pull fun(session: perf.Session, wanted: table): perf.Event, table `wanted` goes by index, or by "records"
---@field current_event fun(session: perf.Session): perf.Event? a copy of the one that is being handled
---@field record_kinds table<string, true>

---@class perf.Handler
---@field call function
---@field values perf.Value[] its arguments

---@alias perf.ValueKind
---| "event" # an `e`, which may be kept
---| "fields" # its `f`
---| "key" # the basic key `name` of the event, or `value` if that is unknown
---| "field" # the field `name` of a tracepoint
---| "flag" # the field `name` of a switch
---| "seconds" # the event's time, in two parts
---| "nanoseconds"
---| "constant" # `value`
---| "result" # what the function `value` returns
---| "table" # the table `value`, refilled with its `members`

---@class perf.Value
---@field kind perf.ValueKind
---@field name? string
---@field value? any
---@field members? perf.Value[]
---@field as? string the key of a member
