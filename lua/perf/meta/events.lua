---@meta

---@class perf.core
---@field events perf.core.events

---What events share.
---@class perf.core.events
---@field view fun(session: perf.Session): perf.Event reads whichever event is being handled, without a copy
---@field described { __tostring: function } the metatable with which a table prints its content
