---@meta
-- luacheck: no unused

---@class perf.core
---@field spans perf.core.spans

---What the lanes of perf.timeline hold.
---@class perf.core.spans
---@field new_pool fun(resolution?: integer): perf.core.SpanPool spans too short for so many columns are blurred

---@class perf.core.SpanPool
local Pool = {}

---A store, and the function that is a lane's `add`. That numbers each new detail, and puts it in both tables.
---@param numbers table<any, integer>
---@param details any[]
---@param is_graph boolean its spans' values are their heights
---@return perf.core.Spans, function
function Pool:new_store(numbers, details, is_graph) end

---The value of a span of this style is the nanoseconds that it really covers.
---@param style integer
function Pool:make_partial(style) end

---@class perf.core.Spans
---@operator len: integer
---@field is_blurred fun(self: perf.core.Spans): boolean
---@field clear fun(self: perf.core.Spans)
---@field write_packed fun(self: perf.core.Spans, out: file*, origin: integer)
local Spans = {}

---@param index integer in order of time
---@return integer start, integer stop, integer style, integer detail, integer? value
function Spans:get(index) end

---Nothing if it is empty.
---@return integer? first, integer last, number peak
function Spans:extent() end

---By style, the share that it covers of each column.
---@param origin integer
---@param step number
---@param width integer
---@return table<integer, number[]>
function Spans:coverage(origin, step, width) end
