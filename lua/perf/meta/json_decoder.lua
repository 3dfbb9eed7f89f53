---@meta

---@class perf.core
---@field json_decoder perf.core.json_decoder

---`decode` raises a message if the text is not JSON. It gives each empty object the metatable. With `make_rows`, an
---array of objects in the outermost object becomes what that makes of their number and of their values by key.
---@class perf.core.json_decoder
---@field decode fun(text: string, metatable: table, make_rows?: fun(count: integer, cells: table): any): any
