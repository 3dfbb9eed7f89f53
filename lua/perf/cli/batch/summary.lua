-- The top of a batch's index: what changed, and a chart of each figure of each workload.
local display = require "perf.report.render.display"
local escape = require("perf.escape").html
local html = require "perf.report.render.html"
local lists = require "perf.runtime.lists"
local write_chart = require "perf.cli.batch.chart"

local summary = {}

local LEAST_FOR_NOISE = 5

---@param workload perf.Workload
---@return string
local function title_of(workload)
  local facts = workload.results[#workload.results].facts
  local first = workload.results[1].facts
  local host = facts.host and facts.host == first.host and " on " .. facts.host or ""
  return (facts.command or first.command or facts.events) .. host
end

---@param change perf.Change
---@return string
local function size_text(change)
  local is_multiple = change.before > 0 and change.after >= 2 * change.before and not change.key:find "_pct$"
  if is_multiple then return ("%s×"):format(display.quantity(change.after / change.before)) end
  return change.before == 0 and "new" or display.change(change.after, change.before, change.key) or ""
end

---@param change perf.Change
---@return string
local function change_text(change)
  return ("%s → %s (%s)"):format(display.figure(change.before, change.key), display.figure(change.after, change.key),
    size_text(change))
end

---@param out file*
---@param finding perf.Finding
local function write_rows(out, finding)
  local series
  for _, change in ipairs(finding.rows) do
    if change.series ~= series then
      series = change.series
      out:write(change == finding.rows[1] and "" or "</ul>", '<p class="muted">What changed in ', escape(series.title),
        series.script and " (" .. escape(series.script) .. ")" or "", ':</p><ul class="rows">\n')
    end
    out:write("<li><code>", escape(change.name), '</code> <span class="', change.verdict or "", '">',
      escape(change_text(change)), "</span></li>\n")
  end
  out:write(series and "</ul>\n" or "")
end

---@param out file*
---@param finding perf.Finding
---@param links perf.SiteLinks
local function write_finding(out, finding, links)
  local before, after = finding.last_before, finding.first_after
  local main = finding.figures[1] or finding.rows[1]
  local since = #finding.workload.results - after.position
  out:write('<section class="card filtered finding ', finding.verdict or "", '"><h3>', escape(main.name), ": ",
    escape(change_text(main)), "</h3>\n<p>From ", html.link(links.target(after.result), links.label(after.result)),
    since == 0 and ", the latest recording of " or " on, in ", escape(title_of(finding.workload)), ".")
  for i = 2, #finding.figures do
    out:write(" ", escape(finding.figures[i].name), ": ", escape(change_text(finding.figures[i])), ".")
  end
  out:write "</p>\n"
  write_rows(out, finding)
  local doubtful = after.doubt and after or before.doubt and before
  if doubtful then html.message(out, "warning", links.label(doubtful.result) .. ": " .. doubtful.doubt) end
  if finding.page then
    local what = finding.has_flame_graph and "Differential flame graph against " or "Compare with "
    out:write("<p>", html.link(finding.page, what .. links.label(before.result)), "</p>\n")
  end
  out:write "</section>\n"
end

---@param workloads perf.Workload[]
---@return string
local function why_nothing(workloads)
  for _, workload in ipairs(workloads) do
    if workload.results[LEAST_FOR_NOISE] then return "No figure has changed by more than its own noise." end
  end
  return ("None. It takes about %d recordings of one workload to tell a change from noise."):format(LEAST_FOR_NOISE)
end

---@param out file*
---@param workload perf.Workload
---@param links perf.SiteLinks
local function write_charts(out, workload, links)
  local results = workload.results
  local order = workload.order == "time" and "in time order" or "by name, because copying has reset the files' times"
  out:write('<section class="card filtered"><h3>', escape(title_of(workload)), '</h3>\n<p class="muted">',
    escape(("%s recordings %s, from %s to %s"):format(display.grouped(#results), order, links.label(results[1]),
      links.label(results[#results]))), '</p>\n<div class="all-series">\n')
  for _, series in ipairs(workload.series) do write_chart(out, series, #results, links) end
  out:write "</div></section>\n"
end

---@param out file*
---@param workloads perf.Workload[]
---@param links perf.SiteLinks
function summary.write(out, workloads, links)
  local findings = {}
  for _, workload in ipairs(workloads) do
    lists.append(findings, workload.findings)
  end
  out:write '<h2 id="findings">Findings</h2>\n'
  if not findings[1] then html.message(out, "note", why_nothing(workloads)) end
  for _, finding in ipairs(findings) do write_finding(out, finding, links) end
  for _, workload in ipairs(workloads) do
    if workload.series[1] then write_charts(out, workload, links) end
  end
end

return summary
