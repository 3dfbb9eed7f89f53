-- A batch's index: the findings, then every recording with its problems and its scripts' headlines.
local asset = require "perf.asset"
local display = require "perf.report.render.display"
local escape = require "perf.escape"
local html = require "perf.report.render.html"
local json = require "perf.json"
local sources = require "perf.report.sources"
local summary = require "perf.cli.batch.summary"
local workloads = require "perf.cli.batch.workloads"

local index_page = {}

local FIRST_ROWS = 100
local MOST_ERRORS = 10

---@class perf.SiteLinks
---@field label fun(result: perf.BatchResult): string
---@field target fun(result: perf.BatchResult, script: string?): string

---The folders that all paths start with say nothing about any one of them.
---@param results perf.BatchResult[]
---@return string
local function common_folder(results)
  local prefix = results[1].path:match "^(.*/)[^/]" or ""
  for _, result in ipairs(results) do
    while result.path:sub(1, #prefix) ~= prefix do prefix = prefix:match "^(.*/)." or "" end
  end
  return prefix
end

---@param prefix string
---@return perf.SiteLinks
local function new_links(prefix)
  return {
    label = function(result) return escape.terminal(result.path:sub(#prefix + 1)) end,
    target = function(result, script)
      return result.folder .. "/index.html" .. (script and "#" .. escape.url(script) or "")
    end,
  }
end

---@param result perf.BatchResult
---@param links perf.SiteLinks
---@param script? string
---@return perf.Cell
local function name_cell(result, links, script)
  return { links.label(result), json.null, not result.unwritten and links.target(result, script) or nil }
end

---@param text string
---@param number? number
---@param class? "warning"|"error"
---@param reason? string
---@return perf.Cell
local function marked_cell(text, number, class, reason)
  return { escape.terminal(text), number or json.null, false, class, class and reason }
end

---@param result perf.BatchResult
---@return string[]
local function problems_of(result)
  local problems = {}
  for _, problem in ipairs(result.errors) do problems[#problems + 1] = problem:match "[^\n]*" end
  -- If the file is cut, that is the cause of the rest, and comes first.
  for i, warning in ipairs(result.warnings) do table.insert(problems, result.is_cut and i or #problems + 1, warning) end
  for _, analysis in ipairs(result.analyses) do
    for _, warning in ipairs(analysis.warnings) do problems[#problems + 1] = analysis.script .. ": " .. warning end
  end
  return problems
end

---@param result perf.BatchResult
---@return perf.Cell status
---@return perf.Cell reason
local function status_cells(result)
  local problems = problems_of(result)
  if not problems[1] then return { "ok" }, { "" } end
  local class, all = result.errors[1] and "error" or "warning", table.concat(problems, "\n")
  local status = result.errors[1] and "failed" or result.is_cut and "cut short" or "warnings"
  local more = problems[2] and (" (and %d more)"):format(#problems - 1) or ""
  return marked_cell(status, nil, class, all), marked_cell(problems[1] .. more, nil, class, all)
end

---@param out file*
---@param results perf.BatchResult[]
---@param links perf.SiteLinks
local function write_recordings(out, results, links)
  local columns = {
    { heading = "recording" }, { heading = "status" }, { heading = "time" }, { heading = "host" },
    { heading = "duration", numeric = true }, { heading = "samples", numeric = true }, { heading = "reason" },
  }
  out:write '<section class="card recordings">\n'
  html.grid(out, columns, #results, function(n)
    local facts, status, reason = results[n].facts, status_cells(results[n])
    return {
      name_cell(results[n], links), status, { sources.period { facts } or "-" },
      marked_cell(facts.host or "-"),
      marked_cell(facts.duration_ms and display.figure(facts.duration_ms, "duration_ms") or "-", facts.duration_ms),
      marked_cell(facts.samples and display.grouped(facts.samples) or "-", facts.samples), reason,
    }
  end, FIRST_ROWS)
  out:write "</section>\n"
end

---@class perf.FigureTable One script's headlines for each recording
---@field script string
---@field columns { heading: string, numeric: true, key: string }[]
---@field rows { result: perf.BatchResult, doubt: string?, values: table<table, number> }[]

---@param figures perf.FigureTable
---@param figure perf.KeptFigure
---@return table column
local function column_for(figures, figure)
  local heading = figure.measures and ("%s (%s)"):format(figure.title, figure.measures) or figure.title
  for _, column in ipairs(figures.columns) do
    if column.heading == heading and column.key == figure.key then return column end
  end
  table.insert(figures.columns, { heading = heading, numeric = true, key = figure.key })
  return figures.columns[#figures.columns]
end

---@param results perf.BatchResult[]
---@return perf.FigureTable[]
local function figure_tables(results)
  local all, by_script = {}, {}
  local function add(result, analysis)
    local figures = by_script[analysis.script] or { script = analysis.script, columns = {}, rows = {} }
    if not figures.rows[1] then all[#all + 1], by_script[analysis.script] = figures, figures end
    local row = { result = result, doubt = workloads.doubt(result, analysis), values = {} }
    for _, figure in ipairs(analysis.figures) do row.values[column_for(figures, figure)] = figure.value end
    table.insert(figures.rows, row)
  end
  for _, result in ipairs(results) do
    for _, analysis in ipairs(result.analyses) do
      if analysis.figures[1] then add(result, analysis) end
    end
  end
  table.sort(all, function(a, b) return a.script < b.script end)
  return all
end

---@param out file*
---@param figures perf.FigureTable
---@param links perf.SiteLinks
local function write_figures(out, figures, links)
  out:write('<section class="card"><h3>', escape.html(figures.script), "</h3>\n")
  html.grid(out, { { heading = "recording" }, table.unpack(figures.columns) }, #figures.rows, function(n)
    local row = figures.rows[n]
    local cells = { name_cell(row.result, links, figures.script) }
    for i, column in ipairs(figures.columns) do
      local value = row.values[column]
      local text = value and display.figure(value, column.key) or "-"
      cells[i + 1] = marked_cell(row.doubt and "⚠ " .. text or text, value, row.doubt and "warning", row.doubt)
    end
    return cells
  end, FIRST_ROWS)
  out:write "</section>\n"
end

---@param out file*
---@param results perf.BatchResult[]
---@param links perf.SiteLinks
local function write_errors(out, results, links)
  local count = 0
  for _, result in ipairs(results) do
    count = count + (result.errors[1] and 1 or 0)
    if result.errors[1] and count <= MOST_ERRORS then
      html.message(out, "error", links.label(result) .. ": " .. result.errors[1]:match "[^\n]*")
    end
  end
  if count > MOST_ERRORS then html.message(out, "error", ("%d more have failed."):format(count - MOST_ERRORS)) end
end

---Whether a page starts as an index does.
---@param start string
---@return boolean
function index_page.is_one(start)
  return start:find "<title>[%d,]+ recordings?</title>" ~= nil
end

---@param out file*
---@param results perf.BatchResult[]
---@param found perf.Workload[]
function index_page.write(out, results, found)
  local prefix, all_facts = common_folder(results), {}
  local links = new_links(prefix)
  for i, result in ipairs(results) do all_facts[i] = result.facts end
  local place_and_time = { sources.period(all_facts) }
  if prefix ~= "" then table.insert(place_and_time, 1, prefix) end
  local subtitle = { table.concat(place_and_time, " · "), table.unpack(sources.conditions { sources = all_facts }) }
  html.page(out, display.grouped(#results) .. (results[2] and " recordings" or " recording"), subtitle, function()
    out:write("<style>\n", asset.read "site.css", "</style>\n")
    out:write '<nav><input type="search" class="page-filter" placeholder="Filter" aria-label="Filter the page"></nav>\n'
    write_errors(out, results, links)
    if results[2] then summary.write(out, found, links) end
    out:write '<h2 id="recordings">Recordings</h2>\n'
    write_recordings(out, results, links)
    for _, figures in ipairs(figure_tables(results)) do write_figures(out, figures, links) end
  end)
end

return index_page
