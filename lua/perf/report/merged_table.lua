-- Adds up the tables that several reports have under one key, by their columns' merge rules.
local columns = require "perf.report.columns"
local derive = require "perf.report.derive"
local json = require "perf.json"
local store = require "perf.report.rows"
local tables = require "perf.report.table"
local tasks = require "perf.report.tasks"

local expect = columns.expect

---@class perf.MergedTable: perf.Table
---@field row_of table<string, integer> By the values of its keys
---@field sources? string[] Beside the rows, if those are about single tasks

local merged_table = {}

---The columns that a script gave, without that of an earlier merge.
---@param block perf.Table
---@return table description
local function own_description(block)
  local description = tables.describe(block)
  for i = #description.columns, 1, -1 do
    if description.columns[i].task == "source" then table.remove(description.columns, i) end
  end
  return description
end

---Raises a message without a position unless the rows of two tables mean the same.
---@param ours perf.Table
---@param theirs perf.Table
function merged_table.check_alike(ours, theirs)
  local key = theirs.key
  ours, theirs = own_description(ours), own_description(theirs)
  expect(tables.measures(theirs) == tables.measures(ours), "its table '%s' measures %s, not %s", key,
    theirs.measures or "nothing", ours.measures or "nothing")
  expect(json.encode(tables.keys(theirs, "key")) == json.encode(tables.keys(ours, "key")),
    "its table '%s' has other key columns", key)
  for _, column in ipairs(theirs.columns) do
    local known = tables.column(ours, column.key)
    expect(not known or json.encode(known.merge) == json.encode(column.merge),
      "column '%s' of its table '%s' is merged differently", column.key, key)
  end
end

-- A column that only some results have is unknown in the others, and what any result shows stays shown.
---@param merged perf.MergedTable
---@param block perf.Table
local function widen(merged, block)
  merged.only = block.only and merged.only
  merged.keep = derive.combiner "max"(merged.keep, block.keep)
  for _, column in ipairs(own_description(block).columns) do
    local known = tables.column(merged, column.key)
    if known then known.hidden = known.hidden and column.hidden else table.insert(merged.columns, column) end
  end
end

---Finds or makes the merged row for each of a block's. Tasks of different recordings never share one.
---@param merged perf.MergedTable
---@param block perf.Table
---@param name_of perf.Renaming
---@return integer[] targets
---@return boolean[] is_first whether each is the first to go there
local function place_rows(merged, block, name_of)
  local keys, stay_apart = tables.keys(merged, "key"), merged.sources or not tables.has_identity(merged)
  local earlier_source, row, targets, is_first = tasks.source_column(block), {}, {}, {}
  for n = 1, #block.rows do
    block.rows:read(n, row)
    local source = merged.sources and name_of(earlier_source and row[earlier_source.key])
    -- As JSON, names that differ only in bad UTF-8 are one name, whichever way they came here.
    local identity = not stay_apart and json.encode(row, keys)
    local target = merged.row_of[identity]
    is_first[n] = not target
    if not target then
      target, merged.rows.count = merged.rows.count + 1, merged.rows.count + 1
      if identity then merged.row_of[identity] = target end
      if source then merged.sources[target] = source end
    end
    targets[n] = target
  end
  return targets, is_first
end

---@param merged? perf.MergedTable
---@param block perf.Table
---@param name_of perf.Renaming
---@return perf.MergedTable
function merged_table.add(merged, block, name_of)
  if merged and #block.rows == 0 then return merged end
  local is_first_block = not merged or #merged.rows == 0
  if merged and not is_first_block then
    merged_table.check_alike(merged, block)
    widen(merged, block)
  else
    merged = own_description(block)
    merged.rows, merged.row_of, merged.sources = store.new(), {}, tasks.are_in(block) and {} or nil
  end
  -- A profile's stacks are kept only if they stand for all the rows.
  local keeps_stacks = block.stacks and not merged.sources and (is_first_block or merged.stacks)
  merged.stacks = keeps_stacks and block.stacks.add_to(merged.stacks) or nil
  local targets, is_first = place_rows(merged, block, name_of)
  for _, column in ipairs(merged.columns) do
    local into, values = merged.rows:column(column.key), block.rows.cells[column.key] or {}
    local combine, is_histogram = derive.combiner(column.merge), column.merge == "histogram"
    for n, target in ipairs(targets) do
      if is_first[n] and not is_histogram then
        into[target] = values[n]
      else
        into[target] = combine(into[target], values[n])
      end
    end
  end
  return merged
end

---The description of the whole, in which a first column says which recording each task is from.
---@param merged perf.MergedTable
---@param source_count integer
---@return table
function merged_table.finish(merged, source_count)
  if merged.sources and source_count > 1 then
    local key = "source"
    while tables.column(merged, key) do key = key .. "_" end
    local rule = tables.has_identity(merged) and "key" or nil
    table.insert(merged.columns, 1, { key = key, task = "source", merge = rule })
    merged.rows.cells[key] = merged.sources
  end
  return merged
end

return merged_table
