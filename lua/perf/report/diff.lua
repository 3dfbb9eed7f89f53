-- --diff: gives each keyed row of a report its values in a base, and the changes.
local columns = require "perf.report.columns"
local derive = require "perf.report.derive"
local headlines = require "perf.report.headlines"
local memory = require "perf.report.memory"
local merge = require "perf.report.merge"
local merged_table = require "perf.report.merged_table"
local pairing = require "perf.report.pairing"
local sources = require "perf.report.sources"
local tables = require "perf.report.table"
local tasks = require "perf.report.tasks"

local expect = columns.expect

local diff = {}

---@class perf.Base
---@field sources perf.Source[]
---@field figures perf.Figure[] The report's headlines, each with its base

local function base_key(key)
  return "base_" .. key
end

---A column's merge rule, for the base's columns in place of the report's. The two share their keys.
---@param block perf.Table
---@param column perf.Column
local function base_rule(block, column)
  if type(column.merge) ~= "table" then return column.merge end
  local function in_base(key)
    return key and (assert(tables.column(block, key)).merge == "key" and key or base_key(key))
  end
  local rule = columns.rule(column)
  return {
    ratio = rule.ratio and { in_base(rule.ratio[1]), in_base(rule.ratio[2]) },
    share = in_base(rule.share),
    mean = in_base(rule.mean),
    change = in_base(rule.change),
    of = in_base(rule.of),
    percentile = rule.percentile,
    relative = rule.relative,
    scale = rule.scale,
  }
end

---The amounts in a table. A column without a merge rule counts as one if it holds numbers.
---@param block perf.Table
---@param base perf.Table
---@return perf.Column[]
local function compared_columns(block, base)
  local found = {}
  for _, column in ipairs(block.columns) do
    local _, value = next(block.rows:column(column.key))
    if value == nil then _, value = next(base.rows:column(column.key)) end
    if columns.is_quantity(column) or not column.merge and type(value) == "number" then found[#found + 1] = column end
  end
  return found
end

---The column whose change a reader sees: the one that ranks the rows, or else the first that is shown.
---@param block perf.Table
---@param compared perf.Column[]
---@return perf.Column
local function main_column(block, compared)
  local first_shown
  for _, column in ipairs(compared) do
    if block.sort and block.sort[1] == column.key then return column end
    first_shown = first_shown or not column.hidden and column
  end
  return first_shown or compared[1]
end

---@param block perf.Table
---@param compared perf.Column[]
---@param main perf.Column
---@return perf.Column[]
local function widened_columns(block, compared, main)
  local list, is_compared = {}, {}
  for _, column in ipairs(compared) do is_compared[column] = true end
  local function add(key, title, rule, like)
    expect(not tables.column(block, key), "the table '%s' has a column '%s' of its own", block.key, key)
    list[#list + 1] = { key = key, title = title, merge = rule, hidden = like ~= main, format = like and like.format }
  end
  main.hidden = nil
  for _, column in ipairs(block.columns) do
    local key, base = column.key, base_key(column.key)
    list[#list + 1] = column
    if column.merge ~= "key" then add(base, "base", base_rule(block, column), column) end
    if is_compared[column] then add("change_" .. key, "change", { change = key, of = base }, column) end
    if column == main then
      add("change_pct", "change", { change = key, of = base, relative = true })
      list[#list].hidden = false
    end
  end
  add "diff"
  return list
end

---Where a side lacks a row, its sums are 0 and its other amounts unknown. A row that has gone keeps its labels.
---@param block perf.Table
---@param base perf.Table
---@param renames perf.Renames
local function add_base_cells(block, base, renames)
  local rows, own_count = block.rows, #block.rows
  local targets = pairing.rows(block, base, renames)
  for _, key in ipairs(tables.keys(block, "key")) do base.rows.cells[key] = nil end
  memory.reclaim()
  local states = rows:column "diff"
  for n = 1, #rows do states[n] = n > own_count and "gone" or "new" end
  for _, target in ipairs(targets) do states[target] = target > own_count and "gone" or nil end
  for _, column in ipairs(block.columns) do
    if column.merge ~= "key" then
      local own, into = rows:column(column.key), rows:column(base_key(column.key))
      local values, combine, is_set = base.rows:column(column.key), derive.combiner(column.merge), {}
      for n, target in ipairs(targets) do
        if is_set[target] then into[target] = combine(into[target], values[n]) else into[target] = values[n] end
        is_set[target] = true
      end
      local is_known_in_base = #base.rows == 0 or next(values) ~= nil
      local is_known_here = own_count == 0 or next(own) ~= nil
      for n = 1, column.merge == "sum" and #rows or 0 do
        if states[n] == "new" and is_known_in_base then into[n] = 0 end
        if states[n] == "gone" and is_known_here then own[n] = 0 end
      end
      for n = own_count + 1, columns.is_quantity(column) and 0 or #rows do
        if column.merge == "first" or type(into[n]) == "string" then own[n] = into[n] end
      end
      base.rows.cells[column.key] = nil
    end
    memory.reclaim()
  end
end

---A table with the base's values and the changes, or nil if it is a list or has no amounts. It uses up both.
---@param block perf.Table
---@param base perf.Table
---@param renames perf.Renames
---@return perf.Table?
local function compare_table(block, base, renames)
  local compared = compared_columns(block, base)
  if not (tables.has_identity(block) and compared[1]) then return nil end
  if #block.rows > 0 and #base.rows > 0 then merged_table.check_alike(block, base) end
  local main, description = main_column(block, compared), tables.describe(block)
  description.columns, description.rows, description.keep = widened_columns(block, compared, main), block.rows, nil
  description.stacks = block.stacks
  if block.sort and not block.ascending then description.sort = { "change_" .. main.key, table.unpack(block.sort) } end
  add_base_cells(block, base, renames)
  return tables.new(description)
end

---@param report perf.Report
---@param base perf.Report
---@return perf.Figure[]
local function compared_figures(report, base)
  local figures, base_values = headlines.of(report), {}
  for _, figure in ipairs(headlines.of(base)) do base_values[figure.key] = figure.value end
  for _, figure in ipairs(figures) do headlines.compare(figure, base_values[figure.key]) end
  return figures
end

---@param report perf.Report
---@param renames perf.Renames
local function note_renames(report, renames)
  local notes = {}
  for _, found in ipairs { renames.tasks, renames.binaries } do
    for old, new in pairs(found) do notes[#notes + 1] = ("%s is compared with the base's %s."):format(new, old) end
  end
  table.sort(notes)
  if notes[1] then report:note(table.concat(notes, " "), false) end
end

---Whether a report has rows about tasks, or else any rows if it has no table of tasks.
---@param report perf.Report
---@return boolean
local function has_tasks(report)
  local has_table = false
  for _, block in pairs(report.tables) do
    if tasks.are_in(block) and #block.rows > 0 then return true end
    has_table = has_table or tasks.are_in(block)
  end
  return not has_table and not report:is_idle()
end

---@param report perf.Report
---@param base perf.Report
local function check_comparable(report, base)
  merge.check_origin(report:origin(), base)
  expect(not base.why_unmeasured, "%s", base.why_unmeasured)
  for _, source in ipairs(report.sources[1] and base.sources or {}) do
    merge.check_selection(report.sources[1], source)
  end
  local selection = base.sources[1] and base.sources[1].selection or {}
  local is_particular = selection["--pid"] or selection["--tid"] or selection["--time"]
  expect(not is_particular or has_tasks(base) or not has_tasks(report),
    "%s selects nothing in it; IDs and times differ between runs, so use --comms, or --time with percentages",
    sources.selection_text(selection))
end

---@param report perf.Report
---@param base perf.Report
local function apply(report, base)
  check_comparable(report, base)
  memory.reclaim()
  local figures, renames = compared_figures(report, base), pairing.renames(report, base)
  local has_compared = figures[1] ~= nil
  for i, block in ipairs(report.blocks) do
    local base_block = block.type == "table" and base.tables[block.key]
    local compared = base_block and compare_table(block, base_block, renames)
    if compared then report.blocks[i], report.tables[block.key], has_compared = compared, compared, true end
    if block.type == "table" and not base_block and tables.has_identity(block) and #block.rows > 0 then
      report:warn(("the table '%s' is not compared, since the base has none"):format(block.key))
    end
  end
  expect(has_compared or report:is_idle() and not report:is_empty(),
    "%s reports no headline, and no table with key columns or totals", report.script)
  report.base = { sources = base.sources, figures = figures }
  note_renames(report, renames)
  for _, warning in ipairs(base.warnings) do report:warn("the base: " .. warning) end
end

---Changes a report into its comparison with a base, whose rows it uses up. Fails, with the reason, if the two are
---not alike.
---@param report perf.Report
---@param base perf.Report
function diff.apply(report, base)
  merge.blaming("compare with " .. (sources.names(base.sources) or "the base"), pcall(apply, report, base))
end

return diff
