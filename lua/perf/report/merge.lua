-- Combines reports of one script. It takes them one at a time, so memory follows the size of the result and not
-- the number of reports.
local derive = require "perf.report.derive"
local expect = require("perf.report.columns").expect
local failure = require "perf.runtime.failure"
local json = require "perf.json"
local lookalikes = require "perf.report.lookalikes"
local merged_table = require "perf.report.merged_table"
local new_report = require("perf.report").empty
local plain = require "perf.runtime.plain"
local sources = require "perf.report.sources"

local merge = {}

---@class perf.BlockKind
---@field identity fun(block: table): string Blocks of different reports that agree in this are one
---@field add fun(merged: any, block: table, name_of: perf.Renaming): any `merged` is at first nil
---@field put fun(report: perf.Report, merged: any)

---Gives what the merged report calls a source of the report that is being added; without a name, its only one.
---@alias perf.Renaming fun(name?: string): string?

local function keep_first(merged, block)
  return merged or block
end

---@type table<string, perf.BlockKind>
local kinds = {}

kinds.table = {
  identity = function(block) return block.key end,
  add = merged_table.add,
  put = function(report, merged) report:table(merged_table.finish(merged, #report.sources)) end,
}

kinds.chart = {
  identity = function(block) return json.encode(block, { "kind", "title", "table", "unit" }) end,
  add = function(merged, block)
    local histogram = derive.combiner "histogram"(merged and merged.histogram, block.histogram)
    merged = merged or plain(block)
    merged.histogram = histogram
    return merged
  end,
  put = function(report, merged) report:chart(merged) end,
}

-- The first notes of all reports stand together, then the second notes, and so on.
kinds.note = {
  identity = function() return "" end,
  add = function(merged, block, name_of)
    merged = merged or { by_text = {} }
    local known, input = merged.by_text[block.text], block.input and name_of(block.input)
    if not known then
      merged[#merged + 1] = { text = block.text, input = input }
      merged.by_text[block.text] = merged[#merged]
    elseif known.input ~= input then
      known.input = nil
    end
    return merged
  end,
  put = function(report, merged)
    for _, note in ipairs(merged) do report:note(note.text, note.input or false) end
  end,
}

kinds.view = {
  identity = function(block) return block.name end,
  add = keep_first,
  put = function(report, merged) report:view(merged.name, merged.settings) end,
}

-- A figure that is in no table cannot be combined, unless it says that it is a sum.
kinds.headline = {
  identity = function(block) return block.key end,
  add = function(merged, block)
    if not merged then return plain(block) end
    merged.value = merged.value and block.value and block.merge and merged.value + block.value or nil
    return merged
  end,
  put = function(report, merged)
    if merged.table or merged.merge or not report.sources[2] then report:headline(merged) end
  end,
}

---@class perf.Merger
---@field package first? perf.Origin
---@field package sources perf.Source[]
---@field package names table<string, integer>
---@field package counted table<string, { name: string, size: integer }> By a recording's id, the result that brought it
---@field package lookalikes perf.Lookalikes
---@field package selected? perf.Source The first whose selection is known
---@field package warnings { text: string, source: string? }[]
---@field package places { kind: perf.BlockKind, merged: any }[] One for each merged block
---@field package place_of table<string, table>
---@field package has_data? boolean
---@field package why_unmeasured? string|false Unless some report has measured
local Merger = {}
Merger.__index = Merger

---@return perf.Merger
function merge.new()
  return setmetatable({
    sources = {}, names = {}, counted = {}, lookalikes = lookalikes.new(), warnings = {}, places = {}, place_of = {},
  }, Merger)
end

-- An option that only one version of a script has makes no difference while it is left at its default.
local function option_differs(name, ours, theirs)
  local a, b = ours.options[name], theirs.options[name]
  if a == nil then a, b = b, theirs.defaults[name] elseif b == nil then b = ours.defaults[name] end
  return json.encode(a) ~= json.encode(b)
end

---Raises a message without a position unless two reports are of one script with the same options.
---@param ours perf.Origin
---@param theirs perf.Report
function merge.check_origin(ours, theirs)
  expect(theirs.script == ours.script, "it is a result of %s, not of %s", theirs.script, ours.script)
  for _, options in ipairs { ours.options, theirs.options } do
    for name in pairs(options) do
      expect(not option_differs(name, ours, theirs), "it was made with the options %s, not %s",
        json.encode(json.object(plain(theirs.options))), json.encode(json.object(plain(ours.options))))
    end
  end
end

---Raises a message without a position if two sources were selected from differently. Each has IDs of its own.
---@param ours perf.Source
---@param theirs perf.Source
function merge.check_selection(ours, theirs)
  local function comparable(source)
    local selection = plain(source.selection)
    selection["--pid"], selection["--tid"] = selection["--pid"] and "", selection["--tid"] and ""
    return sources.selection_text(selection)
  end
  local function shown(source)
    return next(source.selection) and sources.selection_text(source.selection) or "no selection"
  end
  expect(not (ours.selection and theirs.selection) or comparable(ours) == comparable(theirs),
    "it was made with %s, and %s with %s", theirs.selection and shown(theirs), ours.name,
    ours.selection and shown(ours))
end

---The result that has brought these recordings already, if one has.
---@param self perf.Merger
---@param report perf.Report
---@return string?
local function counted_in(self, report)
  local repeated, has_new = nil, false
  for _, source in ipairs(report.sources) do
    if self.counted[source.id] then repeated = repeated or source else has_new = true end
  end
  if not repeated then return nil end
  expect(not has_new, "it holds %s, which %s holds too; leave out one of the two", repeated.name,
    self.counted[repeated.id].name)
  return self.counted[repeated.id].name
end

---@param self perf.Merger
---@param report perf.Report
---@param result_name string
---@return perf.Renaming
local function add_sources(self, report, result_name)
  local new_names, added, result = {}, {}, { name = result_name, size = #report.sources }
  for i, source in ipairs(report.sources) do
    local renamed = sources.renamed(source, self.names)
    if result.size == 1 then renamed.fingerprint = lookalikes.fingerprint(report) end
    added[i] = renamed
    table.insert(self.sources, renamed)
    new_names[source.name] = renamed.name
    if source.id then self.counted[source.id] = result end
  end
  self.lookalikes:add(added)
  local only = #report.sources == 1 and new_names[report.sources[1].name] or nil
  return function(name) return new_names[name] or only end
end

---A script that saw nothing may not know what it would have measured, or in which unit. So the blocks of an idle
---report stand only until another has data. Its notes stay.
---@param self perf.Merger
---@param report perf.Report
---@param name_of perf.Renaming
local function add_blocks(self, report, name_of)
  local seen, idle = {}, report:is_idle()
  if not idle and not self.has_data then
    for _, place in ipairs(self.places) do place.merged = place.kind == kinds.note and place.merged or nil end
    self.has_data = true
  end
  for _, block in ipairs(report.blocks) do
    local kind = not block.drawn and kinds[block.type]
    if kind and (kind == kinds.note or not (idle and self.has_data)) then
      local identity = block.type .. kind.identity(block)
      seen[identity] = (seen[identity] or 0) + 1
      identity = seen[identity] .. identity
      local place = self.place_of[identity]
      if not (place and place.merged) then
        place = { kind = kind }
        self.place_of[identity], self.places[#self.places + 1] = place, place
      end
      place.merged = kind.add(place.merged, block, name_of)
    end
  end
end

---@param self perf.Merger
---@param report perf.Report
---@param name string
local function add(self, report, name)
  self.first = self.first or report:origin()
  merge.check_origin(self.first, report)
  for _, source in ipairs(report.sources) do
    self.selected = self.selected or source.selection and source
    merge.check_selection(self.selected or source, source)
  end
  local earlier = counted_in(self, report)
  if earlier then
    return table.insert(self.warnings, { text = ("%s repeats %s, and is counted once"):format(name, earlier) })
  end
  if self.why_unmeasured ~= false then self.why_unmeasured = report.why_unmeasured or false end
  local name_of = add_sources(self, report, name)
  for _, text in ipairs(report.warnings) do table.insert(self.warnings, { text = text, source = name_of() }) end
  add_blocks(self, report, name_of)
end

---@param self perf.Merger
---@return perf.Report
local function build(self)
  local report = new_report(self.first, self.sources)
  report.why_unmeasured = self.why_unmeasured or nil
  for _, warning in ipairs(self.warnings) do
    report:warn(self.sources[2] and warning.source and warning.source .. ": " .. warning.text or warning.text)
  end
  for _, place in ipairs(self.places) do
    if place.merged then place.kind.put(report, place.merged) end
  end
  return report
end

---Turns what a protected call raised into a failure.
---@param what string What could not be done
---@param succeeded boolean
function merge.blaming(what, succeeded, result)
  if succeeded then return result end
  failure.raise(("cannot %s: %s"):format(what, failure.reason(result)))
end

---Whether a report holds all of each earlier one that it shares a recording with, and more.
---@param report perf.Report
---@return boolean
function Merger:is_outdone_by(report)
  local shared = {}
  for _, source in ipairs(report.sources) do
    local result = self.counted[source.id]
    if result then shared[result] = (shared[result] or 0) + 1 end
  end
  for result, count in pairs(shared) do
    if count < result.size or count == #report.sources then return false end
  end
  return next(shared) ~= nil
end

---Fails, with the reason, if the report does not belong with the earlier ones.
---@param report perf.Report
---@param name? string What to call it then
function Merger:add(report, name)
  name = name or report.inputs[1] or "a report"
  merge.blaming("merge " .. name, pcall(add, self, report, name))
end

---Figures and formats are kept only where a view draws them.
---@return perf.Report
function Merger:report()
  return merge.blaming("merge these results", pcall(build, self))
end

return merge
