-- The page behind a finding: the reports of the first recording after a change, compared with the last before it.
local core = require "perf.core"
local diff = require "perf.report.diff"
local escape = require "perf.escape"
local html = require "perf.report.render.html"
local merge = require "perf.report.merge"
local page = require "perf.cli.batch.page"
local read = require "perf.report.read"

local change_page = {}

local FLAME_GRAPH = "flamegraph"

---@param result perf.BatchResult
---@param script string
---@return boolean
local function has_report(result, script)
  for _, analysis in ipairs(result.analyses) do
    if analysis.files[1] == script .. ".json" then return true end
  end
  return false
end

---The flame graph if there is one, and the scripts whose figures changed.
---@param finding perf.Finding
---@return string[]
local function scripts_for(finding)
  local scripts, seen = {}, {}
  local function add(script)
    if script and not seen[script] and has_report(finding.last_before.result, script)
      and has_report(finding.first_after.result, script) then
      scripts[#scripts + 1], seen[script] = script, true
    end
  end
  add(FLAME_GRAPH)
  for _, changes in ipairs { finding.figures, finding.rows } do
    for _, change in ipairs(changes) do add(change.series.script) end
  end
  return scripts
end

---Gives a finding the name of its page, if there is anything to compare.
---@param finding perf.Finding
function change_page.name(finding)
  local scripts = scripts_for(finding)
  local identity = { finding.last_before.result.folder, finding.first_after.result.folder, table.unpack(scripts) }
  finding.page = scripts[1] and ("change-%s.html"):format(core.strings.sha256(table.concat(identity, "/")):sub(1, 12))
  finding.has_flame_graph = scripts[1] == FLAME_GRAPH
end

---@param folder string The site's
---@param finding perf.Finding
---@param script string
---@return fun(out: file*) write
local function comparison(folder, finding, script)
  local function report_of(point) return read.file(("%s/%s/%s.json"):format(folder, point.result.folder, script)) end
  local merger = merge.new() -- which draws the views that a result only names
  merger:add(report_of(finding.first_after))
  local report = merger:report()
  diff.apply(report, report_of(finding.last_before))
  return page.part(report)
end

---@param out file*
---@param folder string The site's
---@param finding perf.Finding
function change_page.write(out, folder, finding)
  local before, after = finding.last_before.result, finding.first_after.result
  html.page(out, after.path, "Compared with " .. before.path, function()
    out:write('<nav><a href="index.html">← Findings</a>', html.link(before.folder .. "/index.html", "Before"),
      html.link(after.folder .. "/index.html", "After"), "</nav>\n")
    for _, script in ipairs(scripts_for(finding)) do
      local is_made, result = pcall(comparison, folder, finding, script)
      out:write('<h2 id="', escape.url(script), '">', escape.html(script), "</h2>\n")
      if is_made then result(out) else html.message(out, "error", tostring(result)) end
    end
  end)
end

return change_page
