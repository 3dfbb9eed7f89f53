-- Counts the calls and bytes of read(2) and write(2).
local perf = require "perf"
local syscalls = require "perf.syscalls"
local group_by = require "perf.models.group_by"
local target = require "perf.models.target"

local read_write = {
  events = {
    "syscalls:sys_enter_read", "syscalls:sys_exit_read", "syscalls:sys_enter_write", "syscalls:sys_exit_write",
  },
}

-- The columns of each call: how often, the bytes asked for, and the bytes moved.
local CALLS = {
  { name = "read", count = "reads", requested = "bytes_requested", moved = "bytes_read" },
  { name = "write", count = "writes", requested = "bytes_offered", moved = "bytes_written" },
}

---@class perf.ReadWrite: perf.IntervalModel
---@field package totals perf.Groups
---@field package errors perf.Groups
---@field package unrecorded string[] columns
---@field package by_fd boolean?
---@field package arch string?
local ReadWrite = {}
ReadWrite.__index = ReadWrite

function ReadWrite:reset()
  self.totals:reset()
  self.errors:reset()
end

function ReadWrite:rows()
  return self.totals:map(function(row)
    for _, column in ipairs(self.unrecorded) do row[column] = nil end
    if row.bytes_read or row.bytes_written then row.bytes = (row.bytes_read or 0) + (row.bytes_written or 0) end
  end)
end

---The columns of `rows`.
---@return table[]
function ReadWrite:columns()
  local columns = { self.by_fd and { "fd", merge = "key" } or nil }
  for _, call in ipairs(CALLS) do
    for _, name in ipairs { call.count, call.requested, call.moved } do
      columns[#columns + 1] = { name, merge = "sum" }
    end
  end
  columns[#columns + 1] = { "bytes", merge = "sum", hidden = true }
  return self.totals:columns(columns)
end

---Adds the table `errors`.
---@param report perf.Report
function ReadWrite:report_errors(report)
  report:table {
    key = "errors", title = "Failed reads and writes", sort = "count",
    rows = self.errors:map(function(row) row.error = syscalls.errno_name(row.result, self.arch) end),
    columns = self.errors:columns {
      { "syscall", merge = "key" }, { "error", merge = "key" }, { "count", merge = "sum" },
    },
  }
end

---@package
function ReadWrite:follow(call, is_wanted)
  local enter, exit = "syscalls:sys_enter_" .. call.name, "syscalls:sys_exit_" .. call.name
  local count, requested, moved = call.count, call.requested, call.moved
  local find = self.totals:finder(is_wanted)
  local fds = {} -- by tid, during a call

  perf.on("begin", function(session)
    self.arch = session.header.arch
    for column, event in pairs { [count] = enter, [requested] = enter, [moved] = exit } do
      if not session:find(event) then table.insert(self.unrecorded, column) end
    end
  end)

  perf.on(enter, { "pid", "tid", "comm", "f.fd", "f.count" }, function(pid, tid, comm, fd, size)
    fd = (fd & 0xffffffff ~ 0x80000000) - 0x80000000 -- an int, recorded as a word
    local row = find(pid, tid, comm, fd)
    if not row then return end
    row[count], row[requested], fds[tid] = row[count] + 1, row[requested] + size, fd
  end)

  perf.on(exit, { "pid", "tid", "comm", "f.ret" }, function(pid, tid, comm, result)
    if result >= 0 then
      local row = find(pid, tid, comm, fds[tid] or nil)
      if not row then return end
      row[moved] = row[moved] + result
    else
      local e = assert(perf.event())
      if not is_wanted(e) then return end
      local failure = self.errors:row(e, call.name, result)
      failure.count = failure.count + 1
    end
    fds[tid] = false
  end)

  perf.on("lost", function() fds = {} end)
end

---@param settings { by: string[], by_fd: boolean?, target: string? } `by` names the event's keys that tell rows apart
---@return perf.ReadWrite
function read_write.attach(settings)
  local zero = { reads = 0, bytes_requested = 0, bytes_read = 0, writes = 0, bytes_offered = 0, bytes_written = 0 }
  local self = setmetatable({
    totals = group_by(settings.by, { settings.by_fd and "fd" or nil }, zero),
    errors = group_by(settings.by, { "syscall", "result" }, { count = 0 }),
    unrecorded = {}, by_fd = settings.by_fd,
  }, ReadWrite)
  for _, call in ipairs(CALLS) do self:follow(call, target.matcher(settings.target)) end
  return self
end

return read_write
