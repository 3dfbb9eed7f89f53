---@meta

---@class perf.core
---@field json_decoder perf.core.json_decoder

---`decode` raises a message if the text is not JSON. It gives each empty object the metatable.
---@class perf.core.json_decoder
---@field decode fun(text: string, object_metatable: table): any
