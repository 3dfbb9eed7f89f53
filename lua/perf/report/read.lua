-- Rebuilds a report from its JSON. The text may come from anywhere, so all of it goes through the
-- checks that a script's own calls get.
local core = require "perf.core"
local json = require "perf.json"
local new_report = require("perf.report").new

local FORMAT_VERSION = require("perf.report.render.json").FORMAT_VERSION

local function expect(value, wanted, what)
  if type(value) ~= wanted and not (type(value) == "number" and math.type(value) == wanted) then
    error(("%s is missing or malformed"):format(what), 0)
  end
  return value
end

local function read_histogram(data)
  local histogram, previous = core.histograms.new(), nil
  for _, bucket in ipairs(expect(expect(data, "table", "a histogram").buckets, "table", "a histogram")) do
    local low, count = expect(bucket, "table", "a bucket")[1], bucket[2]
    if math.type(low) ~= "integer" or math.type(count) ~= "integer" or count < 1 or previous and low <= previous then
      error("a histogram's buckets are malformed", 0)
    end
    histogram:add(low, count)
    previous = low
  end
  if not previous then return histogram end
  local min, max = expect(data.min, "integer", "a histogram's min"), expect(data.max, "integer", "a histogram's max")
  histogram:restore(min, max, expect(data.sum, "number", "a histogram's sum"))
  return histogram
end

local readers = {}

function readers.table(report, block, document)
  expect(block.key, "string", "a table's key")
  block.rows = expect(document[block.key], "table", ("the table '%s'"):format(block.key))
  for key, column in pairs(expect(block.histograms or {}, "table", "a table's histograms")) do
    for i, data in ipairs(expect(column, "table", "a column of histograms")) do
      expect(block.rows[i], "table", "a histogram's row")[key] = data and read_histogram(data) or nil
    end
  end
  report:table(block)
end

function readers.chart(report, block)
  block.histogram = block.histogram and read_histogram(block.histogram)
  report:chart(block)
end

function readers.note(report, block)
  report:note(block.text, block.input and expect(block.input, "string", "a note's recording"))
end

-- Only the merged report is drawn.
function readers.view(report, block)
  local name, settings = expect(block.name, "string", "a view"), expect(block.settings, "table", "a view")
  table.insert(report.blocks, { type = "view", name = name, settings = settings })
end

local function rebuild(document)
  if type(document) ~= "table" or document.format_version == nil then error("it is not a perfscript report", 0) end
  if expect(document.format_version, "number", "its format_version") ~= FORMAT_VERSION then
    error(("its format_version is %s, and only %d can be read"):format(document.format_version, FORMAT_VERSION), 0)
  end
  local about = expect(document.merge, "table", "the key 'merge'")
  local report = new_report {
    name = expect(about.script, "string", "the script's name"),
    options = expect(about.options, "table", "the script's options"),
    declaration = { summary = about.summary and expect(about.summary, "string", "the summary") or nil },
  }
  for i, input in ipairs(expect(about.inputs, "table", "the list of recordings")) do
    report.inputs[i] = expect(input, "string", "a recording's name")
  end
  for _, warning in ipairs(expect(document.warnings, "table", "the key 'warnings'")) do report:warn(warning) end
  for _, block in ipairs(expect(about.blocks, "table", "the list of blocks")) do
    expect(readers[expect(block, "table", "a block").type], "function", "a block's type")(report, block, document)
  end
  return report
end

---@param text string
---@return perf.Report?
---@return string? problem
return function(text)
  local document, problem = json.decode(text)
  if problem then return nil, problem == "not enough memory" and problem or "it is not JSON: " .. problem end
  local built, result = pcall(rebuild, document)
  if built then return result end
  return nil, (result:gsub("^[^\n]-%.lua:%d+: ", ""))
end
