-- Finds scripts, and reads their code.
local core = require "perf.core"
local failure = require "perf.runtime.failure"
local lists = require "perf.runtime.lists"

local script = {}

-- The shipped scripts are installed below this file, and in the source tree stand beside lua/.
local here = select(2, ...):match "^(.*)/runtime/"
local folder = core.system.realpath(here .. "/scripts") or core.system.realpath(here .. "/../../scripts") or here

---@class perf.Declaration
---@field summary? string one line for -l
---@field description? string more for --help
---@field options? perf.Option[]
---@field formats? string[] its own, beside text, json, csv and html
---@field default_format? string
---@field events? string[]|fun(options: table<string, any>): string[] those that it needs
---@field record? table<string, any> more for the recorder
---@field applies? false|fun(session: perf.Session): any

---@return { name: string, path: string }[] sorted by name
function script.shipped()
  local scripts = {}
  for _, file in ipairs(failure.check(core.system.list(folder))) do
    local name = file:match "^(.+)%.lua$"
    if name then scripts[#scripts + 1] = { name = name, path = folder .. "/" .. file } end
  end
  table.sort(scripts, function(a, b) return a.name < b.name end)
  return scripts
end

---@param path string
---@return boolean
local function is_readable(path)
  local status = core.system.stat(path)
  return status ~= nil and status.type ~= "directory"
end

---A program that happens to have a shipped script's bare name is not meant.
---@param name string a path, or the name of a shipped script
---@return string path
function script.find(name)
  name = name:gsub("^lua:", "")
  if name:find "%.p[yl]$" or name:find "^python:" or name:find "^perl:" then
    failure.usage(name .. ": scripts are written in Lua; `perfscript -l` lists the shipped ones, "
      .. "and docs/porting.md shows how to port one")
  end
  local bare = name:gsub("%.lua$", "")
  local shipped = ("%s/%s.lua"):format(folder, bare)
  local is_shipped = not name:find "/" and is_readable(shipped)
  if is_readable(name) and not (is_shipped and name == bare) then return name end
  if is_shipped then return shipped end

  local names = {}
  for i, each in ipairs(script.shipped()) do names[i] = each.name end
  local hint = name:find "/" and "" or (" (did you mean '%s'?)"):format(core.spelling.nearest(bare, names))
  error(failure.new(("%s: no such script%s"):format(name, hint)))
end

---@param path string
---@return string
function script.name(path)
  return (path:match "[^/]*$":gsub("%.lua$", ""))
end

---A script may come through a pipe, which can be read only once.
local piped = {}

---@param path string
---@return string
function script.source(path)
  if piped[path] then return piped[path] end
  local file <close> = failure.check(io.open(path, "rb"))
  local text = failure.check(file:read "a"):gsub("^\u{FEFF}", ""):gsub("^#", "--")
  if not file:seek "set" then piped[path] = text end
  return text
end

---@param declaration perf.Declaration
---@return string[]
function script.formats(declaration)
  return lists.unique(lists.append({ "text", "json", "csv", "html" }, declaration.formats or {}))
end

return script
