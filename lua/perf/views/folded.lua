-- Writes a table of stacks as "group;root;...;leaf WEIGHT" lines, in order.
local stacks_of = require "perf.flamegraph.stacks"

---@class perf.FoldedView: perf.StackColumns
---@field plain boolean? take annotations off
---@field as_text boolean? the format "text" is these lines too

---@param report perf.Report
---@param settings perf.FoldedView
return function(report, settings)
  local function write(out)
    local stacks = stacks_of(report, settings, false)
    stacks.tally:write(settings.plain and "remove" or stacks.annotations, out)
  end
  report:format("folded", write)
  if settings.as_text then report:format("text", write) end
end
