-- Draws the histograms of a table's first rows.
local tables = require "perf.report.table"

local MOST_CHARTS = 10

---@param report perf.Report
---@param settings { table: string, histogram: string, title: string, unit: string? }
return function(report, settings)
  local block = assert(report.tables[settings.table], "the histograms' table is missing")
  local rows, keys = tables.ordered(block), tables.keys(block, "key")
  for n = 1, math.min(#rows, block.limit or MOST_CHARTS, MOST_CHARTS) do
    local row, label = rows[n], {}
    for i, key in ipairs(keys) do label[i] = row[key] == nil and "-" or tostring(row[key]) end
    local title = label[1] and ("%s: %s"):format(settings.title, table.concat(label, " ")) or settings.title
    local histogram = row[settings.histogram]
    if histogram then
      report:chart { kind = "histogram", title = title, histogram = histogram, unit = settings.unit }
    end
  end
end
