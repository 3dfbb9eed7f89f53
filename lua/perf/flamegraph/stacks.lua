-- The stacks of a report's table, as the views draw them. A table that a profile made still has its tally, with times
-- and source lines. One that was read from JSON has only rows, from which a tally is made.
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
---@field add_to? fun(sum: perf.Stacks?): perf.Stacks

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
  local block, stack, value = report.tables[settings.table], settings.stack or "stack", settings.value or "weight"
  local base_key, base_value = settings.base, value
  if not base_key and report.base and block and tables.column(block, "base_" .. tostring(value)) then
    base_key, base_value = settings.table, "base_" .. value
  end
  local compares = with_base and base_key ~= nil
  -- Once a tally has the base's stacks too, it serves only for a comparison.
  local kept = block and block.stacks
  if kept and (kept.compares or false) == compares then return kept end

  local stacks = compares and not settings.base and kept or { tally = core.profiles.tally(), annotations = "keep" }
  for _, row in ipairs(stacks ~= kept and report:rows(settings.table, true) or {}) do
    if row.diff ~= "gone" then stacks.tally:add_line(line_of(row, stack), whole(row[value])) end
  end
  for _, row in ipairs(compares and base_key and report:rows(base_key, true) or {}) do
    local base = whole(row[base_value])
    if base ~= 0 then stacks.tally:add_line(line_of(row, stack), 0, base) end
  end
  stacks.compares = compares
  return stacks
end
