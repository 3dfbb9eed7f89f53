-- Parses words against declared options. The engine's own are declared as a script's are.
local failure = require "perf.runtime.failure"

local arguments = {}

---@class perf.Option
---@field [1] string its flags, such as "-n --top", or the name of a positional argument
---@field help? string
---@field argument? string the name of its value; without one it is a switch
---@field type? "integer"|"number"
---@field minimum? number
---@field choices? string[]
---@field default? any
---@field many? boolean
---@field hidden? boolean
---@field key? string where its value goes, if not under its long name
---@field value? any what a switch sets, if not true

---@param option perf.Option
---@return boolean
function arguments.is_positional(option)
  return option[1]:sub(1, 1) ~= "-"
end

---@param option perf.Option
---@return string
function arguments.key(option)
  return option.key or (option[1]:match "%-%-(%S+)" or option[1]:match "[^%s-]%S*"):gsub("-", "_") .. ""
end

local TYPE_NAMES = { integer = "a whole number", number = "a number" }

---@param option perf.Option
---@return fun(word: string): number?, string?
local function converter(option)
  local wanted = TYPE_NAMES[option.type] or error("unknown option type " .. option.type)
  if option.minimum then wanted = ("%s of at least %s"):format(wanted, option.minimum) end
  return function(word)
    local value = tonumber(word)
    if option.type == "integer" then value = math.tointeger(value) end
    if value and math.abs(value) ~= math.huge and value >= (option.minimum or value) then return value end
    return nil, ("%s takes %s, not '%s'"):format(option[1]:match "%S+$", wanted, word)
  end
end

---@param parser table argparse's
---@param option perf.Option
---@param take fun(option: perf.Option, value: any)
local function add_option(parser, option, take)
  local element
  if arguments.is_positional(option) then
    element = parser:argument(option[1]):args(option.many and "*" or "?")
  elseif option.argument then
    element = parser:option(option[1]):count "*"
  else
    element = parser:flag(option[1]):count "*"
  end
  if option.type then element:convert(converter(option)) end
  if option.choices then element:choices(option.choices) end
  element:action(function(_, _, value)
    if not (option.argument or arguments.is_positional(option)) then return take(option, option.value ~= false) end
    for _, each in ipairs(type(value) == "table" and value or { value }) do take(option, each) end
  end)
end

---@alias perf.OptionGroup { title: string?, options: perf.Option[] }

---@param option perf.Option
---@param flags string the words that start with a dash
---@return boolean
local function may_be_given(option, flags)
  for name in option[1]:gmatch "%-+(%S+)" do
    if flags:find(name, 1, true) then return true end
  end
  return arguments.is_positional(option)
end

---Without `flags`, the parser knows every option.
---@return boolean ok
---@return string problem
local function try(groups, words, take, flags)
  local parser = require "argparse"("perfscript"):add_help(false)
  for _, group in ipairs(groups) do
    for _, option in ipairs(group.options) do
      if not flags or may_be_given(option, flags) then add_option(parser, option, take) end
    end
  end
  return parser:pparse(words)
end

---Calls `take` for each option in the words, in order. A mistake is a usage failure.
---@param groups perf.OptionGroup[]
---@param words string[]
---@param take fun(option: perf.Option, value: any)
function arguments.each(groups, words, take)
  if not words[1] then return end
  -- Teaching argparse all the options takes a tenth of a short run, and only its hints need them.
  local flags = {}
  for _, word in ipairs(words) do flags[#flags + 1] = word:match "^%-.*" end
  if try(groups, words, take, table.concat(flags)) then return end
  local _, problem = try(groups, words, take)
  failure.usage((problem:gsub("\n", "; ")))
end

---@param values table<string, any>
---@param option perf.Option
---@param value any
function arguments.store(values, option, value)
  local key = arguments.key(option)
  if option.many then
    values[key] = values[key] or {}
    table.insert(values[key], value)
  else
    values[key] = value
  end
end

---@param values table<string, any>
---@param groups perf.OptionGroup[]
function arguments.add_defaults(values, groups)
  for _, group in ipairs(groups) do
    for _, option in ipairs(group.options) do
      local key = arguments.key(option)
      if values[key] == nil then values[key] = option.default or (option.many and {} or nil) end
    end
  end
end

---@param groups perf.OptionGroup[]
---@param words string[]
---@return table<string, any>
function arguments.parse(groups, words)
  local values = {}
  arguments.each(groups, words, function(option, value) arguments.store(values, option, value) end)
  arguments.add_defaults(values, groups)
  return values
end

---@param option perf.Option
---@return string
local function help_line(option)
  local flags = option[1]:gsub(" ", ", ") .. (option.argument and " " .. option.argument or "")
  local help = option.help or ""
  if option.choices then help = ("%s (%s)"):format(help, table.concat(option.choices, ", ")) end
  if option.default then help = ("%s (default: %s)"):format(help, option.default) end
  return ("  %-26s %s"):format(flags, help):gsub("%s+$", "") .. "\n"
end

---@param groups perf.OptionGroup[]
---@param usage string
---@param description? string
---@return string
function arguments.help(groups, usage, description)
  local parts = { usage .. "\n", description and "\n" .. description .. "\n" }
  for _, group in ipairs(groups) do
    if group.options[1] then table.insert(parts, ("\n%s:\n"):format(group.title or "Options")) end
    for _, option in ipairs(group.options) do
      if not option.hidden then table.insert(parts, help_line(option)) end
    end
  end
  return table.concat(parts)
end

return arguments
