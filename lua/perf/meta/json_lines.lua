---@meta

---@class perf.core
---@field json_lines perf.core.json_lines

---Samples as JSON Lines. `write` takes the one that is being handled.
---@class perf.core.json_lines
---@field new fun(session: perf.Session, file: file*, with_source?: boolean): { write: fun(), flush: fun() }
