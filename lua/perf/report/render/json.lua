-- A report as one JSON object, a row to a line. Its key "merge" lets perf.report.read rebuild it.
local json = require "perf.json"
local tables = require "perf.report.table"

local renderer = { FORMAT_VERSION = 1 }

local function histogram_data(histogram)
  local buckets = {}
  for i, bucket in ipairs(histogram:buckets()) do buckets[i] = { bucket.low, bucket.count } end
  return { min = histogram:min(), max = histogram:max(), sum = histogram:sum(), buckets = buckets }
end

-- For each histogram column, an array that runs beside the table's rows.
local function histogram_columns(block)
  local columns = {}
  for _, key in ipairs(tables.keys(block, "histogram")) do
    columns[key] = {}
    for i, row in ipairs(block.rows) do columns[key][i] = row[key] and histogram_data(row[key]) or false end
  end
  return next(columns) and columns
end

local function describe(block)
  local description = {}
  for key, value in pairs(block) do description[key] = value end
  description.rows = nil
  description.histogram = block.histogram and histogram_data(block.histogram)
  description.histograms = block.rows and histogram_columns(block)
  return description
end

local function write_array(out, values, keys)
  for i, value in ipairs(values) do out:write(i == 1 and "[\n    " or ",\n    ", json.encode(value, keys)) end
  out:write(values[1] and "\n  ]" or "[]")
end

---@param report perf.Report
---@param out file*
function renderer.write(report, out)
  out:write('{\n  "format_version": ', renderer.FORMAT_VERSION)
  local blocks, written = {}, {}
  for _, block in ipairs(report:blocks_for "json") do
    if block.type == "table" then
      out:write(",\n  ", json.encode(block.key), ": ")
      write_array(out, block.rows, tables.plain_keys(block))
      written[block.key] = true
    end
    if not block.drawn and (not block.table or written[block.table]) then blocks[#blocks + 1] = describe(block) end
  end
  out:write ',\n  "warnings": '
  write_array(out, report.warnings)
  local options = json.object {}
  for name, value in pairs(report.options) do options[name] = value end
  out:write(',\n  "merge": ', json.encode(
    { script = report.script, summary = report.summary, options = options, inputs = report.inputs, blocks = blocks },
    { "script", "summary", "options", "inputs", "blocks" }), "\n}\n")
end

return renderer
