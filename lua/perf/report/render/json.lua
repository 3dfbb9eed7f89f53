-- A report as one JSON object, a row to a line. Its key "merge" lets perf.report.read rebuild it.
local headlines = require "perf.report.headlines"
local json = require "perf.json"
local plain = require "perf.runtime.plain"
local tables = require "perf.report.table"

local renderer = { FORMAT_VERSION = 1 }

local function histogram_data(histogram)
  local buckets = {}
  for i, bucket in ipairs(histogram:buckets()) do buckets[i] = { bucket.low, bucket.count } end
  return { min = histogram:min(), max = histogram:max(), sum = histogram:sum(), buckets = buckets }
end

-- For each histogram column, an array that runs beside the table's rows.
---@param block perf.Table
local function histogram_columns(block)
  local columns = {}
  for _, key in ipairs(tables.keys(block, "histogram")) do
    local histograms = block.rows:column(key)
    columns[key] = {}
    for n = 1, #block.rows do columns[key][n] = histograms[n] and histogram_data(histograms[n]) or false end
  end
  return next(columns) and columns
end

-- JSON has no infinity, so the rows say null. These are the row, the column and the sign of each.
---@param block perf.Table
local function infinite_cells(block)
  local found = {}
  for _, column in ipairs(block.columns) do
    local values = block.rows:column(column.key)
    for n = 1, type(column.merge) == "table" and 0 or #block.rows do
      local value = values[n]
      if value == math.huge or value == -math.huge then found[#found + 1] = { n, column.key, value > 0 and 1 or -1 } end
    end
  end
  return found[1] and found
end

local function describe(block)
  if block.type == "table" then
    local description = tables.describe(block)
    description.histograms, description.infinite = histogram_columns(block), infinite_cells(block)
    return description
  end
  local description = plain(block)
  description.histogram, description.moment = block.histogram and histogram_data(block.histogram), nil
  return description
end

---@param out file*
---@param key string
---@param count integer
---@param value_at fun(n: integer): any
---@param keys? string[] Those of each value, in order
local function write_array(out, key, count, value_at, keys)
  out:write(",\n  ", json.encode(key), ": ")
  for n = 1, count do out:write(n == 1 and "[\n    " or ",\n    ", json.encode(value_at(n), keys)) end
  out:write(count > 0 and "\n  ]" or "[]")
end

---@param report perf.Report
---@param out file*
local function write_headlines(report, out)
  local figures = headlines.of(report)
  if report.tables.headlines or not figures[1] then return end
  write_array(out, "headlines", #figures, function(n) return figures[n] end,
    report.base and { "key", "title", "value", "base", "change", "change_pct" } or { "key", "title", "value" })
end

local function as_object(members) return json.object(plain(members)) end

---@param list perf.Source[]
local function describe_sources(list)
  local described = {}
  for i, source in ipairs(list) do
    described[i] = as_object(source)
    described[i].selection = source.selection and as_object(source.selection)
  end
  return described
end

---@param report perf.Report
---@param blocks table[]
---@return string
local function about(report, blocks)
  local origin = report:origin()
  return json.encode {
    script = origin.script,
    summary = origin.summary,
    options = as_object(origin.options),
    defaults = as_object(origin.defaults),
    inputs = report.inputs,
    sources = describe_sources(report.sources),
    base = report.base and describe_sources(report.base.sources) or nil,
    unmeasured = report.why_unmeasured,
    blocks = blocks,
  }
end

---@param report perf.Report
---@param out file*
function renderer.write(report, out)
  out:write('{\n  "format_version": ', renderer.FORMAT_VERSION)
  write_headlines(report, out)
  local blocks, written = {}, {}
  for _, block in ipairs(report:blocks_for "json") do
    if block.type == "table" then
      local rows, row = block.rows, {}
      write_array(out, block.key, #rows, function(n) return rows:read(n, row) end, tables.plain_keys(block))
      written[block.key] = true
    end
    local lacks_table = block.table and not written[block.table] or block.explain and not written[block.explain.table]
    if not (block.drawn or lacks_table) then blocks[#blocks + 1] = describe(block) end
  end
  write_array(out, "warnings", #report.warnings, function(n) return report.warnings[n] end)
  out:write(',\n  "merge": ', about(report, blocks), "\n}\n")
end

return renderer
