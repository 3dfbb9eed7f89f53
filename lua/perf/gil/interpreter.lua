-- Finds the Python behind a command or a process, as the list of files that it maps.
-- The command itself is never run here: only a program that is named like Python is asked what it loads.
local lists = require "perf.runtime.lists"
local peek = require("perf.runtime.files").peek
local system = require "perf.record.system"

local interpreter = {}

local quote = system.quote
local SHOW_MAPS = "import sys; sys.stdout.write(open('/proc/self/maps').read())"

local function output_of(command)
  local pipe <close> = assert(io.popen(command .. " </dev/null 2>/dev/null"))
  return pipe:read "a"
end

-- The executable mappings' files, the program first. `reach` gives a path by which this process can open one.
local function mapped_files(maps, reach)
  local files, seen = {}, {}
  for range, path in maps:gmatch "(%x+%-%x+) r.x. %x+ %S+ %d+ +(/[^\n]*)" do
    if not seen[path] then
      files[#files + 1] = { name = path:match "[^/]*$", path = reach and reach(path, range) or path }
    end
    seen[path] = true
  end
  return files
end

---@alias perf.gil.Files { name: string, path: string }[]

---@param pid integer|"self"
---@return perf.gil.Files? files nil if the process is gone or off limits
function interpreter.of_process(pid)
  local process = "/proc/" .. pid
  local maps = system.read(process .. "/maps")
  local elsewhere = system.read(process .. "/mountinfo") ~= system.read "/proc/self/mountinfo"
  return maps and mapped_files(maps, function(path, range)
    if path:find " %(deleted%)$" then return process .. "/map_files/" .. range:gsub("%f[%x]0+", "") end
    return elsewhere and process .. "/root" .. path or path
  end)
end

local function is_python(word) return ("/" .. word):find "/python[%d.]*[dmt]*$" ~= nil end

local function first_python(words)
  for _, word in ipairs(words) do
    if is_python(word) then return word end
  end
end

local function words_of(text)
  local words = {}
  for word in text:gmatch "[^%s'\"]+" do words[#words + 1] = word end
  return words
end

-- The Python that the command names: among its words, or in the first line of the script that it is.
local function named_python(command, environment)
  local program = output_of(environment .. "command -v -- " .. quote(command[1])):match "[^\n]+" or command[1]
  local first_line = not is_python(program) and peek(program, 256):match "^#!([^\n]*)"
  return first_line and first_python(words_of(first_line)) or first_python(command)
end

-- The settings of a leading `env NAME=VALUE`, which may choose the Python, as shell assignments.
local function split_environment(command)
  local settings, first = {}, 2
  if not ("/" .. command[1]):find "/env$" then return "", command end
  while command[first] and command[first]:find "^[%a_][%w_]*=" do
    local name, value = command[first]:match "^(.-)=(.*)"
    settings[#settings + 1], first = ("%s=%s "):format(name, quote(value)), first + 1
  end
  return table.concat(settings), command[first] and lists.copy(command, first) or command
end

---@param command string[]
---@return perf.gil.Files? files nil if it names no Python that answers
function interpreter.of_command(command)
  local environment, words = split_environment(command)
  local python = named_python(words, environment)
  local files = python and mapped_files(output_of(environment .. quote(python) .. " -S -c " .. quote(SHOW_MAPS)))
  return files and files[1] and files
end

return interpreter
