-- Finds the recordings that a batch was asked for, and names a folder for each.
local core = require "perf.core"
local is_recording = require("perf.runtime.output").is_recording

---@class perf.BatchInput
---@field path string As it was given or found
---@field folder string
---@field size integer
---@field modified? integer

local inputs = {}

-- The name depends on the recording's own path alone, so no other input or run can take it.
local function folder_for(real_path)
  local name = real_path:gsub("/perf%.data$", ""):gsub("%.data$", ""):match "[^/]*$"
  name = name:gsub("[^%w_.-]", "_"):gsub("^[.-]", "_")
  return name:sub(1, 100) .. "-" .. core.strings.sha256(real_path):sub(1, 12)
end

local function sorted_paths(folder)
  local paths = core.system.list(folder)
  table.sort(paths or {})
  for i, name in ipairs(paths or {}) do paths[i] = folder:gsub("/*$", "/", 1) .. name end
  return paths
end

-- A recording made with --threads is a folder of files.
local function describe(path, status, real_path)
  local input = { path = path, folder = folder_for(real_path), size = 0 }
  for _, part in ipairs(status and status.type == "directory" and sorted_paths(path) or { path }) do
    local found = core.system.stat(part)
    if found and found.type == "file" then
      input.size, input.modified = input.size + found.size, math.max(input.modified or 0, found.modified)
    end
  end
  return input
end

local function is_threads_recording(path)
  return core.system.stat(path .. "/data.0") and is_recording(path .. "/data")
end

-- A file that is called *.data counts even if it is no recording, so that a broken one is not passed over.
local function looks_like_recording(path, status)
  if status and status.type == "directory" then return is_threads_recording(path) end
  return path:find "%.data$" or status and status.type == "file" and is_recording(path)
end

---Searches folders to any depth. Whatever was named and cannot be searched is an input, whose error shows later.
---@param paths string[]
---@return perf.BatchInput[]
function inputs.find(paths)
  local found, seen = {}, {}
  local function visit(path, is_named)
    local status, real_path = core.system.stat(path), core.system.realpath(path) or path
    if seen[real_path] then return end
    local is_folder = status and status.type == "directory"
    local inside = is_folder and not is_threads_recording(path) and sorted_paths(path)
    if inside then
      seen[real_path] = true
      for _, entry in ipairs(inside) do
        if not entry:find "/%.[^/]*$" then visit(entry) end
      end
    elseif is_named or is_folder or looks_like_recording(path, status) then
      seen[real_path], found[#found + 1] = true, describe(path, status, real_path)
    end
  end
  for _, path in ipairs(paths) do visit(path, true) end
  return found
end

return inputs
