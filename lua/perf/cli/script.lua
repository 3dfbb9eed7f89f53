-- The main command: perf script's text, or a script's run.
local arguments = require "perf.runtime.arguments"
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local files = require "perf.runtime.files"
local lists = require "perf.runtime.lists"
local messages = require "perf.cli.messages"
local options = require "perf.cli.options"
local script = require "perf.runtime.script"

local USAGE = [[
Usage: perfscript [OPTIONS] [FILE]                             print events as perf script does
       perfscript [OPTIONS] -s SCRIPT [FILE...] [-- ARG...]    run a Lua script on them
       perfscript record [OPTIONS] (-p PID | -a | -- COMMAND)  record, and run a script
       perfscript report -o DIR FILE|DIR...                    write reports on many recordings
       perfscript merge RESULT.json...                         combine results
       perfscript -l [EVENT...]                                list the scripts, or what can be recorded]]

---@type perf.OptionGroup
local main = {
  title = "Input and output",
  options = {
    { "FILE", many = true, key = "input",
      help = "the recording: perf.data, or a pipe on the standard input; - is the standard input" },
    { "-i --input", argument = "FILE", many = true, help = "the same" },
    { "-s --script", argument = "SCRIPT", help = "a path, or the name of a shipped script" },
    { "--eval", argument = "CODE", help = "run this Lua as the script, with `perf` loaded" },
    { "--arg", argument = "WORD", help = "pass a word to the script" },
    { "-o --output", argument = "FILE", help = "write the result here, once it is whole" },
    { "--format", argument = "FORMAT", help = "text, json, csv, html or the script's own; by default from -o's name" },
    { "--diff", argument = "BASE", many = true, help = "compare with this earlier recording or JSON result" },
    { "--fail-if", argument = "EXPR", many = true, help = "exit 1 if this Lua test of the report is true" },
    { "--live", help = "handle events as they come, and keep the report on the terminal" },
    { "-l --list", help = "list the shipped scripts; with a name or a glob, those events and their fields" },
    { "-g --gen-script", argument = "lua", help = "write a script to start from, for the file's events" },
    { "-f --force", hidden = true },
    { "-h --help", help = "show this, or with -s the script's options" },
    { "--version" },
  },
}

---The script decides which options there are, so it is found before the words are parsed.
---@param groups perf.OptionGroup[]
---@param words string[]
---@return string? flag
---@return string? value
local function find_script(groups, words)
  local first_file
  for position, flag, value in options.scan(groups, words) do
    if flag == "-s" or flag == "--script" or flag == "--eval" then return flag, value end
    first_file = first_file or not flag and position
  end
  -- Only its name makes a file a script, never its content: a recording may come from anyone.
  if first_file and words[first_file]:find "%.lua$" then
    words[first_file] = "--script=" .. words[first_file]
    return find_script(groups, words)
  end
end

---@param words string[]
---@return string[]
local function words_after_dashes(words)
  for i, word in ipairs(words) do
    if word == "--" then return lists.copy(words, i + 1) end
  end
  return {}
end

---@param values table<string, any>
local function list(values)
  for _, each in ipairs(values.input[1] and {} or require("perf.shipped").list()) do
    io.write(("%-24s %s\n"):format(each.script, each.summary or ""))
  end
  local pid = values.pid and (math.tointeger(tonumber(values.pid)) or failure.usage "with -l, --pid takes one process")
  for _, pattern in ipairs(values.input) do require "perf.cli.list"(pattern, pid) end
end

---Points to -s if what was given as a recording is a script.
---@param input string
local function refuse_script_as_input(input)
  if files.peek(input, 2) == "#!" then
    failure.usage(("%s is not a recording; if it is a Lua script that you trust, run it with -s"):format(input))
  elseif not core.system.stat(input) and require("perf.shipped").has(input) then
    failure.usage(("%s: no such file; for the script, use -s %s"):format(input, input))
  end
end

---@param path string
---@param declaration perf.Declaration
local function explain_script(path, declaration)
  local paragraphs = { declaration.summary or "It declares no summary." }
  paragraphs[2] = declaration.description
  local events = declaration.events
  if type(events) == "table" then table.insert(paragraphs, "Events: " .. table.concat(events, ", ")) end
  table.insert(paragraphs, "Formats: " .. table.concat(script.formats(declaration), ", "))
  io.write(arguments.help({ { options = declaration.options or {} } },
    ("Usage: perfscript [OPTIONS] -s %s [FILE...] [-- ARG...]"):format(script.name(path)),
    table.concat(paragraphs, "\n\n")))
end

---@param values table<string, any>
---@param input string
local function print_events(values, input)
  local chosen = options.for_session(values)
  local output <close> = require("perf.runtime.output").open(values.output, options.files_read({ input }, chosen))
  local session <close> = require("perf.runtime.session").open(input, chosen)
  do
    local _ <close> = not core.system.terminal(output.file) and values.output and messages.progress(function()
      return session
    end) or nil
    require("perf.cli.text").run(session, values, output.file)
  end
  messages.warn(session:warnings())
  output:commit(session:counts().partial and not values.live)
end

---@param values table<string, any>
---@param rest string[]
local function without_script(values, rest)
  refuse_script_as_input(values.input[1])
  if values.input[2] then failure.usage "only a script can take several files" end
  if rest[1] or values.args[1] or values.fail_if[1] or values.diff[1] or (values.format or "text") ~= "text" then
    failure.usage "--format, --diff, --fail-if and a script's arguments need a script: see -s and -l"
  end
  if not values.gen_script then return print_events(values, values.input[1]) end
  if values.gen_script:lower() ~= "lua" then failure.usage "-g: the only language is lua" end
  local session <close> = require("perf.runtime.session").open(values.input[1], options.for_session(values))
  require "perf.cli.skeleton"(session)
end

---@param words string[]
---@param adjust? fun(job: perf.Job) has the last word on a script's run
---@param input? string what to read if the words do not say
---@return integer? status
return function(words, adjust, input)
  local groups = { main, options.selection, options.symbols }
  local flag, name = find_script(groups, words)
  local started, source
  if flag and name then
    started, source = require "perf.cli.start"(flag, name, groups, words, words_after_dashes(words))
  end
  local declaration = started and started.declaration or {}
  local own = options.unclaimed("Script", declaration.options or {}, groups)
  table.insert(groups, own)
  table.insert(groups, options.unclaimed("Text", require("perf.cli.text").options, groups))

  local values, rest = options.parse(groups, words, own)
  if values.list then return list(values) end
  values.input[1] = values.input[1] or input or (core.system.stat "/dev/stdin" or {}).fifo and "-" or "perf.data"
  if values.version then
    io.write("perfscript ", core.version, "\n")
  elseif values.help and started and not source then
    explain_script(started.path, declaration)
  elseif values.help then
    io.write(arguments.help(groups, USAGE))
  elseif (values.script or values.eval) ~= name or values.script and values.eval then
    failure.usage "give one script, as -s SCRIPT; `perfscript report` runs several"
  elseif started then
    local job = {
      script = started.path,
      source = source,
      started = started,
      declaration = declaration,
      args = lists.append(values.args, rest),
      inputs = values.input,
      session = options.for_session(values),
      output = values.output,
      format = values.format,
      live = values.live,
      diff = values.diff,
      fail_if = values.fail_if,
    }
    if adjust then adjust(job) end
    return require("perf.cli.execute").run(job)
  else
    without_script(values, rest)
  end
end
