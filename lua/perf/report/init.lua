-- What a script found: tables, notes, charts and figures in order, which any format can render.
local core = require "perf.core"
local headlines = require "perf.report.headlines"
local sources = require "perf.report.sources"
local tables = require "perf.report.table"

---@class perf.Origin The script that made a report
---@field script string
---@field summary? string
---@field options table
---@field defaults table What its options are when none is given

---@class perf.Report: perf.Origin
---@field sources perf.Source[] The recordings that it covers
---@field inputs string[] Their paths
---@field base perf.Base|false What --diff compared it with
---@field why_unmeasured? string
---@field has_timeline? boolean
---@field warnings string[]
---@field blocks table[] Each has a `type`: "table", "note", "chart", "headline", "figure" or "view"
---@field tables table<string, perf.Table>
---@field formats table<string, fun(out: file*)>
---@field [string] table[] The rows of each table
local Report = {}

local RENDERERS = { text = true, json = true, csv = true, html = true }

local meta = {
  __name = "perf.report",
  __index = function(self, key) return Report[key] or Report.rows(self, key) end,
}

---@param origin perf.Origin
---@param list perf.Source[]
---@return perf.Report
local function empty(origin, list)
  local inputs = {}
  for i, source in ipairs(list) do inputs[i] = source.path end
  return setmetatable({
    script = origin.script,
    summary = origin.summary,
    options = origin.options,
    defaults = origin.defaults,
    sources = list,
    inputs = inputs,
    base = false,
    warnings = {},
    blocks = {},
    tables = {},
    formats = {},
  }, meta)
end

---@param context perf.Context
---@return perf.Report
local function new(context)
  local declaration, session = context.declaration, context.session
  return empty({
    script = context.name,
    summary = declaration.summary,
    options = context.options,
    defaults = require("perf.runtime.arguments").parse({ { options = declaration.options or {} } }, {}),
  }, { session and sources.of(session, context.settings.session) or nil })
end

-- Blames the script's line: this function's caller's caller.
local function expect(condition, message)
  if not condition then error(message, 3) end
end

---The rows of a table. `report.KEY` is the same, where the name is not taken.
---@param key string
---@param in_any_order? boolean Spares a bulky table its sort and a copy: the result is only for `ipairs`, `#` and `[n]`
---@return table[]?
function Report:rows(key, in_any_order)
  local found = self.tables[key]
  return found and (in_any_order and found.rows or tables.list(found))
end

---@param text string
---@param about? string|false|{ time_ns: integer, tid: integer? } Its recording's name, or its moment on the timeline
function Report:note(text, about)
  expect(type(text) == "string", "a note is a string")
  local moment, input = type(about) == "table" and about or nil, about
  if moment or about == nil then input = #self.sources == 1 and self.sources[1].name end
  table.insert(self.blocks, { type = "note", text = text, input = input or nil, moment = moment })
end

---@param text string
function Report:warn(text)
  expect(type(text) == "string", "a warning is a string")
  table.insert(self.warnings, text)
end

---Warns that the script could not measure what it is for. Empty tables then pass no gate.
---@param reason string
function Report:unmeasured(reason)
  expect(type(reason) == "string", "a reason is a string")
  self:warn(reason)
  self.why_unmeasured = reason
end

---@param description table The fields of a perf.Table
function Report:table(description)
  expect(type(description) == "table", "a table needs a description")
  local made, block = pcall(tables.new, description)
  expect(made, ("table '%s': %s"):format(description.key, block))
  expect(not self.tables[block.key], ("there are two tables '%s'"):format(block.key))
  self.tables[block.key] = block
  table.insert(self.blocks, block)
end

---One of the report's main figures.
---@param description perf.Headline
function Report:headline(description)
  expect(type(description) == "table", "a headline needs a description")
  local made, block = pcall(headlines.new, self, description)
  expect(made, ("headline: %s"):format(block))
  for _, other in ipairs(headlines.stated(self)) do
    expect(other.key ~= block.key, ("there are two headlines '%s'; give one a key of its own"):format(block.key))
  end
  table.insert(self.blocks, block)
end

---@class perf.Chart
---@field kind "bars"|"histogram"
---@field title? string
---@field table? string
---@field label? string|string[]
---@field value? string|string[] Several make stacked bars
---@field limit? integer
---@field histogram? perf.Histogram
---@field unit? string

local function columns_of(source, names)
  local keys = {}
  for i, key in ipairs(type(names) == "table" and names or { names }) do
    local column = tables.column(source, key)
    if not column or column.merge == "histogram" then return nil end
    keys[i] = key
  end
  return keys[1] and keys
end

---@param chart perf.Chart
function Report:chart(chart)
  local block = { type = "chart", kind = chart.kind, title = chart.title }
  expect(type(chart.title or "") == "string", "a chart's title is a string")
  if chart.kind == "histogram" then
    expect(core.histograms.is_histogram(chart.histogram), "the chart needs a histogram")
    expect(type(chart.unit or "") == "string", "a chart's unit is a string")
    block.histogram, block.unit = chart.histogram, chart.unit
  else
    expect(chart.kind == "bars", 'a chart\'s kind is "bars" or "histogram"')
    local source = self.tables[chart.table]
    expect(source, "a chart of bars comes after the table that it names")
    block.table, block.limit = chart.table, chart.limit
    block.label, block.value = columns_of(source, chart.label), columns_of(source, chart.value)
    expect(block.label and block.value, "a chart's label and value name columns of its table")
    expect(math.type(chart.limit or 0) == "integer", "a chart's limit is a whole number")
  end
  table.insert(self.blocks, block)
end

---A drawing of a library's own. Each function is called only for its format.
---@param figure { title?: string, text?: fun(out: file*), html?: fun(out: file*) }
function Report:figure(figure)
  table.insert(self.blocks, { type = "figure", title = figure.title, text = figure.text, html = figure.html })
end

---A format of the script's own.
---@param name string
---@param write fun(out: file*)
function Report:format(name, write)
  expect(type(name) == "string" and type(write) == "function", "a format has a name and a function")
  self.formats[name] = write
end

---Has the module perf.views.NAME add figures and formats that it draws from the report's tables.
---Unlike a function, a view survives JSON, so a merged report draws it again.
---@param name string
---@param settings? table Plain values
function Report:view(name, settings)
  local module = "perf.views." .. tostring(name)
  expect(module:find "^perf%.views%.[%w_]+$" and package.searchpath(module, package.path), "there is no such view")
  table.insert(self.blocks, { type = "view", name = name, settings = settings or {} })
  local first = #self.blocks + 1
  require(module)(self, settings or {})
  for i = first, #self.blocks do self.blocks[i].drawn = true end
end

---@return boolean
function Report:is_empty()
  return not self.blocks[1] and not next(self.formats)
end

---Whether it has no row and no histogram with a value.
---@return boolean
function Report:is_idle()
  for _, block in ipairs(self.blocks) do
    local has_rows = block.type == "table" and #block.rows > 0
    if has_rows or block.histogram and block.histogram:count() > 0 then return false end
  end
  return true
end

---@return perf.Origin
function Report:origin()
  local summary = rawget(self, "summary") -- and not the rows of a table of that name
  return { script = self.script, summary = summary, options = self.options, defaults = self.defaults }
end

local function belongs(block, format)
  for _, name in ipairs(block.only or { format }) do
    if name == format then return block.type ~= "figure" or block[format] ~= nil end
  end
  return false
end

---The blocks that a format shows.
---@param format string
---@return table[]
function Report:blocks_for(format)
  local blocks = {}
  for _, block in ipairs(self.blocks) do
    if belongs(block, format) then
      if block.type == "table" then tables.ordered(block) end
      blocks[#blocks + 1] = block
    end
  end
  return blocks
end

---@param format string
---@param out file*
function Report:render(format, out)
  if self.formats[format] then return self.formats[format](out) end
  if RENDERERS[format] then return require("perf.report.render." .. format).write(self, out) end
  local reason = #self.inputs > 1 and "cannot combine several recordings in" or "has nothing to write in"
  require("perf.runtime.failure").raise(("%s %s the format '%s'"):format(self.script, reason, format))
end

return { new = new, empty = empty }
