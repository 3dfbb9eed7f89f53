-- Which file each descriptor of each process stands for, from the system calls that open, copy and close them.
local perf = require "perf"
local lists = require "perf.runtime.lists"

local open_files = {}

local OPENS, COPIES = { "open", "openat", "openat2", "creat" }, { "dup", "dup2", "dup3", "fcntl" }
local O_CLOEXEC, FD_CLOEXEC, CLOSE_RANGE_CLOEXEC = 0x80000, 1, 4
local F_DUPFD, F_SETFD, F_DUPFD_CLOEXEC = 0, 2, 1030
local INT = 0xffffffff -- a tracepoint has the whole register of an int

-- Only recent kernels record the name with the call, and they cut a long one. The C library has it just before.
local NAME_PROBES = {
  "uprobe:libc:open(path:string)", "uprobe:libc:openat(_:int, path:string)", "uprobe:libc:creat(path:string)",
  "uprobe:libc:__open_nocancel(path:string)",
}

---What should be recorded, as far as this machine has it. Declare `record.open_files` too.
---@return string[]
function open_files.events()
  local events = { "syscalls:sys_enter_close", "syscalls:sys_enter_close_range" }
  for _, calls in ipairs { OPENS, COPIES } do
    for _, call in ipairs(calls) do
      table.insert(events, "syscalls:sys_enter_" .. call)
      table.insert(events, "syscalls:sys_exit_" .. call)
    end
  end
  return lists.append(events, NAME_PROBES)
end

---@alias perf.Descriptor { name: string?, closes_on_exec: boolean }

---@param entry perf.Event
---@param name string
---@return any nil if this call has no such argument
local function argument(entry, name)
  return entry.type.fields[name] and entry.fields[name]
end

---@param entry perf.Event
---@param probed? string the name that the thread last gave to the C library
---@return string?
local function name_in(entry, probed)
  local recorded = argument(entry, "__filename_val") or argument(entry, "__pathname_val")
  local beginning = recorded and recorded:match "^(.*)%.%.%.$"
  if beginning and probed and probed:sub(1, #beginning) == beginning then return probed end
  return recorded or probed
end

---@param descriptors fun(pid: integer): table<integer, perf.Descriptor>
---@param on_open fun(entry: perf.Event, name: string?, result: integer)
local function follow_opens(descriptors, on_open)
  local probed_names = {} -- by tid
  for _, probe in ipairs(NAME_PROBES) do
    perf.on(probe, function(e, f) probed_names[e.tid] = f.path end)
  end
  for _, call in ipairs(OPENS) do
    perf.on_call("syscalls:sys_enter_" .. call, function(entry, exit)
      local own, fd = descriptors(entry.pid), exit.fields.ret
      local name = name_in(entry, probed_names[entry.tid])
      local folder = own[(argument(entry, "dfd") or -1) & INT]
      if name and folder and folder.name and not name:find "^/" then name = folder.name .. "/" .. name end
      -- openat2's flags are not recorded. Forgetting a name is better than keeping a wrong one.
      local flags = argument(entry, "flags") or call == "openat2" and O_CLOEXEC or 0
      if fd >= 0 then own[fd] = { name = name, closes_on_exec = flags & O_CLOEXEC ~= 0 } end
      probed_names[entry.tid] = nil
      on_open(entry, name, fd)
    end)
  end
end

---@param descriptors fun(pid: integer): table<integer, perf.Descriptor>
local function follow_copies(descriptors)
  for _, call in ipairs(COPIES) do
    perf.on_call("syscalls:sys_enter_" .. call, function(entry, exit)
      local own, command, result = descriptors(entry.pid), argument(entry, "cmd"), exit.fields.ret
      local old = own[entry.fields[entry.type.fields[2].name] & INT] -- each has its own name for its first argument
      if result < 0 then return end
      if command == F_SETFD and old then
        old.closes_on_exec = entry.fields.arg & FD_CLOEXEC ~= 0
      elseif not command or command == F_DUPFD or command == F_DUPFD_CLOEXEC then
        local closes_on_exec = command == F_DUPFD_CLOEXEC or (argument(entry, "flags") or 0) & O_CLOEXEC ~= 0
        own[result] = old and { name = old.name, closes_on_exec = closes_on_exec }
      end
    end)
  end
end

---@param descriptors fun(pid: integer): table<integer, perf.Descriptor>
local function follow_closes(descriptors)
  perf.on("syscalls:sys_enter_close", function(e, f) descriptors(e.pid)[f.fd & INT] = nil end)
  perf.on("syscalls:sys_enter_close_range", function(e, f)
    local own = descriptors(e.pid)
    for fd, descriptor in pairs(own) do
      if fd >= f.fd & INT and fd <= f.max_fd & INT then
        descriptor.closes_on_exec = true
        own[fd] = f.flags & CLOSE_RANGE_CLOEXEC ~= 0 and descriptor or nil
      end
    end
  end)
  perf.on("comm", function(_, f)
    local own = f.exec and descriptors(f.pid) or {}
    for fd, descriptor in pairs(own) do own[fd] = not descriptor.closes_on_exec and descriptor or nil end
  end)
end

---Follows the descriptors. A name is as the program gave it, so it may be relative.
---@param on_open fun(entry: perf.Event, name: string?, result: integer)
---@return fun(pid: integer, fd: integer): string? name_of nil unless it was opened by name, or before the recording
function open_files.attach(on_open)
  local processes = {}
  local function descriptors(pid)
    processes[pid] = processes[pid] or {}
    return processes[pid]
  end
  follow_opens(descriptors, on_open)
  follow_copies(descriptors)
  follow_closes(descriptors)
  perf.on("proc:descriptor", function(e, f)
    descriptors(e.pid)[f.fd] = { name = f.path, closes_on_exec = f.flags & O_CLOEXEC ~= 0 }
  end)
  perf.on("fork", function(_, f)
    if f.pid == f.ppid then return end -- a thread
    processes[f.pid] = {}
    for fd, parents in pairs(descriptors(f.ppid)) do
      processes[f.pid][fd] = { name = parents.name, closes_on_exec = parents.closes_on_exec }
    end
  end)
  perf.on("lost", function() processes = {} end)

  return function(pid, fd)
    local descriptor = descriptors(pid)[fd & INT]
    return descriptor and descriptor.name
  end
end

return open_files
