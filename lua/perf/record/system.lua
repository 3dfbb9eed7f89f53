-- What the recorder reads of /proc and /sys. Processes come and go, so a missing file is just nil.
local core = require "perf.core"
local failure = require "perf.runtime.failure"

local system = {}

system.read = require("perf.runtime.files").read

---@param path string
---@return string?
function system.line(path)
  local text = system.read(path)
  return text and (text:gsub("\n$", ""))
end

---@param name string a setting under kernel, such as "perf_event_paranoid"
---@return integer?
function system.setting(name)
  return tonumber(system.line("/proc/sys/kernel/" .. name) or "") --[[@as integer?]]
end

---The numbers of a list such as "0-3,8". nil if it is not one.
---@param text string
---@return integer[]?
function system.ranges(text)
  local numbers = {}
  for range in (text .. ","):gmatch "(.-)," do
    local first, last = range:match "^(%d+)%-(%d+)$"
    first = tonumber(first or range:match "^%d+$" or "")
    last = tonumber(last or first or "")
    if not first or last < first or last > 1 << 16 then return nil end
    for number = first, last do numbers[#numbers + 1] = number end
  end
  return numbers
end

---@param state "online"|"present"
---@return integer[]
function system.cpus(state)
  local path = "/sys/devices/system/cpu/" .. state
  return failure.check(system.ranges(system.line(path) or ""), "cannot read " .. path)
end

---The entries of a folder of /proc that are ids.
---@param folder string
---@return integer[]
function system.ids(folder)
  local ids = {}
  for _, name in ipairs(core.system.list(folder) or {}) do
    ids[#ids + 1] = name:find "^%d+$" and tonumber(name) or nil
  end
  table.sort(ids)
  return ids
end

---@param pid integer|"self"
---@return { pid: integer, state: string, parent: integer, started: integer }?
function system.process(pid)
  local id, rest = (system.read(("/proc/%s/stat"):format(pid)) or ""):match "^(%d+) .*%) (.*)"
  if not id then return nil end
  local words = {}
  for word in rest:gmatch "%S+" do words[#words + 1] = word end
  return { pid = tonumber(id), state = words[1], parent = tonumber(words[2]), started = tonumber(words[20]) }
end

---Where tracefs is mounted, if this user may look inside. If not, what to do about it.
---@return string? path
---@return string? advice
function system.tracefs()
  local mounts = system.read "/proc/mounts" or ""
  local debugfs = mounts:match " (%S+) debugfs "
  local path = mounts:match " (%S+) tracefs " or debugfs and debugfs .. "/tracing"
  if not path then return nil, "tracefs is not mounted: sudo mount -t tracefs tracefs /sys/kernel/tracing" end
  if system.read(path .. "/events/header_page") then return path end
  return nil, "this user may not read tracefs: use sudo, or sudo mount -o remount,mode=750,gid=$(id -g) " .. path
end

---The folder of a cgroup, in the hierarchy that perf events use.
---@param name string
---@return file*
function system.open_cgroup(name)
  local mounts = system.read "/proc/mounts" or ""
  local root = mounts:match " (%S+) cgroup %S*perf_event" or mounts:match " (%S+) cgroup2 "
  local path = failure.check(root, "-G needs cgroups, and none are mounted") .. "/" .. name
  return failure.check(io.open(path .. "/."), ("there is no cgroup %s: see %s"):format(name, root))
end

---The processes of a user, other than this one.
---@param uid integer
---@return integer[]
function system.processes_of_user(uid)
  local pids, own = {}, assert(system.process "self").pid
  for _, pid in ipairs(system.ids "/proc") do
    if pid ~= own and (core.system.stat("/proc/" .. pid) or {}).owner == uid then pids[#pids + 1] = pid end
  end
  return pids
end

---A word that the shell takes literally.
---@param word string
---@return string
function system.quote(word)
  if word:find "^[%w_@%%+=:,./-]+$" then return word end
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

return system
