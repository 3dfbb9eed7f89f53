---@meta

---@class perf.core
---@field spelling perf.core.spelling

---@class perf.core.spelling
---@field distance fun(a: string, b: string): integer how many letters must be added, removed or replaced
---@field nearest fun(name: string, names: string[]): string?
