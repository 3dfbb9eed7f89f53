---@meta

---@class perf.core
---@field printing perf.core.printing

---A script's `print` and `io.write`.
---@class perf.core.printing
---@field print_to fun(file: file*): fun(...: any)
---@field write_to fun(file: file*|fun(): file*): fun(...: string|number): file*
