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

---Decodes a whole text. Null becomes nil. If it is not JSON, this gives nil and the reason.
---@param text string
---@param make_rows? function Private: see perf.core.json_decoder
---@return any value
---@return string? problem
function json.decode(text, make_rows)
  local is_decoded, result = pcall(core.json_decoder.decode, text, OBJECT, make_rows)
  if is_decoded then return result end
  return nil, result
end

return json
