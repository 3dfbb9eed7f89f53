---@meta

---@class perf.core
---@field tables perf.core.tables

---`roomy` copies a table into one with many more slots than keys. Few keys then collide, so that the fields of a large
---record are quicker to reach.
---@class perf.core.tables
---@field roomy fun(record: table): table
