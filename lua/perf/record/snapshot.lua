-- What was already running when a recording began, as the records that the kernel would have written for it.
local abi = require "perf.format.abi"
local core = require "perf.core"
local encode = require "perf.format.encoder" "="
local failure = require "perf.runtime.failure"
local system = require "perf.record.system"

local MISC = abi.MISC
local PROT = { r = 1, w = 2, x = 4 }
local MAP_SHARED, MAP_PRIVATE = 1, 2
local MAX_COMM = 15

-- Finding the true end of the kernel's code means reading all of kallsyms, which takes longer than the rest of
-- start-up. Readers go by the symbols in any case.
local KERNEL_CODE_BOUND = 128 << 20

---@class perf.record.Snapshot
---@field records string[]
---@field build_ids table<string, string|false> by device and inode
---@field binaries perf.format.Binaries
local Snapshot = {}
Snapshot.__index = Snapshot

function Snapshot:add(record, path, build_id, cpumode)
  table.insert(self.records, record)
  if build_id then self.binaries[path] = { build_id = build_id, cpumode = cpumode } end
end

local function thread_records(pid, tid, parent, name)
  return encode:task("FORK", { pid = pid, tid = tid, ppid = parent, ptid = parent, existed = true })
    .. encode:comm { pid = pid, tid = tid, comm = name:sub(1, MAX_COMM) }
end

local function kernel_start()
  local file <close> = io.open "/proc/kallsyms"
  for line in file and file:lines() or function() end do
    local address, name = line:match "^(%x+) [tT] (%S+)$"
    if name == "_text" or name == "_stext" then return tonumber(address, 16), name end
  end
  return 0
end

function Snapshot:add_kernel_code(name, suffix, start, size, offset, notes)
  local record = encode:kernel_mapping(name .. suffix, start, size, offset)
  self:add(record, name, core.record.build_id_of_notes(notes), MISC.KERNEL)
end

-- A user who may not see the kernel's addresses reads zeros.
function Snapshot:add_kernel()
  local start, symbol = kernel_start()
  if start == 0 then return end
  local modules, size = {}, KERNEL_CODE_BOUND
  for name, bytes, address in (system.read "/proc/modules" or ""):gmatch "(%S+) (%d+) [^\n]- 0x(%x+)[^\n]*" do
    local module = { name = name, size = tonumber(bytes), start = tonumber(address, 16) }
    if math.ult(module.start - start, size) then size = module.start - start end
    modules[#modules + 1] = module
  end
  self:add_kernel_code("[kernel.kallsyms]", symbol, start, size, start, "/sys/kernel/notes")

  -- A module's size counts its data too, which may lie elsewhere.
  table.sort(modules, function(a, b) return math.ult(a.start, b.start) end)
  for i, module in ipairs(modules) do
    local room = modules[i + 1] and modules[i + 1].start - module.start or module.size
    self:add_kernel_code("[" .. module.name .. "]", "", module.start, math.min(module.size, room), 0,
      "/sys/module/" .. module.name .. "/notes/.note.gnu.build-id")
  end
end

-- Read through the process's own root, which may be a container's.
function Snapshot:build_id(map)
  local key = ("%d:%d:%d"):format(map.major, map.minor, map.inode)
  if self.build_ids[key] == nil then
    self.build_ids[key] = core.record.build_id_of_file(("/proc/%d/root%s"):format(map.pid, map.path)) or false
  end
  return self.build_ids[key] or nil
end

local function parse_mapping(pid, line)
  local start, stop, r, w, x, shared, offset, major, minor, inode, path =
    line:match "^(%x+)%-(%x+) (.)(.)(.)(.) (%x+) (%x+):(%x+) (%d+) *(.*)"
  local address = tonumber(start, 16)
  return {
    pid = pid, start = address, size = tonumber(stop, 16) - address, offset = tonumber(offset, 16),
    prot = (PROT[r] or 0) | (PROT[w] or 0) | (PROT[x] or 0), flags = shared == "s" and MAP_SHARED or MAP_PRIVATE,
    major = tonumber(major, 16), minor = tonumber(minor, 16), inode = math.tointeger(tonumber(inode)) or 0,
    path = (path == "" or path:find "^%[anon:") and "//anon" or path,
  }
end

-- Any thread will do, and the first has no maps once it has exited.
local function maps_of(pid, threads)
  for i = 1, math.min(#threads, 2) do
    local maps = system.read(("/proc/%d/task/%d/maps"):format(pid, threads[i])) or ""
    if maps ~= "" then return maps end
  end
  return ""
end

function Snapshot:add_process(pid, with_data)
  local process, threads = system.process(pid), system.ids(("/proc/%d/task"):format(pid))
  if not process then return end
  local function add_thread(tid, parent)
    local name = system.line(("/proc/%d/task/%d/comm"):format(pid, tid))
    if name then self:add(thread_records(pid, tid, parent, name)) end
  end
  add_thread(pid, process.parent)
  for _, tid in ipairs(threads) do
    if tid ~= pid then add_thread(tid, pid) end
  end
  for line in maps_of(pid, threads):gmatch "[^\n]+" do
    local executable = line:find "^%S+ ..x"
    if executable or with_data then
      local map = parse_mapping(pid, line)
      map.build_id = executable and map.inode ~= 0 and self:build_id(map) or nil
      self:add(encode:mapping(map), map.path, map.build_id, MISC.USER)
    end
  end
end

---The records that stand for what began before the recording, and the binaries among them.
---@param plan perf.record.Plan
---@return perf.record.Snapshot
return function(plan)
  local snapshot = setmetatable({ records = {}, binaries = {}, build_ids = {} }, Snapshot)
  if plan.counting then
    local records = encode:counting(plan.cpus, plan.threads, plan.interval_ms)
    snapshot:add(failure.check(records, ("cannot count on as many as %d threads"):format(#plan.threads)))
    return snapshot
  end
  snapshot:add_kernel()
  if plan.starts_at_exec then
    local pid = plan.threads[1]
    snapshot:add(thread_records(pid, pid, assert(system.process "self").pid, "perf-exec"))
  else
    for _, pid in ipairs(plan.pids or system.ids "/proc") do snapshot:add_process(pid, plan.data_maps) end
  end
  return snapshot
end
