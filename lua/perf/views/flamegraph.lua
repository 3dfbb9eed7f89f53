-- Draws a table of stacks as a flame graph.
local sources = require "perf.report.sources"

---@class perf.FlamegraphView: perf.StackColumns
---@field title string?
---@field unit string? what the weights count
---@field grouped boolean? each stack starts with a thread's name
---@field normalize boolean?
---@field source boolean?
---@field own_svg boolean?

---@class perf.FlameGraph: perf.Stacks
---@field title string
---@field unit string
---@field grouped boolean
---@field caption string what was recorded, where and when
---@field selection string? the line that states it
---@field base_name string? what it is compared with
---@field normalize boolean
---@field source boolean

---@param report perf.Report
---@return string
local function base_name(report)
  if report.base then return sources.names(report.base.sources) or "its base" end
  return tostring(report.options.diff or "its base")
end

---@param report perf.Report
---@param settings perf.FlamegraphView
return function(report, settings)
  local title = tostring(settings.title or "Flame graph")
  local function drawing(format)
    return function(out)
      local stacks = require "perf.flamegraph.stacks"(report, settings, true)
      require("perf.flamegraph." .. format)(out, {
        tally = stacks.tally,
        annotations = stacks.annotations,
        compares = stacks.compares == true,
        base_name = stacks.compares and base_name(report) or nil,
        caption = sources.caption(report.sources),
        selection = sources.selection_line(report.sources),
        title = title,
        unit = tostring(settings.unit or "samples"),
        grouped = settings.grouped == true,
        normalize = settings.normalize == true,
        source = settings.source == true,
      })
    end
  end
  report:figure { title = title, html = drawing "html" }
  if not settings.own_svg then report:format("svg", drawing "svg") end
end
