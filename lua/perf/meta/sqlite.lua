---@meta

---@class perf.core
---@field sqlite perf.core.sqlite

---SQLite databases. perf.sqlite is the interface.
---@class perf.core.sqlite
---@field open fun(path: string): perf.sqlite.Database
