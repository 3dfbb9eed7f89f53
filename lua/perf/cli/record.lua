-- perfscript record: records a target, and runs a script on the recording or on the events as they come.
local arguments = require "perf.runtime.arguments"
local core = require "perf.core"
local execute = require "perf.cli.execute"
local failure = require "perf.runtime.failure"
local messages = require "perf.cli.messages"
local options = require "perf.cli.options"
local record_options = require "perf.record.options"

local USAGE = "Usage: perfscript record [-s SCRIPT] [-e EVENT]... [OPTIONS] (-p PID | -a | -- COMMAND...)"

---The script decides which options there are, so it is found first. A plain word begins the command, unless it
---may be the value of one of the script's options.
---@param groups perf.OptionGroup[]
---@param words string[]
---@return string?
local function find_script(groups, words)
  for position, flag, value in options.scan(groups, words) do
    if flag == "-s" or flag == "--script" then return value end
    if not flag and not (words[position - 1] or ""):find "^%-%-[^=]+$" then return nil end
  end
end

---@param groups perf.OptionGroup[]
---@param words string[]
local function mark_command(groups, words)
  for position, flag in options.scan(groups, words) do
    if not flag then return table.insert(words, position, "--") end
  end
end

---@param values table<string, any>
---@return boolean
local function is_stream(values)
  local status = values.output and core.system.stat(values.output)
  return values.output == "-" or status and status.type ~= "file" or false
end

---@param values table<string, any>
local function check_outputs(values)
  local for_script = values.live or values.report or values.format or values.fail_if[1] or values.args[1]
  if for_script and not values.script then
    failure.usage "--live, --report, --format, --fail-if and --arg need a script: see -s"
  elseif for_script and is_stream(values) then
    failure.usage("no script is run when the recording goes to " .. values.output)
  elseif values.output == "-" and core.system.terminal(io.stdout) then
    failure.usage "-o - would write the recording to the terminal"
  elseif values.output and values.report == values.output then
    failure.usage(values.report .. " cannot be both the recording and the report")
  end
end

---What would fail after the recording fails before it.
---@param values table<string, any>
---@param script perf.Context
---@return perf.Job
local function new_job(values, script)
  local job = {
    script = script.path, declaration = script.declaration, args = values.args, inputs = { values.output },
    session = options.for_session(values), output = values.report, format = values.format, live = values.live,
    fail_if = values.fail_if,
  }
  job.session.cpu, job.session.pid = nil, nil -- ours are not the selection flags of those names
  if values.output and require("perf.runtime.output").same_file(values.output, job.script) then
    failure.usage(values.output .. " is the script, and would be replaced")
  end
  execute.format(job)
  arguments.parse({ { options = job.declaration.options or {} } }, job.args)
  if job.output and (core.system.stat(job.output) or {}).type ~= "other" then
    require("perf.runtime.output").open(job.output, { job.script, values.output }):close()
  end
  return job
end

---@param totals perf.record.Totals
---@param values table<string, any>
local function summarize(totals, values)
  if totals.lost > 0 then
    messages.warn { ("%d events were lost because a buffer was full: try a larger -m"):format(totals.lost) }
  end
  if totals.dropped > 0 then
    messages.warn { ("%d events were lost to the %s, which could not keep up%s"):format(totals.dropped,
      values.live and "script" or "pipe's reader", totals.size and "; " .. values.output .. " has them" or "") }
  end
  if values.quiet then return end
  if totals.size then
    local samples = totals.samples and ("%d samples, "):format(totals.samples) or ""
    messages.say(("wrote %s: %s%.2f MB"):format(values.output, samples, totals.size / 1e6))
  end
  if totals.command then messages.say("the command " .. totals.command) end
end

---@param plan perf.record.Plan
---@param values table<string, any>
---@param live_job? perf.Job
---@return integer? status of the live job
local function record(plan, values, live_job)
  local pipe = is_stream(values) and (values.output == "-" and io.stdout or io.open(values.output, "wb")
    or failure.raise(("cannot write %s"):format(values.output)))
  local recording <close> = require("perf.record").new(plan)
  recording:start { path = not pipe and values.output or nil, pipe = pipe or nil, live = values.live }
  local ok, result = true, nil
  if live_job then
    live_job.inputs = { recording.live_path }
    ok, result = pcall(execute.run, live_job)
  else
    if not plan.command and not values.quiet then messages.say "recording; Ctrl-C ends it" end
    recording:wait()
  end
  -- A script's failure does not spoil the recording.
  summarize(recording:finish(), values)
  if not ok then error(result, 0) end
  return result
end

---@param words string[]
---@return integer? status
return function(words)
  local groups = { table.unpack(record_options.groups) }
  table.insert(groups, options.unclaimed(options.symbols.title, options.symbols.options, groups))
  local name = find_script(groups, words)
  local script = name and require("perf.record.plan").declared_by(name)
  local own = options.unclaimed("Script", script and script.declaration.options or {}, groups)
  table.insert(groups, own)
  mark_command(groups, words)

  local values, command = options.parse(groups, words, own)
  if values.help then return io.write(arguments.help(groups, USAGE)) and 0 end
  if values.script ~= name then failure.usage "give one script, before its options" end
  values.output = values.output == "/dev/stdout" and "-" or values.output or not values.live and "perf.data" or nil
  check_outputs(values)
  local job = script and not is_stream(values) and new_job(values, script) or nil
  local plan = require("perf.record.plan").new(record_options.settings(values, command), script)

  if values.print_perf_command then
    messages.warn(plan.warnings)
    io.write(require "perf.record.perf_command"(plan, values.output or "perf.data"))
    return require("perf.runtime.output").open():commit()
  end
  if values.live then return record(plan, values, job) end
  record(plan, values)
  core.system.clear_interrupt()
  return job and execute.run(job)
end
