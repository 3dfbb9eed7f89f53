-- A column of a page's table, as assets/tables/rows.js reads it. Each different cell is stored once, with its rank, so
-- that the page of half a million rows is small, and sorts without comparing anything.
local core = require "perf.core"
local json = require "perf.json"
local natural_key = require "perf.report.natural_key"

---@class perf.GridColumn
---@field package is_numeric boolean
---@field package numbers table<string, integer> Of the cells, from 0, by all that they show
---@field package texts string[]
---@field package keys (number|string)[] What each cell sorts by; nil if that is unknown
---@field package extras table<string, { link: string?, class: string?, title: string? }> By the cell's number
local Column = {}
Column.__index = Column

local UNKNOWN_RANK = 0

---Cells that read the same sort as equal.
---@param cell perf.Cell
---@return integer number
function Column:add(cell)
  local text, link, class, title = cell[1], cell[3] or nil, cell[4] or nil, cell[5] or nil
  local has_extras = link or class or title
  local identity = has_extras and table.concat({ text, link or "", class or "", title or "" }, "\0") or text
  local number = self.numbers[identity]
  if number then return number end

  number = #self.texts
  self.numbers[identity], self.texts[number + 1] = number, text
  self.keys[number + 1] = not self.is_numeric and natural_key(text:lower()) or math.type(cell[2]) and cell[2] or nil
  if has_extras then self.extras[tostring(number)] = { link = link, class = class, title = title } end
  return number
end

---From 1 for the least.
---@param keys (number|string)[]
---@param count integer
---@return integer[]
local function ranks_of(keys, count)
  local ranks, rank, previous = core.rows.array(count), 0, nil
  for _, n in ipairs(core.rows.order({ keys }, count, 0)) do
    if keys[n] ~= previous then rank, previous = rank + 1, keys[n] end
    ranks[n] = previous and rank or UNKNOWN_RANK
  end
  return ranks
end

---@return string
function Column:encode()
  return json.encode { texts = self.texts, ranks = ranks_of(self.keys, #self.texts), extras = self.extras }
end

---@param is_numeric? boolean
---@return perf.GridColumn
return function(is_numeric)
  return setmetatable({ is_numeric = is_numeric, numbers = {}, texts = {}, keys = {}, extras = json.object {} }, Column)
end
