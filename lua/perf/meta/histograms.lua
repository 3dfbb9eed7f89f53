---@meta

---@class perf.core
---@field histograms perf.core.histograms

---Distributions of integers.
---@class perf.core.histograms
---@field new fun(): perf.Histogram
---@field is_histogram fun(value: any): boolean
