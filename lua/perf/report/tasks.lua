-- Which columns of a table say what process or thread a row is about. An ID means nothing outside its recording.
local tables = require "perf.report.table"

local tasks = {}

---@param key string
---@param word string
---@return boolean
local function ends_with_word(key, word)
  return key == word or key:sub(-#word - 1) == "_" .. word
end

---@param block { columns: perf.Column[] }
---@param column perf.Column
---@return "id"|"name"|"label"|"source"|nil
function tasks.part(block, column)
  local key = column.key
  if column.task then return column.task end
  if column.merge ~= "key" and column.merge ~= nil then return nil end
  if ends_with_word(key, "pid") or ends_with_word(key, "tid") then return "id" end
  local names_an_id = tables.column(block, key .. "_tid") or tables.column(block, key .. "_pid")
  return (ends_with_word(key, "comm") or names_an_id) and "name" or nil
end

---Whether a table's rows are about single tasks, and so belong to one recording each.
---@param block perf.Table
---@return boolean
function tasks.are_in(block)
  local is_list = not tables.has_identity(block)
  for _, column in ipairs(block.columns) do
    local part = tasks.part(block, column)
    if (part == "id" or part == "label") and (is_list or column.merge == "key") then return true end
  end
  return false
end

---@param block { columns: perf.Column[] }
---@return perf.Column? column The one that a merge added to tell the recordings apart
function tasks.source_column(block)
  for _, column in ipairs(block.columns) do
    if column.task == "source" then return column end
  end
end

return tasks
