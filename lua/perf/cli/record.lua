-- perfscript record: records a target, and runs a script on the recording or on the events as they come.
local arguments = require "perf.runtime.arguments"
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local inheritance = require "perf.record.inheritance"
local messages = require "perf.cli.messages"
local options = require "perf.cli.options"
local output = require "perf.runtime.output"
local plans = require "perf.record.plan"
local record_options = require "perf.record.options"
local settings_from = require "perf.record.settings"

local USAGE = "Usage: perfscript record [-s SCRIPT] [-e EVENT]... [OPTIONS] (-p PID | -a | -- COMMAND...)"
local SCRIPT_FLAGS = { ["-s"] = true, ["--script"] = true, ["--eval"] = true }

---The script decides which options there are, so it is found first. A plain word begins the command, unless it
---may be the value of one of the script's options.
---@param groups perf.OptionGroup[]
---@param words string[]
---@return string? flag
---@return string? value
local function find_script(groups, words)
  for position, flag, value in options.scan(groups, words) do
    if SCRIPT_FLAGS[flag] then return flag, value end
    if not flag and not (words[position - 1] or ""):find "^%-%-[^=]+$" then return nil end
  end
end

---Puts `--` before the command, and perf's spellings into ours.
---@param groups perf.OptionGroup[]
---@param words string[]
local function tidy(groups, words)
  local known = options.by_flag(groups)
  for position, flag in options.scan(groups, words) do
    if not flag then return table.insert(words, position, "--") end
    if not known[flag] then record_options.refuse_unsupported(flag) end
    local word = record_options.respell(words[position])
    if word ~= words[position] and (known["-z"] or {}).key == "compress" then
      words[position] = word
      return tidy(groups, words)
    end
  end
end

---A --filter belongs to the -e before it, which the parsed values no longer show.
---@param groups perf.OptionGroup[]
---@param words string[]
---@param values table<string, any>
local function event_sequence(groups, words, values)
  local sequence = {}
  for _, flag, value in options.scan(groups, words) do
    if flag == "-e" or flag == "--event" then sequence[#sequence + 1] = { list = value } end
    if flag == "--filter" and values.filter then sequence[#sequence + 1] = { filter = value } end
  end
  return sequence
end

---@param values table<string, any>
---@return boolean
local function is_stream(values)
  local status = values.output and core.system.stat(values.output)
  return values.output == "-" or status and status.type ~= "file" or false
end

---@param path string
local function refuse_as_report(path)
  failure.usage(path .. " cannot be both the recording and the report")
end

---@param values table<string, any>
local function check_outputs(values)
  local for_report = values.live or values.report or values.format or values.fail_if[1] or values.diff[1]
  if (for_report or values.args[1]) and not (values.script or values.eval) then
    failure.usage "--live, --report, --format, --fail-if, --diff and --arg need a script: see -s"
  elseif for_report and is_stream(values) then -- the script's own options may still choose what is recorded
    failure.usage("no script is run when the recording goes to " .. values.output)
  elseif values.standalone and (not values.output or is_stream(values)) then
    failure.usage "--standalone needs a file to record to: see -o"
  elseif values.output == "-" and core.system.terminal(io.stdout) then
    failure.usage "-o - would write the recording to the terminal"
  elseif values.max_size and (is_stream(values) or not values.output) then
    failure.usage "--max-size limits a file, and this recording goes to none"
  elseif values.output and values.report == values.output then
    refuse_as_report(values.report)
  end
end

---@param values table<string, any>
---@param script perf.Context
---@param source? string
---@return perf.Job
local function new_job(values, script, source)
  local job = {
    script = script.path, source = source, started = script, declaration = script.declaration, args = values.args,
    inputs = { values.output or "-" }, session = options.for_session(values), output = values.report,
    format = values.format, live = values.live, fail_if = values.fail_if, diff = values.diff,
  }
  job.session.cpu, job.session.pid, job.session.tid = nil, nil, nil -- ours are not the selection flags of those names
  if values.output and output.same_file(values.output, job.script) then
    failure.usage(values.output .. " is the script, and would be replaced")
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
  if totals.probe_lapses > 0 then
    messages.warn { ("probes may have been missed at the start of %d threads or processes, which Linux 6.12 avoids")
      :format(totals.probe_lapses) }
  end
  if totals.ended_by == "size" then messages.warn { "the recording stopped at --max-size" } end
  if values.standalone or not values.quiet then messages.warn(totals.unsaved or {}) end
  if values.quiet then return end
  if totals.size then
    local samples = totals.samples and ("%d samples, "):format(totals.samples) or ""
    messages.say(("wrote %s: %s%.2f MB"):format(values.output, samples, totals.size / 1e6))
  end
  if totals.command then messages.say("the command " .. totals.command) end
end

---@param plan perf.record.Plan
---@param values table<string, any>
---@return integer? status the command's
---@return file*? file the recording, for reading
local function record(plan, values)
  local open = values.output == "-" and output.open or output.recording
  local stream <close> = is_stream(values) and open(values.output)
  local recording <close> = require("perf.record").new(plan)
  local has_script = (values.script or values.eval) ~= nil
  recording:start(stream and { pipe = stream.file } or { path = values.output, has_report = has_script })
  if not plan.command and not values.quiet then messages.say "recording; Ctrl-C ends it" end
  recording:wait()
  local totals = recording:finish()
  summarize(totals, values)
  core.system.clear_interrupt()
  return totals.status, not stream and recording.file:reopen() or nil
end

---Recording without a script does not wait for the modules that run one.
---@param job perf.Job
---@return integer status
local function execute(job)
  return require("perf.cli.execute").run(job)
end

---The script's top level runs first, since its handlers may be all that says what to record.
---@param job perf.Job
---@param settings perf.record.Settings
---@param values table<string, any>
---@return integer status
local function record_then_run(job, settings, values)
  local command_status, file
  function job.prepare_input(script)
    command_status, file = record(plans.new(settings, script), values)
    if job.output and output.same_file(job.output, values.output) then refuse_as_report(job.output) end
    job.session.name = values.output -- another run in this folder may have taken that name by now
    return "/proc/self/fd/" .. core.record.descriptor(assert(file))
  end
  local status = execute(job)
  if file then file:close() end
  return command_status ~= 0 and command_status or status
end

---@param job perf.Job
---@param settings perf.record.Settings
---@param values table<string, any>
---@return integer status
local function run_live(job, settings, values)
  local recording, is_started
  local _ <close> = setmetatable({}, { __close = function() local _ <close> = recording end })
  function job.prepare_input(script)
    recording = require("perf.record").new(plans.new(settings, script))
    recording:start { path = values.output, live = true }
    is_started = true
    return recording.live_path
  end
  -- A script's failure does not spoil the recording.
  local ok, result = pcall(execute, job)
  local totals = is_started and recording:finish()
  if totals then summarize(totals, values) end
  if not ok then error(result, 0) end
  return totals and totals.status ~= 0 and totals.status or result
end

---Runs a script's top level only for what it says about recording.
---@param script perf.Context
---@param values table<string, any>
---@param source? string
---@return perf.Context
local function load_only(script, values, source)
  local function stop() error(failure.new("", 0)) end
  local context = require("perf.runtime.run").load(script.path,
    { started = script, source = source, args = values.args, output = io.stderr, prepare_input = stop })
  context:finish()
  return context
end

---@param words string[]
---@return perf.OptionGroup[] groups
---@return perf.OptionGroup own the script's
---@return perf.Context? script
---@return string? source
local function start_script(words)
  local groups = { table.unpack(record_options.groups) }
  table.insert(groups, options.unclaimed(options.symbols.title, options.symbols.options, groups))
  local all = { { options = record_options.yielding }, table.unpack(groups) }
  local flag, value = find_script(all, words)
  local script, source
  if flag and value then script, source = require "perf.cli.start"(flag, value, all, words) end
  local own = options.unclaimed("Script", script and script.declaration.options or {}, groups)
  table.insert(groups, 2, options.unclaimed("More of what to record", record_options.yielding, { own }))
  table.insert(groups, own)
  return groups, own, script, source
end

---@param words string[]
---@return integer? status
return function(words)
  inheritance.note()
  local groups, own, script, source = start_script(words)
  tidy(groups, words)
  local values, command = options.parse(groups, words, own)
  if values.help then return io.write(arguments.help(groups, USAGE)) and 0 end
  local scripts = 0
  for _, flag in options.scan(groups, words) do scripts = scripts + (SCRIPT_FLAGS[flag] and 1 or 0) end
  if scripts ~= (script and 1 or 0) then failure.usage "give one script, before its options" end
  values.output = values.output == "/dev/stdout" and "-" or values.output or not values.live and "perf.data" or nil
  check_outputs(values)
  local settings = settings_from(values, command, event_sequence(groups, words, values))

  if script and not is_stream(values) and not values.print_perf_command then
    return (values.live and run_live or record_then_run)(new_job(values, script, source), settings, values)
  end
  local plan = plans.new(settings, script and load_only(script, values, source))
  if not values.print_perf_command then return (record(plan, values)) end
  messages.warn(plan.warnings)
  io.write(require "perf.record.perf_command"(plan, values.output or "perf.data"))
  return output.open():commit()
end
