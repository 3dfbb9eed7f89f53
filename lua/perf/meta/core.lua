---@meta perf.core
-- The engine as Lua sees it. Scripts do not use it: it is private to the modules of lua/perf.
--
-- `bind_NAME()` in engine/bind fills the table `core.NAME`. The file NAME.lua in this folder describes that table,
-- and adds it to this class.

---@class perf.core
---@field version string
local core = {}

return core
