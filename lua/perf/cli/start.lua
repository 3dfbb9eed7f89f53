-- Starts the script of a command line. It decides which options there are, so this comes before the words are parsed.
local lists = require "perf.runtime.lists"
local options = require "perf.cli.options"

---@param groups perf.OptionGroup[]
---@param words string[]
---@return string[]
local function arg_words(groups, words)
  local args = {}
  for _, flag, value in options.scan(groups, words) do
    if flag == "--arg" then args[#args + 1] = value end
  end
  return args
end

---@param flag string one of -s, --script and --eval
---@param value string
---@param groups perf.OptionGroup[] the engine's options
---@param words string[]
---@param more_args? string[] for the script, after those of --arg
---@return perf.Context started paused at its declaration
---@return string? source the code of --eval
return function(flag, value, groups, words, more_args)
  local args = arg_words(groups, words)
  lists.append(args, more_args or {})
  local source = flag == "--eval" and 'local perf = require "perf" ' .. value or nil
  return require("perf.runtime.run").start(source and flag or value, { source = source, args = args }), source
end
