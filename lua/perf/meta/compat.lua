---@meta

---@class perf.core
---@field compat perf.core.compat

---What perf's handlers need in perf's own shape. A position is one in `session.events`.
---@class perf.core.compat
---@field callchain_entries fun(e: perf.Event): table[] a new array, of entries that are shared
---@field handler_name fun(session: perf.Session, position: integer): string? SYSTEM__EVENT, of a tracepoint
---@field sample_source fun(e: perf.Event, with_text?: boolean): string?, integer, string? a file, a line and its text
---@field stat_is_global fun(session: perf.Session): boolean
---@field value_names fun(session: perf.Session, position: integer): table?, table? of flags and of symbols, by field
