-- Combines reports of one script by their columns' merge rules. It takes them one at a time, so
-- memory follows the size of the result and not the number of reports.
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local json = require "perf.json"
local new_report = require("perf.report").new
local tables = require "perf.report.table"

local merge = {}

local function refuse(message, ...)
  error(message:format(...), 0)
end

local function shallow_copy(original)
  local copy = {}
  for key, value in pairs(original) do copy[key] = value end
  return copy
end

local rules = {}

function rules.sum(a, b)
  return a and b and tables.add(a, b)
end

function rules.first(a, b)
  if a == nil then return b end
  return a
end
rules.key = rules.first

function rules.min(a, b)
  return a and b and math.min(a, b) or a or b
end

function rules.max(a, b)
  return a and b and math.max(a, b) or a or b
end

function rules.histogram(a, b)
  return b and (a or core.histograms.new()):merge(b) or a
end

local function agreed(a, b)
  if a == b then return a end
end

-- A column that only some results have is unknown in the others.
local function adopt_columns(merged, block)
  for _, column in ipairs(block.columns) do
    local known = tables.column(merged, column.key)
    if not known then
      table.insert(merged.columns, shallow_copy(column))
    elseif json.encode(known.merge) ~= json.encode(column.merge) then
      refuse("column '%s' of its table '%s' is merged differently", column.key, block.key)
    else
      known.hidden = known.hidden and column.hidden
    end
  end
end

-- Without `keys` every row stays apart.
local function add_rows(merged, rows, keys)
  for _, row in ipairs(rows) do
    -- As JSON, names that differ only in bad UTF-8 are one name, whichever way they came here.
    local identity = keys and json.encode(row, keys) or #merged.rows + 1
    local known = merged.row_of[identity]
    local into = known or {}
    for _, column in ipairs(merged.columns) do
      local key, rule = column.key, rules[column.merge] or agreed
      if known or rule == rules.histogram then into[key] = rule(into[key], row[key]) else into[key] = row[key] end
    end
    if not known then merged.row_of[identity], merged.rows[#merged.rows + 1] = into, into end
  end
end

-- For each type of block: which blocks of other reports are the same one, how to add one to what
-- has been merged (at first nil), and how to put the result in a report.
local kinds = { table = {}, chart = {}, note = {}, view = {} }

function kinds.table.identity(block)
  return block.key
end

function kinds.table.add(merged, block)
  local keys = tables.keys(block, "key")
  if not merged then
    merged = shallow_copy(block)
    merged.columns, merged.rows, merged.row_of = {}, {}, {}
  elseif json.encode(keys) ~= json.encode(tables.keys(merged, "key")) then
    refuse("its table '%s' has other key columns", block.key)
  elseif block.measures ~= merged.measures then
    refuse("its table '%s' measures %s, not %s", block.key, block.measures, merged.measures)
  end
  merged.only = block.only and merged.only -- what any result shows everywhere stays so
  merged.keep = rules.max(merged.keep, block.keep)
  adopt_columns(merged, block)
  local combines = keys[1] or tables.keys(block, "sum")[1] or tables.keys(block, "histogram")[1]
  add_rows(merged, block.rows, combines and keys)
  return merged
end

function kinds.table.put(report, merged)
  report:table(merged)
end

function kinds.chart.identity(block)
  return json.encode(block, { "kind", "title", "table", "unit" })
end

function kinds.chart.add(merged, block)
  if not merged then
    merged = shallow_copy(block)
    merged.histogram = nil
  end
  merged.histogram = rules.histogram(merged.histogram, block.histogram)
  return merged
end

function kinds.chart.put(report, merged)
  report:chart(merged)
end

-- The first notes of all reports stand together, then the second notes, and so on.
function kinds.note.identity()
  return ""
end

function kinds.note.add(merged, block)
  merged = merged or { by_text = {} }
  local known = merged.by_text[block.text]
  if known then
    known.input = agreed(known.input, block.input)
  else
    merged[#merged + 1] = shallow_copy(block)
    merged.by_text[block.text] = merged[#merged]
  end
  return merged
end

function kinds.note.put(report, merged)
  for _, note in ipairs(merged) do report:note(note.text, note.input or false) end
end

function kinds.view.identity(block)
  return block.name
end

function kinds.view.add(merged, block)
  return merged or block
end

function kinds.view.put(report, merged)
  report:view(merged.name, merged.settings)
end

---@class perf.Merger
local Merger = {}
Merger.__index = Merger

---@return perf.Merger
function merge.new()
  return setmetatable({ inputs = {}, warnings = {}, places = {}, place_of = {} }, Merger)
end

local function check_origin(first, report)
  if report.script ~= first.name then refuse("it is a result of %s, not of %s", report.script, first.name) end
  local theirs, ours = json.encode(report.options), json.encode(first.options)
  if theirs ~= ours and (next(report.options) or next(first.options)) then
    refuse("it was made with the options %s, not %s", theirs, ours)
  end
end

local function add(self, report)
  self.first = self.first
    or { name = report.script, options = report.options, declaration = { summary = report.summary } }
  check_origin(self.first, report)
  table.move(report.inputs, 1, #report.inputs, #self.inputs + 1, self.inputs)
  for _, text in ipairs(report.warnings) do
    table.insert(self.warnings, { text = text, input = #report.inputs == 1 and report.inputs[1] })
  end
  local seen = {}
  for _, block in ipairs(report.blocks) do
    local kind = not block.drawn and kinds[block.type]
    if kind then
      local identity = block.type .. kind.identity(block)
      seen[identity] = (seen[identity] or 0) + 1
      identity = seen[identity] .. identity
      if not self.place_of[identity] then
        self.place_of[identity] = { kind = kind }
        table.insert(self.places, self.place_of[identity])
      end
      self.place_of[identity].merged = kind.add(self.place_of[identity].merged, block)
    end
  end
end

local function build(self)
  local report = new_report(self.first)
  report.inputs = self.inputs
  for _, warning in ipairs(self.warnings) do
    report:warn(#self.inputs > 1 and warning.input and warning.input .. ": " .. warning.text or warning.text)
  end
  for _, place in ipairs(self.places) do place.kind.put(report, place.merged) end
  return report
end

local function blaming(what, succeeded, result)
  if succeeded then return result end
  failure.raise(("cannot merge %s: %s"):format(what, tostring(result):gsub("^[^\n]-%.lua:%d+: ", "")))
end

---Fails, with the reason, if the report does not belong with the earlier ones.
---@param report perf.Report
---@param name? string What to call it then
function Merger:add(report, name)
  blaming(name or report.inputs[1] or "a report", pcall(add, self, report))
end

---@return perf.Report
function Merger:report()
  return blaming("these results", pcall(build, self))
end

---A table's rows merged into one, whatever their keys.
---@param block perf.Table
---@return table row
function merge.total(block)
  local merged = { key = block.key, columns = block.columns, rows = {}, row_of = {} }
  add_rows(merged, block.rows, {})
  local row = tables.new(merged).rows[1] or {}
  for _, key in ipairs(tables.keys(block, "histogram")) do row[key] = nil end
  return row
end

---One report in place of several. Figures and formats are kept only where a view draws them.
---@param reports perf.Report[]
---@return perf.Report
function merge.reports(reports)
  if #reports == 1 then return reports[1] end
  local merger = merge.new()
  for _, report in ipairs(reports) do merger:add(report) end
  return merger:report()
end

return merge
