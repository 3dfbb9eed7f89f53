-- Writes samples as lines of JSON. They are formatted in C, which is several times faster than building tables.
local core = require "perf.core"

---@class perf.JsonLines
---@field write fun() adds the sample that is being handled to a buffer
---@field flush fun() writes what is left, and waits until all is in the file

---@type fun(session: perf.Session, file: file*, with_source_lines: boolean?): perf.JsonLines
return core.json_lines.new
