---@meta

---@class perf.core
---@field json perf.core.json

---The encoder. perf.json is the interface.
---@class perf.core.json
---@field encode fun(value: any, keys?: string[]): string
---@field null lightuserdata
