---@meta

---@class perf.core
---@field aggregates perf.core.aggregates

---Rows of statistics by key. perf.runtime.aggregate is the interface.
---@class perf.core.aggregates
---@field new fun(description: perf.core.AggregateDescription): perf.core.Aggregate

---@class perf.core.AggregateDescription
---@field keys (string|false)[] one that is false is taken by `add`, and ignored
---@field statistics { statistic: string, of: integer }[] `of` is the position of a value, or 0 for the call itself
---@field interval_ns? integer
---@field needs_values boolean nil is an error, and is not left out
---@field strings table keeps the keys alive, and gives the string that stands for a long one or an object
---@field text_of fun(key: any, position: integer): string for a key that `strings` lacks

---@class perf.core.Aggregate
---@field add fun(self: any, ...: any)
---@field count fun(): integer of its rows
---@field read fun(number: integer): ... a row's keys, the start of its interval if it has one, and its statistics
---@field clear fun()
---@field set_clock fun(session: perf.Session) whose current event decides the interval
