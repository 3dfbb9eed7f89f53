-- perfscript merge: one report from the JSON results of runs made elsewhere.
local core = require "perf.core"
local execute = require "perf.cli.execute"
local failure = require "perf.runtime.failure"
local lists = require "perf.runtime.lists"
local merge = require "perf.report.merge"
local options = require "perf.cli.options"
local read = require "perf.report.read"

local USAGE = "Usage: perfscript merge [OPTIONS] RESULT.json..."
local DESCRIPTION = "Combines results of one script into the report that a run over all their recordings gives."

local GROUPS = {
  {
    options = {
      { "RESULT", many = true, key = "input", help = "made with --format json; - is the standard input" },
      { "-o --output", argument = "FILE", help = "write the report here, once it is whole" },
      { "--format", argument = "FORMAT", help = "text, json, csv, html, or for a profile svg or folded" },
      { "--diff", argument = "BASE", many = true, help = "compare with this earlier result" },
      { "--fail-if", argument = "EXPR", many = true, help = "exit 1 if this Lua test of the report is true" },
      { "-h --help", help = "show this" },
    },
  },
}

---A merge can leave out a result that it has already, but cannot take one back. So when a result turns out to hold
---earlier ones, as an earlier merge does, the merge starts again with that result first.
---@param paths string[]
---@return perf.Report
local function merged(paths)
  local order, kept, at = lists.copy(paths), {}, 1
  local merger = merge.new()
  while order[at] do
    local path = order[at]
    local report = kept[path] or read.file(path)
    kept[path] = (core.system.stat(path) or {}).type ~= "file" and report or nil -- a pipe can be read only once
    if merger:is_outdone_by(report) then
      table.insert(order, 1, table.remove(order, at))
      merger, at = merge.new(), 1
    end
    merger:add(report, path)
    at = at + 1
  end
  return merger:report()
end

---@param words string[]
---@return integer status
return function(words)
  local job, rest = options.parse(GROUPS, words)
  lists.append(job.input, rest)
  if job.help then
    io.write(require("perf.runtime.arguments").help(GROUPS, USAGE, DESCRIPTION))
    return 0
  end
  if not job.input[1] then failure.usage "merge needs some JSON results" end

  local files_read = lists.append(lists.copy(job.input), job.diff)
  local output <close> = require("perf.runtime.output").open(job.output, files_read)
  local report = merged(job.input)
  if job.diff[1] then require("perf.report.diff").apply(report, merged(job.diff)) end
  job.declaration = { formats = lists.sorted_keys(report.formats) }
  return execute.deliver(job, report, execute.format(job), output)
end
