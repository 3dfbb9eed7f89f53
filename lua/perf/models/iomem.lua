-- A machine's map of physical memory, as /proc/iomem has it.
local files = require "perf.runtime.files"

local iomem = {}

---@class perf.MemoryRange
---@field first integer
---@field last integer
---@field name string
---@field [integer] perf.MemoryRange the ranges inside it, in order

---@param path string
---@return perf.MemoryRange? whole
---@return string? problem
function iomem.read(path)
  local text, problem = files.read(path)
  if not text then return nil, problem end
  local whole, has_addresses = {}, false
  local parents = { [0] = whole }
  for indent, first, last, name in text:gmatch "( *)(%x+)%-(%x+) : ([^\n]*)" do
    local range, depth = { first = tonumber(first, 16), last = tonumber(last, 16), name = name }, #indent // 2
    table.insert(parents[depth] or whole, range)
    parents[depth + 1], has_addresses = range, has_addresses or range.last ~= 0
  end
  if not has_addresses then return nil, path .. " has no addresses: only root sees them" end
  return whole
end

---This machine's map, unless the recording is from another.
---@param hostname string?
---@return perf.MemoryRange? whole
---@return string? problem
function iomem.of_host(hostname)
  if hostname and hostname .. "\n" ~= files.read "/proc/sys/kernel/hostname" then
    return nil, "this was recorded on " .. hostname
  end
  return iomem.read "/proc/iomem"
end

---The range directly inside `outer` that holds an address.
---@param outer perf.MemoryRange
---@param address integer
---@return perf.MemoryRange?
function iomem.find(outer, address)
  local low, high = 1, #outer
  while low <= high do
    local middle = (low + high) // 2
    if math.ult(address, outer[middle].first) then
      high = middle - 1
    elseif math.ult(outer[middle].last, address) then
      low = middle + 1
    else
      return outer[middle]
    end
  end
end

return iomem
