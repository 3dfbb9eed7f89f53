-- perfscript report: a static site of reports on many recordings.
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local lists = require "perf.runtime.lists"
local messages = require "perf.cli.messages"
local options = require "perf.cli.options"

local USAGE = "Usage: perfscript report -o DIR [OPTIONS] FILE|DIR... [-- ARG...]"
local DESCRIPTION = "Runs the analyses that apply to each recording, and writes DIR/index.html."

local GROUPS = {
  {
    title = "Reports",
    options = {
      { "FILE", many = true, key = "input", help = "a recording, or a folder to search for them" },
      { "-i --input", argument = "FILE", many = true, hidden = true },
      { "-o --output", argument = "DIR", help = "write the pages here" },
      { "-s --script", argument = "SCRIPT", many = true, help = "run this, and not the shipped scripts; repeatable" },
      { "-j --jobs", argument = "N", type = "integer", help = "recordings at a time; by default, one for each CPU" },
      { "--fail-if", argument = "EXPR", many = true, help = "with one -s: exit 1 if this is true of any report" },
      { "--arg", argument = "WORD", help = "pass a word to the one script" },
      { "--rebuild", help = "redo even what is up to date" },
      { "-h --help", help = "show this" },
    },
  },
  options.selection,
  options.symbols,
}

local function show_progress(share)
  messages.bar(share, ("%3.0f%%"):format(share * 100))
end

---@param paths string[]
---@return boolean
local function any_exists(paths)
  for _, path in ipairs(paths) do
    if path == "-" or core.system.stat(path) then return true end
  end
  return false
end

local function settings_from(values, rest)
  lists.append(values.args, rest)
  if values.input[1] and not any_exists(values.input) then
    local _, problem = core.system.stat(values.input[1])
    failure.raise(problem .. "; `report` takes recordings and folders, and `-s NAME` runs a script")
  end
  if not (values.output and values.input[1]) then failure.usage "report needs -o DIR and some recordings" end
  if values.jobs and values.jobs < 1 then failure.usage "-j: at least one job must run" end
  if (values.args[1] or values.fail_if[1]) and #values.script ~= 1 then
    failure.usage "--fail-if and a script's arguments need exactly one -s SCRIPT"
  end
  local settings = {
    inputs = require("perf.cli.batch.inputs").find(values.input),
    folder = values.output,
    scripts = values.script,
    args = values.args,
    session = options.for_session(values),
    fail_if = values.fail_if,
    jobs = values.jobs or core.system.cpu_count(),
    rebuild = values.rebuild,
    progress = core.system.terminal(io.stderr) and show_progress,
  }
  if not settings.inputs[1] then failure.raise("no recording is in " .. table.concat(values.input, ", ")) end
  return settings
end

---@param words string[]
---@return integer status
return function(words)
  local values, rest = options.parse(GROUPS, words)
  if values.help then
    io.write(require("perf.runtime.arguments").help(GROUPS, USAGE, DESCRIPTION))
    return 0
  end
  local settings = settings_from(values, rest)
  local results, skipped = require("perf.cli.batch").run(settings)
  if settings.progress then messages.clear_bar() end

  local failed, status = 0, 0
  for _, result in ipairs(results) do
    for _, warning in ipairs(result.warnings) do messages.warn { result.path .. ": " .. warning } end
    for _, problem in ipairs(result.errors) do messages.say(result.path .. ": " .. problem) end
    if result.errors[1] then failed, status = failed + 1, math.max(status, result.status or 1) end
  end
  io.write(("%s/index.html: %d analysed, %d up to date, %d failed\n"):format(
    values.output:gsub("/+$", ""), #results - skipped - failed, skipped, failed))
  return status
end
