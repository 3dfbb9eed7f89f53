-- The index of a batch: the recordings side by side, by what they hold and by each script's totals.
local display = require "perf.report.render.display"
local escape = require "perf.escape"
local html = require "perf.report.render.html"
local json = require "perf.json"
local page = require "perf.cli.batch.page"
local tables = require "perf.report.table"

local comparison = {}

local LONGEST_CELL = 48
local FIRST_ROWS = 100
local TOP, MEASURES = "top row", "measured by"

-- Shares always add up to the whole. Where they are of another column, the rows overlap and have no total at all.
local function columns_with_totals(block)
  local columns, overlaps = {}, {}
  for _, column in ipairs(block.columns) do
    local rule = column.merge
    if type(rule) == "table" and rule.share then overlaps[rule.share] = (rule.of or rule.share) ~= rule.share end
  end
  for _, column in ipairs(block.columns) do
    local rule = column.merge
    local has_total = type(rule) == "table" and not rule.share or rule == "sum" or rule == "min" or rule == "max"
    if has_total and not column.hidden and not overlaps[column.key] then table.insert(columns, column) end
  end
  return columns
end

-- The first word among a row's keys names it better than its numbers do.
local function name_of(block, row)
  for _, column in ipairs(block.columns) do
    local is_name = not column.hidden and (column.merge == "key" or column.merge == "first")
    if is_name and type(row[column.key]) == "string" then return row[column.key] end
  end
end

local function totals_of(block)
  local columns, row = columns_with_totals(block), json.object(tables.total(block) or {})
  row[MEASURES], row[TOP] = block.measures, block.sort and name_of(block, block.rows[1])
  if row[MEASURES] then table.insert(columns, 1, { key = MEASURES }) end
  if row[TOP] then table.insert(columns, 1, { key = TOP }) end
  return { table = block.key, columns = columns, row = row }
end

---A report's first table, merged into one row.
---@param report perf.Report
---@return table?
function comparison.totals(report)
  for _, block in ipairs(report:blocks_for "html") do
    if block.type == "table" then return block.rows[1] and totals_of(block) end
  end
end

local function shortened(value)
  local cut = type(value) == "string" and utf8.offset(value, LONGEST_CELL)
  return cut and cut < #value and value:sub(1, cut - 1) .. "…" or value
end

-- `block.results` runs beside its rows.
local function write_table(out, block, label_of)
  local columns = display.columns(block)
  local function row_at(n)
    local row, result = block.rows[n], block.results[n]
    local target = not result.unwritten and result.folder .. "/index.html" .. (block.anchor or "") or nil
    local cells = { { label_of(result), json.null, target } }
    for i, column in ipairs(columns) do cells[i + 1] = html.cell(column, shortened(row[column.key])) end
    return cells
  end
  out:write('<section class="card"><h2>', escape.html(block.title), "</h2>\n")
  html.grid(out, { { heading = "recording" }, table.unpack(columns) }, #block.rows, row_at, FIRST_ROWS)
  out:write "</section>\n"
end

local function overview(results)
  local columns, rows = { { key = "status" }, { key = "analyses" }, table.unpack(page.FACTS) }, {}
  for i, result in ipairs(results) do
    local status = result.errors[1] and "failed" or result.warnings[1] and "warnings" or "ok"
    rows[i] = setmetatable({ status = status, analyses = #result.analyses }, { __index = result.facts })
  end
  return { title = "Recordings", columns = columns, rows = rows, results = results }
end

local function add_totals(blocks, analysis, result)
  local title = ("%s: %s, in total"):format(analysis.script, display.words(analysis.totals.table))
  if not blocks[title] then
    local anchor = "#" .. escape.url(analysis.script)
    blocks[title] = { title = title, anchor = anchor, columns = {}, rows = {}, results = {} }
    table.insert(blocks, blocks[title])
  end
  for _, column in ipairs(analysis.totals.columns) do
    if not tables.column(blocks[title], column.key) then table.insert(blocks[title].columns, column) end
  end
  table.insert(blocks[title].rows, analysis.totals.row)
  table.insert(blocks[title].results, result)
end

local function totals_by_script(results)
  local blocks = {}
  for _, result in ipairs(results) do
    for _, analysis in ipairs(result.analyses) do
      if analysis.totals and analysis.totals.columns[1] then add_totals(blocks, analysis, result) end
    end
  end
  table.sort(blocks, function(a, b) return a.title < b.title end)
  return blocks
end

-- The folders that all paths start with say nothing about any one of them.
local function common_folder(results)
  local prefix = results[1].path:match "^(.*/)[^/]" or ""
  for _, result in ipairs(results) do
    while result.path:sub(1, #prefix) ~= prefix do prefix = prefix:match "^(.*/)." or "" end
  end
  return prefix
end

---@param out file*
---@param results perf.BatchResult[]
function comparison.write(out, results)
  local prefix = common_folder(results)
  local function label_of(result) return escape.terminal(result.path:sub(#prefix + 1)) end
  html.page(out, display.grouped(#results) .. (results[2] and " recordings" or " recording"), prefix, function()
    for _, result in ipairs(results) do
      for _, problem in ipairs(result.errors) do
        html.message(out, "error", label_of(result) .. ": " .. problem:match "[^\n]*")
      end
    end
    write_table(out, overview(results), label_of)
    for _, block in ipairs(totals_by_script(results)) do write_table(out, block, label_of) end
  end)
end

return comparison
