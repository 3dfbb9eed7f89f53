-- Rebuilds a report from its JSON. The text may come from anywhere, so all of it goes through the
-- checks that a script's own calls get.
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local files = require "perf.runtime.files"
local json = require "perf.json"
local memory = require "perf.report.memory"
local new_report = require("perf.report").empty
local store = require "perf.report.rows"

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
  ---@diagnostic disable-next-line: undefined-field -- it is not for scripts
  histogram:restore(min, max, expect(data.sum, "number", "a histogram's sum"))
  return histogram
end

local readers = {}

---@param given any Rows by column, or an empty array
---@param list any The table's columns
---@return perf.Rows
local function rows_in(given, list)
  local rows = store.is(given) and store.new(#given) or next(given) == nil and store.new() or nil
  if not rows then error("a table's rows are malformed", 0) end
  for _, column in ipairs(expect(list, "table", "a table's columns")) do
    local key = type(column) == "table" and column.key
    if type(key) == "string" and #rows > 0 then rows.cells[key] = given.cells[key] end
  end
  return rows
end

function readers.table(report, block, document)
  expect(block.key, "string", "a table's key")
  local rows = rows_in(expect(document[block.key], "table", ("the table '%s'"):format(block.key)), block.columns)
  local function set(key, n, value)
    local is_cell = type(key) == "string" and math.type(n) == "integer" and n >= 1 and n <= #rows
    if not is_cell then error("a table has a value outside its rows", 0) end
    rows:column(key)[n] = value
  end
  for key, column in pairs(expect(block.histograms or {}, "table", "a table's histograms")) do
    for n, data in ipairs(expect(column, "table", "a column of histograms")) do
      set(key, n, data and read_histogram(data) or nil)
    end
  end
  for _, cell in ipairs(expect(block.infinite or {}, "table", "a table's infinite values")) do
    set(expect(cell, "table", "an infinite value")[2], cell[1], cell[3] == -1 and -math.huge or math.huge)
  end
  block.rows, block.data, block.stacks, document[block.key] = rows, nil, nil, nil
  report:table(block)
end

function readers.chart(report, block)
  block.histogram = block.histogram and read_histogram(block.histogram)
  report:chart(block)
end

function readers.note(report, block)
  report:note(block.text, block.input and expect(block.input, "string", "a note's recording"))
end

function readers.headline(report, block)
  report:headline(block)
end

-- Only the merged report is drawn.
function readers.view(report, block)
  local name, settings = expect(block.name, "string", "a view"), expect(block.settings, "table", "a view")
  table.insert(report.blocks, { type = "view", name = name, settings = settings })
end

local SOURCE_TYPES = {
  id = "string", host = "string", command = "string", events = "string", kernel = "string", arch = "string",
  time = "integer", time_is_files = "boolean", duration_ms = "number", samples = "integer", lost = "integer",
  selection = "table", analysed_by = "integer", fingerprint = "string",
}

---@return perf.Source[]
local function read_sources(list)
  local found = {}
  for i, given in ipairs(expect(list, "table", "the list of recordings")) do
    local name = expect(expect(given, "table", "a recording").name, "string", "a recording's name")
    found[i] = { name = name, path = expect(given.path, "string", "a recording's path") }
    for key, wanted in pairs(SOURCE_TYPES) do
      if given[key] ~= nil then found[i][key] = expect(given[key], wanted, "a recording's " .. key) end
    end
    for flag, value in pairs(given.selection or {}) do
      expect(expect(flag, "string", "a selection") and value, "string", "a selection")
    end
  end
  return found
end

---Version 0.1 kept only the recordings' paths, so its results are told apart by their text.
---@return perf.Source[]
local function sources_from_paths(paths, text)
  local found, digest = {}, core.strings.sha256(text):sub(1, 32)
  for i, path in ipairs(expect(paths, "table", "the list of recordings")) do
    found[i] = { name = expect(path, "string", "a recording's name"), path = path, id = digest .. "/" .. i }
  end
  return found
end

local function rebuild(document, text)
  if type(document) ~= "table" or document.format_version == nil then error("it is not a perfscript report", 0) end
  if expect(document.format_version, "number", "its format_version") ~= FORMAT_VERSION then
    error(("its format_version is %s, and only %d can be read"):format(document.format_version, FORMAT_VERSION), 0)
  end
  local about = expect(document.merge, "table", "the key 'merge'")
  if about.base then error("it is a comparison; give the results that it was made from", 0) end
  local report = new_report({
    script = expect(about.script, "string", "the script's name"),
    summary = about.summary and expect(about.summary, "string", "the summary") or nil,
    options = expect(about.options, "table", "the script's options"),
    defaults = expect(about.defaults or {}, "table", "the script's defaults"),
  }, about.sources and read_sources(about.sources) or sources_from_paths(about.inputs, text))
  for _, warning in ipairs(expect(document.warnings, "table", "the key 'warnings'")) do report:warn(warning) end
  report.why_unmeasured = about.unmeasured and expect(about.unmeasured, "string", "why nothing was measured") or nil
  for _, block in ipairs(expect(about.blocks, "table", "the list of blocks")) do
    expect(readers[expect(block, "table", "a block").type], "function", "a block's type")(report, block, document)
  end
  return report
end

local read = {}

local LARGE_FILE = 1 << 24

-- PowerShell's > writes UTF-16.
local UTF16_MARKS = { ["\xff\xfe"] = true, ["\xfe\xff"] = true }

---@param text string
---@return perf.Report?
---@return string? problem
function read.text(text)
  if text == "" then return nil, "it is empty; did the run that was to write it fail?" end
  if text:sub(1, 8) == "PERFILE2" then return nil, "it is a recording, not JSON; `-s SCRIPT` takes several of those" end
  local converted = not UTF16_MARKS[text:sub(1, 2)] and text or core.strings.from_utf16(text)
  if not converted then return nil, "it starts as UTF-16 does, but is not valid UTF-16" end
  local document, problem = json.decode(converted, store.new)
  if problem then return nil, problem == "not enough memory" and problem or "it is not JSON: " .. problem end
  local built, result = pcall(rebuild, document, converted)
  if built then return result end
  return nil, failure.reason(result)
end

---@param path string
---@param size integer 0 if it is not known
---@return perf.Report?
---@return string? problem
local function read_file(path, size)
  local file <close> = path ~= "-" and failure.check(io.open(path, "rb")) or nil
  local text, problem = (file or io.stdin):read(size > 0 and size or "a") -- "a" takes twice the memory
  if core.system.interrupted() then failure.raise "interrupted" end
  if not text then return nil, problem end
  return read.text(text)
end

---@param path string "-" is the standard input
---@return perf.Report
function read.file(path)
  local status = path ~= "-" and core.system.stat(path) or {}
  local size = status.size or 0
  if size > LARGE_FILE then memory.reclaim() end
  local report, problem = read_file(path, size)
  for _, source in ipairs(report and report.sources or {}) do
    if status.modified and not (source.selection or source.analysed_by) then
      source.analysed_by = status.modified // 1000000000
    end
  end
  if size > LARGE_FILE then memory.reclaim() end
  return failure.check(report, ("%s: %s"):format(path, problem))
end

---Whether a file starts as JSON does, in any encoding, and so is no recording.
---@param path string
---@return boolean
function read.is_result(path)
  return files.peek(path, 64):find "^[%s\0\xbb\xbf\xef\xfe\xff]*{" ~= nil
end

return read
