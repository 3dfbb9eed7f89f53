-- perfscript merge: one report from the JSON results of runs made elsewhere.
local execute = require "perf.cli.execute"
local failure = require "perf.runtime.failure"
local options = require "perf.cli.options"

local USAGE = "Usage: perfscript merge [OPTIONS] RESULT.json..."
local DESCRIPTION = "Combines results of one script into the report that a run over all their recordings gives."

local GROUPS = {
  {
    options = {
      { "RESULT", many = true, key = "input", help = "made with --format json; - is the standard input" },
      { "-o --output", argument = "FILE", help = "write the report here, once it is whole" },
      { "--format", argument = "FORMAT", help = "text, json, csv, html, or for a profile svg or folded" },
      { "--diff", argument = "BASE", many = true, help = "compare with this earlier result" },
      { "--fail-if", argument = "EXPR", many = true, help = "exit 1 if this Lua expression holds of the report" },
      { "-h --help", help = "show this" },
    },
  },
}

---@param paths string[]
---@return perf.Report
local function merged(paths)
  local merger = require("perf.report.merge").new()
  for _, path in ipairs(paths) do merger:add(require("perf.report.read").file(path), path) end
  return merger:report()
end

---@param words string[]
---@return integer status
return function(words)
  local job, rest = options.parse(GROUPS, words)
  table.move(rest, 1, #rest, #job.input + 1, job.input)
  if job.help then
    io.write(require("perf.runtime.arguments").help(GROUPS, USAGE, DESCRIPTION))
    return 0
  end
  if not job.input[1] then failure.usage "merge needs some JSON results" end

  local files_read = table.move(job.diff, 1, #job.diff, #job.input + 1, table.move(job.input, 1, #job.input, 1, {}))
  local output <close> = require("perf.runtime.output").open(job.output, files_read)
  local report = merged(job.input)
  if job.diff[1] then require("perf.report.diff").apply(report, merged(job.diff)) end
  job.declaration = { formats = {} }
  for format in pairs(report.formats) do table.insert(job.declaration.formats, format) end
  table.sort(job.declaration.formats)
  return execute.deliver(job, report, execute.format(job), output)
end
