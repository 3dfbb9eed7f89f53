---@meta

---@class perf.core
---@field rows perf.core.rows

---The arrays in which a report's table keeps its columns. `array` makes an empty one with room for just so many.
---`order` gives the numbers of the rows sorted by some columns, of which the first so many descend and the others
---ascend. Unknown values come last either way, and ties keep their order.
---@class perf.core.rows
---@field array fun(count: integer): any[]
---@field order fun(columns: any[][], count: integer, descending_count: integer): integer[]
