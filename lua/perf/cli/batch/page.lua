-- A recording's page: what it holds, and each script's report.
local display = require "perf.report.render.display"
local escape = require "perf.escape"
local html = require "perf.report.render.html"

local page = {}

local SHOWN_OUTPUT = 1 << 15

---@type perf.Column[]
page.FACTS = {
  { key = "host" },
  { key = "arch" },
  { key = "duration_ms", merge = "sum" },
  { key = "samples", merge = "sum" },
  { key = "lost", merge = "sum" },
  { key = "events" },
}

local function write_facts(out, facts)
  out:write '<section class="card"><dl>\n'
  for _, column in ipairs { { key = "command" }, { key = "kernel" }, table.unpack(page.FACTS) } do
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
  out:write(analysis.markup or "")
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
  html.page(out, result.path, nil, function() write_content(out, folder, result, analyses) end)
end

return page
