-- Finds the recordings that a batch was asked for, and names a folder for each.
local core = require "perf.core"
local natural_key = require "perf.report.natural_key"
local output = require "perf.runtime.output"

---@class perf.BatchInput
---@field path string As it was given or found
---@field real_path string
---@field folder string
---@field size integer
---@field modified? integer

local inputs = {}

local COMPRESSED = { gz = true, xz = true, zst = true }

---@param path string
---@return string
local function without_compression(path)
  local stem, suffix = path:match "^(.*)%.(%l+)$"
  return COMPRESSED[suffix] and stem or path
end

---The name depends on the recording's own path alone, so no other input or run can take it.
---@param real_path string
---@return string
function inputs.folder_for(real_path)
  local name = without_compression(real_path):gsub("/perf%.data$", ""):gsub("%.data$", ""):match "[^/]*$"
  name = name:gsub("[^%w_.-]", "_"):gsub("^[.-]", "_")
  return name:sub(1, 100) .. "-" .. core.strings.sha256(real_path):sub(1, 12)
end

---@param folder string
---@return string[]? paths of what is in it, but for the hidden
local function sorted_paths(folder)
  local names, paths, keys = core.system.list(folder), {}, {}
  for _, name in ipairs(names or {}) do
    local path = folder:gsub("/*$", "/", 1) .. name
    if not name:find "^%." then paths[#paths + 1], keys[path] = path, natural_key(name) .. "\0" .. name end
  end
  table.sort(paths, function(a, b) return keys[a] < keys[b] end)
  return names and paths
end

-- A recording made with --threads is a folder of files.
local function describe(path, status, real_path)
  local input = { path = path, real_path = real_path, folder = inputs.folder_for(real_path), size = 0 }
  for _, part in ipairs(status and status.type == "directory" and sorted_paths(path) or { path }) do
    local found = core.system.stat(part)
    if found and found.type == "file" then
      input.size, input.modified = input.size + found.size, math.max(input.modified or 0, found.modified)
    end
  end
  return input
end

-- Only a plain file is opened: a FIFO would keep us waiting.
local function is_recording(path)
  return (core.system.stat(path) or {}).type == "file" and output.is_recording(path)
end

local function is_threads_recording(path)
  return core.system.stat(path .. "/data.0") and is_recording(path .. "/data")
end

-- A file that is called *.data counts even if it is no recording, so that a broken one is not passed over.
local function looks_like_recording(path, status)
  if status and status.type == "other" then return false end
  return without_compression(path):find "%.data$" or is_recording(path)
end

---How many names at the end of a path are those of the file itself, and not of a link such as `current`.
---@param path string
---@param real_path string
---@return integer
local function true_names(path, real_path)
  local count, real_names = 0, real_path:reverse():gmatch "[^/]+"
  for name in path:reverse():gmatch "[^/]+" do
    if name ~= real_names() then break end
    count = count + 1
  end
  return count
end

---Searches folders to any depth. Whatever was named and cannot be searched is an input, whose error shows later.
---@param paths string[]
---@return perf.BatchInput[]
function inputs.find(paths)
  local found, by_real_path, searched, linked = {}, {}, {}, {}
  local function add(path, status, real_path)
    local known = by_real_path[real_path]
    if not known then
      found[#found + 1] = describe(path, status, real_path)
      by_real_path[real_path] = found[#found]
    elseif true_names(path, real_path) > true_names(known.path, real_path) then
      known.path = path
    end
  end
  local function visit(path, is_named)
    local status, real_path = core.system.stat(path), core.system.realpath(path) or path
    local is_folder = status and status.type == "directory"
    local inside = is_folder and not is_threads_recording(path) and sorted_paths(path)
    if not inside then
      if is_named or is_folder or looks_like_recording(path, status) then add(path, status, real_path) end
    elseif not searched[real_path] then
      searched[real_path] = true
      for _, entry in ipairs(inside) do
        if (core.system.stat(entry) or {}).link then linked[#linked + 1] = entry else visit(entry) end
      end
    end
  end
  local function is_linked_folder(path)
    local status = core.system.stat((path:gsub("(.)/+$", "%1")))
    return status and status.link and status.type == "directory"
  end
  -- Links come last, so that what they lead to is found under its own name.
  for _, path in ipairs(paths) do
    if is_linked_folder(path) then linked[#linked + 1] = path else visit(path, true) end
  end
  for _, path in ipairs(linked) do visit(path) end
  return found
end

return inputs
