-- Writes a table of stacks as "group;root;...;leaf WEIGHT" lines, in order.
local profile = require "perf.profile"

---@param report perf.Report
---@param settings { table: string, plain: boolean?, as_text: boolean? }
return function(report, settings)
  local function write(out)
    local tally, annotations = profile.tally_of(report, settings.table)
    tally:write(settings.plain and "remove" or annotations, out)
  end
  report:format("folded", write)
  if settings.as_text then report:format("text", write) end
end
