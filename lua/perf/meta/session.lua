---@meta

---@class perf.core
---@field session perf.core.session

---The engine's half of a session. perf.runtime.session is the other.
---@class perf.core.session
---@field open fun(path: string, options: table, data: table): perf.Session `data` has `fail`, `events`, `add_event`
---@field close fun(session: perf.Session)
---@field stop fun(session: perf.Session)
---@field counts fun(session: perf.Session): table
---@field thread fun(session: perf.Session, tid: integer): { pid: integer?, tid: integer, comm: string }?
---@field warnings fun(session: perf.Session): string[]
---@field time_ranges fun(session: perf.Session): { start: integer, stop: integer }[]?
---@field pass_all_threads fun(session: perf.Session): function? the selection that no longer applies
---@field data fun(session: perf.Session): table
---@field header fun(session: perf.Session): table
---@field list_events fun(session: perf.Session) brings `data.events` up to date
---@field metatable table
