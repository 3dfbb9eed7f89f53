-- Counts system calls, their time and their errors from the raw_syscalls tracepoints.
local perf = require "perf"
local syscalls = require "perf.syscalls"
local group_by = require "perf.models.group_by"
local memo = require "perf.models.memo"
local target = require "perf.models.target"

local failed = syscalls.failed
local ENTER, EXIT = "raw_syscalls:sys_enter", "raw_syscalls:sys_exit"

-- What a return from a signal handler exits as. Its result is a register of the interrupted code.
local NO_SYSCALL = -1

local NO_CALLS = { calls = 0, errors = 0, timed = 0, total = 0, min = math.maxinteger, max = 0 }

local names_by_arch = memo(function(arch)
  return memo(function(number) return syscalls.name(number, arch or nil) end)
end)

local syscall_counts = { ENTER = ENTER, EXIT = EXIT }

---@class perf.SyscallCounts: perf.IntervalModel
---@field calls perf.Groups
---@field errors perf.Groups
---@field package arch string?
---@field package has_enters perf.EventType?
---@field package has_exits perf.EventType?
---@field package find_error function
---@field package is_wanted fun(thread: table): boolean
---@field package threads table<integer, table> by tid: its `rows` by number; its latest call's `id`, `row`, `start`
---@field package names table<integer, table<integer, string>> by tid: the names of its calls by number
local Counts = {}
Counts.__index = Counts

function Counts:reset()
  self.calls:reset()
  self.errors:reset()
  for _, thread in pairs(self.threads) do thread.rows = {} end
end

function Counts:rows()
  return self.calls:map(function(row)
    if not self.has_exits then row.errors = nil end
    if self.has_enters and self.has_exits then row.total_ms = row.total / 1e6 end
    if row.timed > 0 then row.min_ms, row.max_ms = row.min / 1e6, row.max / 1e6 end
  end)
end

---Adds the table `syscalls`.
---@param report perf.Report
function Counts:report_calls(report)
  report:table {
    key = "syscalls", title = "System calls", rows = self:rows(), sort = "calls",
    columns = self.calls:columns {
      { "syscall", merge = "key" }, { "calls", merge = "sum" }, { "errors", merge = "sum" },
      { "total_ms", merge = "sum" }, { "min_ms", merge = "min" },
      { "avg_ms", merge = { ratio = { "total_ms", "timed" } } }, { "max_ms", merge = "max" },
      { "timed", merge = "sum", hidden = true },
    },
  }
end

---Adds the table `errors`.
---@param report perf.Report
function Counts:report_errors(report)
  local rows = self.errors:map(function(row) row.error = syscalls.errno_name(row.errno, self.arch) end)
  report:table {
    key = "errors", title = "Failed system calls", rows = rows, sort = "count",
    columns = self.errors:columns {
      { "syscall", merge = "key" }, { "error", merge = "key" }, { "count", merge = "sum" },
    },
  }
end

---The row of the event that is being handled, or false if its thread is not wanted.
---@package
function Counts:row(id)
  local e = assert(perf.event())
  return self.is_wanted(e) and self.calls:row(e, self.names[e.tid][id])
end

---@package
function Counts:count_error(pid, tid, comm, id, result)
  local failure = self.find_error(pid, tid, comm, self.names[tid][id], -result)
  failure.count = failure.count + 1
end

---An exit whose entry was not seen.
---@package
function Counts:count_lone_exit(id, result)
  local row = id ~= NO_SYSCALL and (failed(result) or not self.has_enters) and self:row(id)
  if not row then return end
  if not self.has_enters then row.calls = row.calls + 1 end
  if not failed(result) then return end
  local e = assert(perf.event())
  row.errors = row.errors + 1
  self:count_error(e.pid, e.tid, e.comm, id, result)
end

---@package
---@param tells_threads_apart boolean
function Counts:follow_entries(tells_threads_apart)
  local threads = self.threads
  local keys = tells_threads_apart and { "time", "tid", "f.id", "comm", "pid" } or { "time", "tid", "f.id" }

  perf.on(ENTER, keys, function(time, tid, id, comm, pid)
    local thread = threads[tid]
    if not thread or comm and (thread.comm ~= comm or thread.pid ~= pid) then
      thread = { rows = {}, id = id, row = false, start = false, comm = comm, pid = pid }
      threads[tid] = thread
    end
    local row = thread.rows[id]
    if row == nil then
      row = self:row(id)
      thread.rows[id] = row
    end
    if row then row.calls = row.calls + 1 end
    thread.id, thread.row, thread.start = id, row, time
  end)
end

---@package
function Counts:follow_exits()
  local threads, NO_THREAD = self.threads, { start = false }

  perf.on(EXIT, { "time", "tid", "f.id", "f.ret" }, function(time, tid, id, result)
    local thread = threads[tid] or NO_THREAD
    local row, start = thread.row, thread.start
    thread.start = false
    if not (row and start and (thread.id == id or id == NO_SYSCALL)) then return self:count_lone_exit(id, result) end
    time = time - start
    row.timed, row.total = row.timed + 1, row.total + time
    if time < row.min then row.min = time end
    if time > row.max then row.max = time end
    if result >= 0 or id == NO_SYSCALL or not failed(result) then return end
    row.errors = row.errors + 1
    self:count_error(thread.pid, tid, thread.comm, id, result)
  end)

  -- The next exit may belong to a later call.
  perf.on("lost", function()
    for _, thread in pairs(threads) do thread.start = false end
  end)
end

---A thread that starts another program may number its calls in another way.
---@package
function Counts:follow_programs()
  local function forget(tid) self.threads[tid], self.names[tid] = nil, nil end

  perf.on("fork", function(_, f) forget(f.tid) end)
  perf.on("exit", function(_, f) forget(f.tid) end)
  perf.on("comm", function(_, f)
    self.names[f.tid] = nil
    if self.threads[f.tid] then self.threads[f.tid].rows = {} end
  end)
end

---@class perf.SyscallSettings
---@field by string[]? the keys of an event that tell rows apart
---@field target string?
---@field only? "errors"|"calls" the rest will not be read

---A call is counted when it enters, or when it exits if entries were not recorded.
---@param settings perf.SyscallSettings
---@return perf.SyscallCounts
function syscall_counts.attach(settings)
  local by = settings.by or {}
  local self = setmetatable({
    calls = group_by(by, { "syscall" }, NO_CALLS),
    errors = group_by(by, { "syscall", "errno" }, { count = 0 }),
    is_wanted = target.matcher(settings.target), threads = {},
  }, Counts)
  self.find_error = self.errors:finder(function() return true end)
  self.names = memo(function() return names_by_arch[syscalls.arch_of(assert(perf.event()), self.arch) or false] end)
  self:follow_programs()

  perf.on("begin", function(session)
    self.arch, self.has_enters, self.has_exits = session.header.arch, session:find(ENTER), session:find(EXIT)
    if settings.only == "errors" and not settings.target then -- a target is also matched by its name at the entry
      return perf.on(EXIT, { "f.ret", "f.id", "pid", "tid", "comm" }, function(result, id, pid, tid, comm)
        if result < 0 and id ~= NO_SYSCALL and failed(result) then self:count_error(pid, tid, comm, id, result) end
      end)
    end
    self:follow_entries(by[1] ~= nil or settings.target ~= nil)
    if settings.only ~= "calls" or not self.has_enters then self:follow_exits() end
  end)
  return self
end

return syscall_counts
