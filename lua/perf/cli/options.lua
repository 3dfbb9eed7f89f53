-- The engine's options, and how a command line is shared out between the engine and a script.
local arguments = require "perf.runtime.arguments"
local failure = require "perf.runtime.failure"

local options = {}

---@type perf.OptionGroup
options.selection = {
  title = "Selection",
  options = {
    { "-C --cpu", argument = "LIST", help = "only these CPUs, such as 0,2-3" },
    { "-c --comms", argument = "LIST", help = "only threads with these names" },
    { "--pid", argument = "LIST", help = "only these processes" },
    { "--tid", argument = "LIST", help = "only these threads" },
    { "--dsos", argument = "LIST", help = "only samples in these binaries" },
    { "-S --symbols", argument = "LIST", help = "only samples in these functions" },
    { "--time", argument = "RANGES", help = "START,STOP in seconds, or shares such as 10%/2 or 0%-10%" },
    { "--switch-on", argument = "EVENT", help = "only what follows this event" },
    { "--switch-off", argument = "EVENT", help = "nothing after this event, until it is switched on again" },
    { "--show-on-off-events", help = "keep those two events themselves" },
  },
}

---@type perf.OptionGroup
options.symbols = {
  title = "Stacks and symbols",
  options = {
    { "--max-stack", argument = "N", type = "integer", help = "cut stacks to this many frames" },
    { "--inline", help = "show inlined functions (the default in scripts)" },
    { "--no-inline", key = "inline", value = false, help = "do not" },
    { "--symfs", argument = "DIR", help = "look for binaries under this folder" },
    { "--kallsyms", argument = "FILE", help = "the recorded kernel's symbols" },
    { "-k --vmlinux", argument = "FILE", help = "the recorded kernel's image" },
    { "--buildid-dir", argument = "DIR", help = "perf's build-id cache, if not ~/.debug" },
    { "--debuginfod", help = "fetch missing debug files from $DEBUGINFOD_URLS" },
    { "--demangle", hidden = true },
    { "--no-demangle", key = "demangle", value = false, help = "show C++ and Rust names as they are linked" },
    { "--formats", argument = "DATA", help = "take missing tracepoint formats from this recording" },
  },
}

---The options of `perf.open` among the values. perf hands some to a script in the environment.
---@param values table<string, any>
---@return table<string, any>
function options.for_session(values)
  local chosen = { live = values.live, as_written = values.show_round_events }
  for _, group in ipairs { options.selection, options.symbols } do
    for _, option in ipairs(group.options) do chosen[arguments.key(option)] = values[arguments.key(option)] end
  end
  for _, key in ipairs { "vmlinux", "kallsyms", "symfs" } do
    chosen[key] = chosen[key] or os.getenv("PERF_SYMBOL_" .. key:upper())
  end
  return chosen
end

---The recordings, and the other files that the options of `perf.open` name.
---@param recordings string[]
---@param chosen table<string, any>
---@return string[]
function options.files_read(recordings, chosen)
  local files = table.move(recordings, 1, #recordings, 1, {})
  for key, value in pairs(chosen) do
    if key == "kallsyms" or key == "vmlinux" then table.insert(files, value) end
    for path in tostring(value):gmatch "file://([^,]+)" do table.insert(files, path) end
  end
  return files
end

-- perf script's flags that have no counterpart here.
local UNSUPPORTED = [[ -a --all-cpus -D --dump-raw-trace --dump-unsorted-raw-trace -d --debug-mode -v --verbose
  --dlfilter --dlarg --list-dlfilters --addr-range --per-event-dump --show-kernel-path
  --stitch-lbr --unwind-style --addr2line --itrace --insn-trace --xed --call-trace --call-ret-trace
  --graph-function --max-blocks --guestmount --guestvmlinux --guestkallsyms --guestmodules --guest-code
  --no-merge-callchains --demangle-kernel ]]

---@param groups perf.OptionGroup[]
---@return table<string, perf.Option>
function options.by_flag(groups)
  local flags = {}
  for _, group in ipairs(groups) do
    for _, option in ipairs(group.options) do
      for flag in option[1]:gmatch "%S+" do flags[flag] = option end
    end
  end
  return flags
end

---Goes through words before it is known what they all may be: each flag with its value, or nil and a plain word.
---@param groups perf.OptionGroup[]
---@param words string[]
---@return fun(): integer?, string?, string?
function options.scan(groups, words)
  local flags, at = options.by_flag(groups), 0
  return function()
    at = at + 1
    local position, word = at, words[at]
    if not word or word == "--" then return nil end
    if not word:find "^%-." then return position, nil, word end
    local flag, value = word:match "^(%-%-[^=]+)=(.*)"
    if not flag then flag, value = word:match "^(%-[^-])(.+)" end
    if not flag and flags[word] and flags[word].argument then
      at = at + 1
      value = words[at]
    end
    return position, flag or word, value
  end
end

---Some options, less the flags that are taken already.
---@param title string
---@param list perf.Option[]
---@param groups perf.OptionGroup[]
---@return perf.OptionGroup
function options.unclaimed(title, list, groups)
  local taken, left = options.by_flag(groups), {}
  for _, option in ipairs(list) do
    local flags = option[1]:gsub("%S+", function(flag) return taken[flag] and "" end):match "^%s*(.-)%s*$"
    if flags ~= "" and not arguments.is_positional(option) then
      left[#left + 1] = setmetatable({ flags, key = arguments.key(option) }, { __index = option })
    end
  end
  return { title = title, options = left }
end

---@param groups perf.OptionGroup[]
---@param words string[]
local function refuse_unsupported(groups, words)
  local flags = options.by_flag(groups)
  for _, flag in options.scan(groups, words) do
    if flag and not flags[flag] and UNSUPPORTED:find(" " .. flag:gsub("%p", "%%%0") .. "%s") then
      failure.usage(("perf script's %s is not supported"):format(flag))
    end
  end
end

---An option and its value as one word.
---@param option perf.Option
---@return string
local function with_value(option, value)
  local flag = option[1]:match "%S+$"
  return flag .. (flag:find "^%-%-" and "=" or "") .. value
end

---Parses a command line. Options of the `for_script` group, and `--arg`, go back into words in `values.args`.
---@param groups perf.OptionGroup[]
---@param words string[]
---@param for_script? perf.OptionGroup one of the groups
---@return table<string, any> values
---@return string[] rest what follows `--`
function options.parse(groups, words, for_script)
  local before, rest, is_scripts, flags = {}, nil, {}, options.by_flag(groups)
  for _, word in ipairs(words) do
    local pending = not rest and flags[before[#before]]
    if word == "--" and not rest then
      rest = {}
    elseif pending and pending.argument and word:find "^%-." then
      before[#before] = with_value(pending, word) -- or it would be taken for a flag
    else
      table.insert(rest or before, word)
    end
  end
  refuse_unsupported(groups, before)
  for _, option in ipairs(for_script and for_script.options or {}) do is_scripts[option] = true end

  local values = { args = {} }
  arguments.each(groups, before, function(option, value)
    if is_scripts[option] then
      table.insert(values.args, option.argument and with_value(option, value) or option[1]:match "%S+$")
    elseif option[1] == "--arg" then
      table.insert(values.args, value)
    else
      arguments.store(values, option, value)
    end
  end)
  for _, group in ipairs(groups) do
    if group ~= for_script then arguments.add_defaults(values, { group }) end
  end
  return values, rest or {}
end

return options
