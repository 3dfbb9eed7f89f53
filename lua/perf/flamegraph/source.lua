-- The text of the source lines that a profile's frames are at, for --source.
local core = require "perf.core"
local json = require "perf.json"

local CONTEXT = 2 -- lines before and after
local LONGEST_LINE, LARGEST_FILE = 200, 64 << 20

---@param path string
---@param wanted table<integer, true>
---@return table<string, string>? text by line number; nil if the file cannot be read
local function read_lines(path, wanted)
  local status = core.system.stat(path)
  local file <close> = status and status.type == "file" and status.size > 0 and status.size <= LARGEST_FILE
    and io.open(path, "rb") or nil
  if not file then return nil end
  local found, number = json.object {}, 0
  for line in file:lines() do
    number = number + 1
    if wanted[number] then
      found[tostring(number)] = line:sub(1, LONGEST_LINE):gsub("^\u{feff}", ""):gsub("\r$", "")
    end
  end
  return found
end

---@param places perf.core.FlamePlace[]
---@return table<string, table<string, string>> text by file and line number
return function(places)
  local wanted, sources = {}, json.object {}
  for _, place in ipairs(places) do
    local file, line = place.file, place.line or 0
    if file and line > 0 then
      wanted[file] = wanted[file] or {}
      for near = line - CONTEXT, line + CONTEXT do wanted[file][near] = true end
    end
  end
  for path, lines in pairs(wanted) do sources[path] = read_lines(path, lines) end
  return sources
end
