-- A recording's page: what it holds, and each script's report.
local core = require "perf.core"
local display = require "perf.report.render.display"
local escape = require "perf.escape"
local failure = require "perf.runtime.failure"
local html = require "perf.report.render.html"
local sources = require "perf.report.sources"

local page = {}

local SHOWN_OUTPUT = 1 << 15
local PIECE_SIZE = 1 << 16

---Those of a recording's facts that its heading leaves out.
---@type perf.Column[]
local FACTS = { { key = "events" }, { key = "kernel" }, { key = "arch" }, { key = "lost", merge = "sum" } }

---A report as part of a page. It is set aside, so that a figure which fails half way cannot spoil the page.
---@param report perf.Report
---@param shown_warnings? table<string, true> Those that the page has already
---@return fun(out: file*) write
function page.part(report, shown_warnings)
  local markup = failure.check(io.tmpfile())
  html.body(report, markup, "h3", shown_warnings)
  failure.check(core.system.flush(markup))
  return function(out)
    markup:seek "set"
    for piece in markup:lines(PIECE_SIZE) do out:write(piece) end
    markup:close()
  end
end

local function write_facts(out, facts)
  out:write '<section class="card"><dl>\n'
  for _, column in ipairs(FACTS) do
    local value = display.formatter(column)(facts[column.key])
    out:write("<dt>", escape.html(display.heading(column)), "</dt><dd>", escape.html(value), "</dd>\n")
  end
  out:write "</dl></section>\n"
end

local function write_printed(out, path)
  local file <close> = assert(io.open(path, "rb"))
  local text = file:read(SHOWN_OUTPUT) or ""
  out:write('<section class="card"><pre>', escape.html(text), file:read(0) and "…" or "", "</pre></section>\n")
end

local function write_section(out, folder, analysis)
  local context = analysis.context
  out:write('<h2 id="', escape.url(analysis.script), '">', escape.html(analysis.script), '</h2>\n<p class="muted">',
    escape.html(tostring(context.declaration.summary or "")))
  for _, name in ipairs(analysis.files) do out:write(" · ", html.link(escape.url(name), name)) end
  out:write "</p>\n"
  if context.error then html.message(out, "error", context.error.message) end
  if analysis.write_part then analysis.write_part(out) end
  local last = analysis.files[#analysis.files]
  if last and last:find "%.txt$" then write_printed(out, folder .. "/" .. last) end
end

local function write_content(out, folder, result, analyses)
  out:write '<nav><a href="../index.html">← All recordings</a>'
  for _, analysis in ipairs(analyses) do out:write(html.link("#" .. escape.url(analysis.script), analysis.script)) end
  out:write "</nav>\n"
  if next(result.facts) then write_facts(out, result.facts) end
  for _, warning in ipairs(result.warnings) do html.message(out, "warning", warning) end
  if not analyses[1] then
    local problem = result.errors[1]
    html.message(out, problem and "error" or "note", problem or "No analysis applies to these events.")
  end
  for _, analysis in ipairs(analyses) do write_section(out, folder, analysis) end
end

---@param out file*
---@param folder string
---@param result perf.BatchResult
---@param analyses table[]
function page.write(out, folder, result, analyses)
  local facts = result.facts
  local lines = facts.name and sources.describe { sources = { facts } } or {}
  html.page(out, facts.command or result.path, lines, function() write_content(out, folder, result, analyses) end)
end

return page
