-- A report as one rectangle of CSV. Where it has several tables, a first column names each row's.
local charts = require "perf.report.render.charts"
local escape = require "perf.escape"
local json = require "perf.json"
local tables = require "perf.report.table"

local csv = {}

local function field(value)
  local kind = type(value)
  if kind == "string" then return escape.csv(value) end
  if value == math.huge or value == -math.huge then return tostring(value) end
  return (kind == "number" or kind == "boolean") and json.encode(value) or ""
end

local function sheets_of(report)
  local sheets = {}
  for _, block in ipairs(report:blocks_for "csv") do
    if block.type == "table" then
      sheets[#sheets + 1] = { name = block.key, keys = tables.plain_keys(block), rows = block.rows }
    elseif block.histogram then
      local rows = charts.octaves(block.histogram)
      sheets[#sheets + 1] = { name = block.title or "histogram", keys = { "low", "high", "count" }, rows = rows }
    end
  end
  return sheets
end

---@param report perf.Report
---@param out file*
function csv.write(report, out)
  local sheets, keys, header = sheets_of(report), {}, {}
  for _, sheet in ipairs(sheets) do
    for _, key in ipairs(sheet.keys) do
      if not header[key] then keys[#keys + 1] = key end
      header[key] = key
    end
  end
  local fields = {}
  local function write_line(name, row)
    for i = 1, #keys do fields[i] = field(row[keys[i]]) end
    local line = (name and name .. "," or "") .. table.concat(fields, ",")
    out:write(line == "" and '""' or line, "\n") -- readers skip an empty line
  end
  if sheets[1] then write_line(sheets[2] and "table", header) end
  for _, sheet in ipairs(sheets) do
    local name = sheets[2] and field(sheet.name)
    local rows, row = sheet.rows, {}
    for n = 1, #rows do write_line(name, rows.read and rows:read(n, row) or rows[n]) end
  end
end

return csv
