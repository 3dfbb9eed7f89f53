-- Runs a script on its inputs, and renders its report.
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local memory = require "perf.report.memory"
local messages = require "perf.cli.messages"
local plain = require "perf.runtime.plain"
local run = require "perf.runtime.run"

---@class perf.Job
---@field script string its path
---@field source? string its code, if the path is only a name
---@field declaration perf.Declaration
---@field args string[]
---@field inputs string[]
---@field session table<string, any> the options of `perf.open`
---@field output? string
---@field format? string
---@field live? boolean
---@field fail_if? string[]
---@field diff? string[] the recordings or JSON results to compare with
---@field filtering? function
---@field started? perf.Context the script's run for the first input, paused at its declaration
---@field prepare_input? fun(context: perf.Context): string?
---@field is_partial? boolean Ctrl-C cut it short

local execute = {}

---@param job perf.Job
---@return string
function execute.format(job)
  local formats = require("perf.runtime.script").formats(job.declaration)
  local extension = (job.output or ""):match "%.(%w+)$"
  local wanted = job.format or ({ txt = "text", htm = "html" })[extension] or extension
  for _, format in ipairs(formats) do
    if format == wanted then return format end
  end
  if job.format then
    failure.usage(("--format %s: this script has %s"):format(job.format, table.concat(formats, ", ")))
  end
  return job.declaration.default_format or "text"
end

---@param job perf.Job
---@param input string
---@param format string
---@param output perf.Output
---@param printed? perf.Printed
---@return perf.Report
local function run_on(job, input, format, output, printed)
  local context = run.load(job.script, {
    source = job.source,
    args = job.args,
    format = format,
    output = (printed or output).file,
    output_path = output.temporary_path,
    input = input,
    session = job.session,
    live = job.live,
    filtering = job.filtering,
    started = job.started,
    prepare_input = job.prepare_input,
  })
  job.started, job.prepare_input = nil, nil
  local own_format = context.declaration.default_format
  if own_format and not context:listens_to "report" then -- it writes a document of its own, as it goes
    if format ~= own_format and job.format then
      failure.usage(("--format %s: this script writes only %s"):format(format, own_format))
    elseif job.inputs[2] and own_format ~= "jsonl" then
      failure.usage(context.name .. " writes one recording at a time; `perfscript report -s` does many")
    end
  end
  if job.live then require("perf.cli.live").attach(context) end
  -- A bar would get mixed up with lines that a script prints as it goes.
  local is_quiet = not job.live and (context:listens_to "report" or not core.system.terminal(output.file))
  local _ <close> = is_quiet and messages.progress(function() return context.session end) or nil
  local report = run.complete(context)
  job.is_partial = context:is_partial() and not job.live
  return report
end

---Runs the script as on an input, with the same options and selection. What it prints is dropped.
---@param job perf.Job
---@param path string
---@return perf.Report
local function run_on_base(job, path)
  local read = require "perf.report.read"
  if read.is_result(path) then return read.file(path) end
  local nowhere <close>, session = assert(io.open("/dev/null", "wb")), plain(job.session)
  session.live, session.guided, session.name = nil, nil, nil
  io.output(nowhere)
  local context = run.load(job.script,
    { source = job.source, args = job.args, format = "json", output = nowhere, input = path, session = session })
  local _ <close> = messages.progress(function() return context.session end)
  local report = run.complete(context)
  if context:is_partial() then failure.raise "interrupted" end
  if report:is_empty() then failure.usage(("--diff: %s makes no report to compare"):format(context.name)) end
  return report
end

---One report of several paths. Each is merged as soon as it is made, so that only one is in memory.
---@param job perf.Job
---@param paths string[]
---@param report_on fun(path: string): perf.Report
---@return perf.Report
local function combine(job, paths, report_on)
  if not paths[2] then return report_on(paths[1]) end
  local merger = require("perf.report.merge").new()
  for i, path in ipairs(paths) do
    merger:add(report_on(path), path)
    if core.system.interrupted() and paths[i + 1] then job.is_partial = true end
    if job.is_partial then break end
  end
  return merger:report()
end

local NEEDS_A_PAGE = { text = true, json = true }
local STATES_SELECTION = { html = true, json = true, svg = true }

---A format that other programs read may have no place for the selection, which then goes to the standard error.
---@param report perf.Report
---@param format string
local function tell_selection(report, format)
  local is_stated = not report:is_empty() and STATES_SELECTION[format]
  if is_stated or format == "text" and not report.formats.text then return end
  local line = require("perf.report.sources").selection_line(report.sources)
  if line then messages.say(line) end
end

---Folded stacks and timelines are of one side alone.
---@param report perf.Report
---@param format string
local function warn_of_unshown_base(report, format)
  local is_folded = report.formats.folded and report.formats[format] == report.formats.folded
  if report.base and (is_folded or report.has_timeline and (format == "svg" or format == "trace")) then
    report:warn "this format does not show the base of --diff: use --format html, json or csv"
  end
end

---Writes the report out, tells of its warnings, and applies --fail-if.
---@param job { format: string?, fail_if: string[]?, is_partial: boolean? }
---@param report perf.Report
---@param format string
---@param output perf.Output
---@param printed? perf.Printed
---@return integer status
function execute.deliver(job, report, format, output, printed)
  memory.reclaim()
  local is_rendered = not report:is_empty()
  if not is_rendered and format == "json" then
    local kind = printed and printed:kind() or "nothing"
    local is_text = kind == "text" or kind == "markup"
    is_rendered = is_text or kind == "nothing" and job.format ~= nil
    if is_text then report:warn "the script only prints text, so its JSON has no tables" end
  elseif not is_rendered and format == "html" and printed and NEEDS_A_PAGE[printed:kind()] then
    printed:show_in(report)
    is_rendered, printed = true, nil
  end
  if printed then printed:pass_to(is_rendered and io.stderr or output.file) end
  if is_rendered then report:render(format, output.file) end
  output:commit(job.is_partial)
  tell_selection(report, format)
  warn_of_unshown_base(report, format)
  messages.warn(report.warnings)

  local status = 0
  for _, expression in ipairs(job.fail_if or {}) do
    local complaint = require "perf.report.gate"(expression, report)
    if complaint then
      messages.say(complaint)
      status = 1
    elseif job.is_partial then
      failure.raise "interrupted: --fail-if cannot pass a partial result"
    end
  end
  return status
end

---@param job perf.Job
---@return string[]
local function files_read(job)
  local files = require("perf.cli.options").files_read(job.inputs, job.session)
  table.insert(files, job.script)
  for _, path in ipairs(job.diff or {}) do table.insert(files, path) end
  if not job.declaration.options then return files end
  require("perf.runtime.arguments").each({ { options = job.declaration.options } }, job.args, function(option, value)
    if option.argument == "FILE" then table.insert(files, value) end
  end)
  return files
end

---@param job perf.Job
---@return integer status
function execute.run(job)
  local format = execute.format(job)
  local output <close> = require("perf.runtime.output").open(job.output, job.output and files_read(job))
  -- The base comes first: a mistake in it shows before anything is recorded, and a recording may replace it.
  local base = job.diff and job.diff[1] and combine(job, job.diff, function(path) return run_on_base(job, path) end)
  if job.is_partial then failure.raise "interrupted" end
  memory.reclaim()
  local printed <close> = require("perf.cli.printed").hold(format, job.declaration.default_format)
  io.output((printed or output).file)
  local report = combine(job, job.inputs, function(input) return run_on(job, input, format, output, printed) end)
  if base then require("perf.report.diff").apply(report, base) end
  return execute.deliver(job, report, format, output, printed)
end

return execute
