-- Puts a profile in a report as a flame graph.
local flamegraph = {}

---@class perf.FlamegraphSettings
---@field title string?
---@field key string? of the table of stacks; "stacks" if not given
---@field only string[]? the formats that show that table; JSON and CSV if not given
---@field base perf.Profile? colour each frame by its change from this profile
---@field normalize boolean? scale the base to the same total first
---@field source boolean? put the text of the sampled source lines in the page
---@field own_svg boolean? the script has another use for the format "svg"

--- Adds a table of the stacks, a figure for the page, and the formats "svg" and "folded".
---@param report perf.Report
---@param profile perf.Profile
---@param settings perf.FlamegraphSettings?
function flamegraph.report(report, profile, settings)
  settings = settings or {}
  local key = profile:table(report, { key = settings.key, only = settings.only, annotate = true })
  local base = settings.base
  report:view("folded", { table = key, plain = true })
  report:view("flamegraph", {
    table = key,
    base = base and base:table(report, { key = "base_" .. key, title = "Stacks of the base", annotate = true }),
    title = settings.title or "Flame graph",
    unit = profile.unit,
    grouped = profile.grouped,
    normalize = settings.normalize,
    source = settings.source,
    own_svg = settings.own_svg,
  })
end

return flamegraph
