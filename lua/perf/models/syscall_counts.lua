-- Counts system calls, their time and their errors from the raw_syscalls tracepoints.
local perf = require "perf"
local memo = require "perf.models.memo"
local syscalls = require "perf.syscalls"
local target = require "perf.models.target"

local failed = syscalls.failed
local ENTER, EXIT = "raw_syscalls:sys_enter", "raw_syscalls:sys_exit"

-- What a return from a signal handler exits as. Its result is a register of the interrupted code.
local NO_SYSCALL = -1

-- The values that are added to a row of calls.
local CALLED, DURATION, FAILED = 1, 2, 3
local COLUMNS = {
  { "calls", "sum", of = CALLED }, { "errors", "count", of = FAILED }, { "total_ms", "sum", of = DURATION },
  { "min_ms", "min", of = DURATION }, { "avg_ms", merge = { ratio = { "total_ms", "timed" } } },
  { "max_ms", "max", of = DURATION }, { "timed", "count", of = DURATION, hidden = true },
}

local names_by_arch = memo(function(arch)
  return memo(function(number) return syscalls.name(number, arch or nil) end)
end)

local syscall_counts = { ENTER = ENTER, EXIT = EXIT }

---@class perf.SyscallSettings
---@field by? { pid: true?, tid: true?, comm: true? } what tells rows apart, beside the call
---@field target? string
---@field only? "errors"|"calls" the rest will not be read

---@class perf.SyscallCounts
---@field calls perf.Aggregate the table `syscalls`
---@field errors perf.Aggregate the table `errors`
---@field package error_names table<integer, string>
---@field package threads table<integer, table> by tid: the `names` of its calls, and its latest entry
local Counts = {}
Counts.__index = Counts

---An exit whose entry was not seen.
---@package
---@param is_a_call boolean since entries were not recorded
function Counts:count_lone_exit(pid, tid, comm, id, result, is_a_call)
  local has_failed = failed(result) or nil
  if id == NO_SYSCALL or not (is_a_call or has_failed) then return end
  local name = self.threads[tid].names[id]
  self.calls:add(pid, tid, comm, name, is_a_call and 1 or nil, nil, has_failed and 1)
  if has_failed then self.errors:add(pid, tid, comm, name, self.error_names[result]) end
end

---A call is added to its row when it exits, with its time. This adds one that has not, and perhaps never will.
---@package
---@param thread? table
---@param times integer
function Counts:count_open_call(thread, times)
  if thread and thread.start then self.calls:add(thread.pid, thread.tid, thread.comm, thread.name, times) end
end

---@package
---@param settings perf.SyscallSettings
function Counts:count_entries(settings)
  local threads, calls = self.threads, self.calls
  target.on(settings.target)(ENTER, { "pid", "tid", "comm", "f.id" }, function(pid, tid, comm, id)
    calls:add(pid, tid, comm, threads[tid].names[id], 1)
  end)
end

---A call belongs to the name that its thread had when it entered, which execve changes.
---@package
---@param settings perf.SyscallSettings
function Counts:follow_entries(settings)
  local threads = self.threads
  local keys = settings.by and { "time", "tid", "f.id", "pid", "comm" } or { "time", "tid", "f.id" }

  target.on(settings.target)(ENTER, keys, function(time, tid, id, pid, comm)
    local thread = threads[tid]
    if thread.start then self:count_open_call(thread, 1) end
    thread.name, thread.id, thread.start = thread.names[id], id, time
    if comm then thread.pid, thread.comm = pid, comm end
  end)

  -- The next exit may belong to a later call.
  perf.on("lost", function()
    for _, thread in pairs(threads) do
      self:count_open_call(thread, 1)
      thread.start = false
    end
  end)
end

---@package
---@param settings perf.SyscallSettings
---@param has_entries boolean
function Counts:follow_exits(settings, has_entries)
  local threads, calls, is_wanted = self.threads, self.calls, target.matcher(settings.target)

  perf.on(EXIT, { "time", "tid", "f.id", "f.ret" }, function(time, tid, id, result)
    local thread = threads[tid]
    local start = thread.start
    if not (start and (thread.id == id or id == NO_SYSCALL)) then
      local e = assert(perf.event())
      self:count_open_call(thread, 1)
      if is_wanted(e.pid, tid, e.comm) then self:count_lone_exit(e.pid, tid, e.comm, id, result, not has_entries) end
    elseif result < 0 and id ~= NO_SYSCALL and failed(result) then
      calls:add(thread.pid, tid, thread.comm, thread.name, 1, time - start, 1)
      self.errors:add(thread.pid, tid, thread.comm, thread.name, self.error_names[result])
    else
      calls:add(thread.pid, tid, thread.comm, thread.name, 1, time - start)
    end
    thread.start = false
  end)
end

---@package
function Counts:follow_errors()
  perf.on(EXIT, { "f.ret", "f.id", "pid", "tid", "comm" }, function(result, id, pid, tid, comm)
    if result < 0 then self:count_lone_exit(pid, tid, comm, id, result, false) end
  end)
end

---A thread that starts another program may number its calls in another way.
---@package
---@param arch string?
function Counts:follow_threads(arch)
  local function find_names(thread, key)
    if key ~= "names" then return nil end
    thread.names = names_by_arch[syscalls.arch_of(assert(perf.event()), arch) or false]
    return thread.names
  end
  local unnamed = { __index = find_names }
  self.threads = memo(function(tid)
    return setmetatable({ tid = tid, start = false, pid = false, comm = false }, unnamed)
  end)

  local function forget(_, f)
    self:count_open_call(rawget(self.threads, f.tid), 1)
    self.threads[f.tid] = nil
  end
  perf.on("fork", forget)
  perf.on("exit", forget)
  perf.on("comm", function(_, f) self.threads[f.tid].names = nil end)
end

---The calls are the entries, or the exits if entries were not recorded.
---@param settings perf.SyscallSettings
---@return perf.SyscallCounts
function syscall_counts.attach(settings)
  local by = settings.by or {}
  local pid, tid, comm = by.pid and "pid" or false, by.tid and "tid" or false, by.comm and "comm" or false
  local self = setmetatable({
    calls = perf.aggregate {
      "syscalls", pid, tid, comm, "syscall", title = "System calls", columns = COLUMNS, report = false,
    },
    errors = perf.count { "errors", pid, tid, comm, "syscall", "error", title = "Failed system calls", report = false },
    threads = {},
  }, Counts)

  perf.on("begin", function(session)
    local arch, has_entries, has_exits = session.header.arch, session:find(ENTER) ~= nil, session:find(EXIT) ~= nil
    if not has_exits then self.calls:mark_unknown "errors" end
    if not (has_entries and has_exits) then self.calls:mark_unknown "total_ms" end
    self.error_names = memo(function(result) return syscalls.errno_name(result, arch) end)
    self:follow_threads(arch)
    if settings.only == "errors" and not settings.target then return self:follow_errors() end
    if settings.only == "calls" and has_entries then return self:count_entries(settings) end
    self:follow_entries(settings)
    self:follow_exits(settings, has_entries)
  end)
  return self
end

---Adds the table of calls, with its headlines.
---@param report perf.Report
function Counts:report_calls(report)
  -- The calls that are open count in this report, and in a live view are then left to their exits again.
  for _, thread in pairs(self.threads) do self:count_open_call(thread, 1) end
  self.calls:add_to(report)
  for _, thread in pairs(self.threads) do self:count_open_call(thread, -1) end
  report:headline { table = "syscalls", column = "calls", title = "System calls", better = "lower" }
  report:headline { table = "syscalls", column = "errors", title = "Failed", better = "lower" }
  report:headline { table = "syscalls", column = "total_ms", title = "Time in calls", better = "lower" }
end

return syscall_counts
