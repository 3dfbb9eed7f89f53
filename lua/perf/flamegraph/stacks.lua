-- The stacks of a report's table, as the views draw them. A table that a profile made still has its tally. One that
-- was read, merged or compared has only rows, from which a tally is made.
local core = require "perf.core"
local tables = require "perf.report.table"

---The settings that the views "flamegraph" and "folded" share.
---@class perf.StackColumns
---@field table string
---@field stack string? the column of folded stacks; "stack" if not given
---@field value string? the column of their weights; "weight" if not given
---@field base string? another such table, to compare with

---@class perf.Stacks
---@field tally perf.core.Tally
---@field annotations perf.core.Annotations how to get lines like the table's
---@field compares boolean? whether the tally has the weights of a base too

---@param value any
---@return integer
local function whole(value)
  return math.type(value) and math.tointeger(math.type(value) == "float" and (value + 0.5) // 1 or value) or 0
end

---In a merged report, equal pids of different recordings are different tasks.
---@param row table
---@param column string
---@return string
local function line_of(row, column)
  local line = tostring(row[column] or "[unknown]")
  return row.source and core.profiles.label(tostring(row.source)) .. " " .. line or line
end

---@param report perf.Report
---@param settings perf.StackColumns
---@param with_base boolean
---@return perf.Stacks
return function(report, settings, with_base)
  local block = report.tables[settings.table]
  local base_table = with_base and settings.base
  if block and block.data and not base_table then return block.data end

  local tally, stack, value = core.profiles.tally(), settings.stack or "stack", settings.value or "weight"
  local base_value = "base_" .. tostring(value)
  for _, row in ipairs(report:rows(settings.table, true) or {}) do
    if with_base or row.diff ~= "gone" then
      tally:add_line(line_of(row, stack), whole(row[value]), base_table and 0 or whole(row[base_value]))
    end
  end
  for _, row in ipairs(base_table and report:rows(base_table, true) or {}) do
    tally:add_line(line_of(row, stack), 0, whole(row[value]))
  end
  -- The base may lack the table.
  local has_base_column = with_base and report.base and block and tables.column(block, base_value)
  return { tally = tally, annotations = "keep", compares = (base_table or has_base_column) and true }
end
