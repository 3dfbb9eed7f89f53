-- The engine's options, and how a command line is shared out between the engine and a script.
local arguments = require "perf.runtime.arguments"
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local lists = require "perf.runtime.lists"
local memo = require "perf.models.memo"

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
    { "--max-stack", argument = "N", type = "integer", minimum = 0, help = "cut stacks to this many frames" },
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

---A mistyped path would otherwise give a whole result with no names in it.
---@param values table<string, any>
local function check_paths(values)
  for _, key in ipairs { "symfs", "kallsyms", "vmlinux", "formats" } do
    local status, problem = core.system.stat(values[key] or "/")
    if not status then
      failure.usage(("--%s %s"):format(key, problem))
    elseif key == "symfs" and status.type ~= "directory" then
      failure.usage(("--symfs %s: it is not a folder"):format(values.symfs))
    end
  end
end

---The options of `perf.open` among the values. perf hands some to a script in the environment.
---@param values table<string, any>
---@return table<string, any>
function options.for_session(values)
  check_paths(values)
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
  local files = lists.copy(recordings)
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

-- The options are gone through many times before a run starts.
local flags_in = memo(function(spelling)
  local flags = {}
  for flag in spelling:gmatch "%S+" do flags[#flags + 1] = flag end
  return flags
end)

---@param groups perf.OptionGroup[]
---@return table<string, perf.Option>
function options.by_flag(groups)
  local flags = {}
  for _, group in ipairs(groups) do
    for _, option in ipairs(group.options) do
      for _, flag in ipairs(flags_in[option[1]]) do flags[flag] = option end
    end
  end
  return flags
end

---The long flags that a word stands for: itself, or else all that begin with it.
---@param word string
---@param flags table<string, perf.Option>
---@return string[]
local function meanings(word, flags)
  if flags[word] or not word:find "^%-%-." then return { word } end
  local found = {}
  for flag in UNSUPPORTED:gmatch "%S+" do
    if flag == word then return { word } end
    if flag:sub(1, #word) == word and not flags[flag] then found[#found + 1] = flag end
  end
  for flag in pairs(flags) do
    if flag:sub(1, #word) == word then found[#found + 1] = flag end
  end
  table.sort(found)
  return found
end

---Goes through words before it is known what they all may be: each flag with its value, or nil and a plain word.
---An abbreviation is written out, and short flags that share a word come one by one.
---@param groups perf.OptionGroup[]
---@param words string[]
---@return fun(): integer?, string?, string?
function options.scan(groups, words)
  local flags, at, remainder = options.by_flag(groups), 0, nil
  return function()
    if not remainder then at = at + 1 end
    local position, word = at, remainder or words[at]
    remainder = nil
    if not word or word == "--" then return nil end
    if not word:find "^%-." then return position, nil, word end
    local typed, value = word:match "^(%-%-[^=]+)=(.*)"
    if not typed then typed, value = word:match "^(%-[^-])(.+)" end
    typed = typed or word
    local candidates = meanings(typed, flags)
    local flag = #candidates == 1 and candidates[1] or typed
    local option = flags[flag]
    if option and not option.argument and value and #flag == 2 then
      remainder, value = "-" .. value, nil
    elseif option and option.argument and not value then
      -- What looks like an abbreviation may be a switch of a script that is not known yet.
      local is_doubtful = flag ~= typed and (words[at + 1] or ""):find "^%-."
      if not is_doubtful then at, value = at + 1, words[at + 1] end
    end
    return position, flag, value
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

---@param word string
---@param flags table<string, perf.Option>
---@return string
local function unabbreviated(word, flags)
  local typed, value = word:match "^([^=]*)(.*)"
  local candidates = meanings(typed, flags)
  if candidates[2] then
    failure.usage(("%s is ambiguous: it may be %s"):format(typed, table.concat(candidates, ", ")))
  end
  return (candidates[1] or typed) .. value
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
    elseif rest then
      table.insert(rest, word)
    else
      table.insert(before, unabbreviated(word, flags))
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
