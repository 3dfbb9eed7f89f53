---@meta

---@class perf.core
---@field timers perf.core.timers

---The state's one alarm. Times are in seconds.
---@class perf.core.timers
---@field now fun(): number
---@field set_alarm fun(time: number, callback: function) the first callback stays
