-- JSON with exact 64-bit integers, valid UTF-8 and keys in a stable order.
local core = require "perf.core"

local json = {}

---With `keys`, a table becomes an object with just those keys, in that order, and null for nil.
---@type fun(value: any, keys?: string[]): string
json.encode = core.json.encode

---Stands for null where a table cannot hold nil.
json.null = core.json.null

local OBJECT = { __jsontype = "object" }

---Marks a table as an object. Otherwise one that is empty, or has an element 1, is an array.
---@param members table
---@return table
function json.object(members)
  return setmetatable(members, OBJECT)
end

---Decodes a whole text. Null becomes nil.
---@param text string
---@return any value
---@return string? problem
function json.decode(text)
  local ran, value, position, problem = pcall(require("dkjson").decode, text)
  if not ran then return nil, tostring(value):find "stack overflow" and "it is nested too deeply" or value end
  if problem then return nil, problem end
  if text:find("%S", position) then return nil, ("more follows the value, at byte %d"):format(position) end
  return value
end

return json
