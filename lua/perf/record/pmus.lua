-- The performance monitoring units that sysfs describes: their events, their terms and their CPUs.
local core = require "perf.core"
local system = require "perf.record.system"

local pmus = {}

local FOLDER = "/sys/bus/event_source/devices/"

---@class perf.record.Pmu
---@field name string
---@field type integer
---@field cpus? integer[] if only some CPUs have it
---@field cpumask? string if several CPUs share it: those that stand for the others
local Pmu = {}
Pmu.__index = Pmu

---The terms of an event that the PMU lists.
---@param name string
---@return string?
function Pmu:event(name)
  return system.line(FOLDER .. self.name .. "/events/" .. name)
end

---The bits that take a term's value, such as "config:0-7,32-35".
---@param term string
---@return string?
function Pmu:layout(term)
  return system.line(FOLDER .. self.name .. "/format/" .. term)
end

---@return perf.record.Pmu[] in order of name
function pmus.all()
  local names, list = core.system.list(FOLDER) or {}, {}
  table.sort(names)
  for i, name in ipairs(names) do
    local function read(file) return system.line(FOLDER .. name .. "/" .. file) end
    local pmu = { name = name, type = tonumber(read "type" or ""), cpumask = read "cpumask" }
    pmu.cpus = read "cpus" and (system.ranges(read "cpus" or "") or {})
    list[i] = setmetatable(pmu, Pmu)
  end
  return list
end

---On a hybrid CPU, the PMU of each kind of core. Elsewhere, none: the kernel picks the PMU itself.
---@return perf.record.Pmu[]
function pmus.hybrid()
  local kinds = {}
  for _, pmu in ipairs(pmus.all()) do
    if pmu.cpus and pmu.name:find "^cpu_" then kinds[#kinds + 1] = pmu end
  end
  return kinds[2] and kinds or {}
end

return pmus
