-- Counts the calls and bytes of read(2), write(2) and their relatives.
local perf = require "perf"
local syscalls = require "perf.syscalls"
local target = require "perf.models.target"

local read_write = {
  events = {
    "syscalls:sys_enter_read", "syscalls:sys_exit_read", "syscalls:sys_enter_write", "syscalls:sys_exit_write",
  },
}

-- A vector's size is in the caller's memory, which is not recorded.
local RELATIVES = {
  { "pread64", is_read = true }, { "pwrite64" },
  { "readv", is_read = true, is_vector = true }, { "writev", is_vector = true },
  { "preadv", is_read = true, is_vector = true }, { "pwritev", is_vector = true },
  { "preadv2", is_read = true, is_vector = true }, { "pwritev2", is_vector = true },
}

---For a declaration's `record`.
read_write.record = { optional_events = {} }
for _, call in ipairs(RELATIVES) do
  table.insert(read_write.record.optional_events, "syscalls:sys_enter_" .. call[1])
  table.insert(read_write.record.optional_events, "syscalls:sys_exit_" .. call[1])
end

-- The values that are added to a row.
local REQUESTED, OFFERED, READ, WRITTEN, MOVED = 1, 2, 3, 4, 5
local COLUMNS = {
  { "reads", "count", of = REQUESTED }, { "bytes_requested", "sum", of = REQUESTED },
  { "bytes_read", "sum", of = READ }, { "writes", "count", of = OFFERED }, { "bytes_offered", "sum", of = OFFERED },
  { "bytes_written", "sum", of = WRITTEN }, { "bytes", "sum", of = MOVED, hidden = true },
}
local COLUMNS_OF_EVENT = {
  ["syscalls:sys_enter_read"] = { "reads", "bytes_requested" }, ["syscalls:sys_exit_read"] = { "bytes_read" },
  ["syscalls:sys_enter_write"] = { "writes", "bytes_offered" }, ["syscalls:sys_exit_write"] = { "bytes_written" },
}

---@class perf.ReadWrite
---@field totals perf.Aggregate the table `files`, or `threads`
---@field errors perf.Aggregate the table `errors`

---@param self perf.ReadWrite
---@param about { [1]: string, is_read: boolean?, is_vector: boolean? }
---@param on function
local function follow(self, about, on)
  local totals, call, is_read, is_write = self.totals, about[1], about.is_read, not about.is_read or nil
  local fds = {} -- by tid, during a call

  local function enter(pid, tid, comm, fd, size)
    fds[tid] = (fd & 0xffffffff ~ 0x80000000) - 0x80000000 -- an int, recorded as a word
    totals:add(pid, tid, comm, fds[tid], is_read and size, is_write and size)
  end
  if about.is_vector then
    on("syscalls:sys_enter_" .. call, { "pid", "tid", "comm", "f.fd" }, function(pid, tid, comm, fd)
      totals:mark_unknown(is_read and "bytes_requested" or "bytes_offered")
      enter(pid, tid, comm, fd, 0)
    end)
  else
    on("syscalls:sys_enter_" .. call, { "pid", "tid", "comm", "f.fd", "f.count" }, enter)
  end

  on("syscalls:sys_exit_" .. call, { "pid", "tid", "comm", "f.ret" }, function(pid, tid, comm, result)
    if result >= 0 then
      totals:add(pid, tid, comm, fds[tid] or nil, nil, nil, is_read and result, is_write and result, result)
    else
      self.errors:add(pid, tid, comm, call, syscalls.errno_name(result, perf.context().session.header.arch))
    end
    fds[tid] = false
  end)

  perf.on("lost", function() fds = {} end)
end

---@param settings { by_file: boolean?, target: string? } rows are of a program's descriptors, or else of threads
---@return perf.ReadWrite
function read_write.attach(settings)
  local by_thread = not settings.by_file
  local self = {
    totals = perf.aggregate {
      by_thread and "threads" or "files", by_thread and "pid", by_thread and "tid", "comm", not by_thread and "fd",
      title = "Reads and writes", columns = COLUMNS, sort = { "bytes", "bytes_requested", "bytes_offered" },
      report = false,
    },
    errors = perf.count {
      "errors", "pid", "tid", "comm", "syscall", "error", title = "Failed reads and writes", report = false,
    },
  }
  perf.on("begin", function(session)
    for event, columns in pairs(COLUMNS_OF_EVENT) do
      if not session:find(event) then self.totals:mark_unknown(table.unpack(columns)) end
    end
    if not (session:find "syscalls:sys_exit_read" or session:find "syscalls:sys_exit_write") then
      self.totals:mark_unknown "bytes"
    end
    for _, call in ipairs(RELATIVES) do
      if session:find("syscalls:sys_enter_" .. call[1]) then follow(self, call, target.on(settings.target)) end
    end
  end)
  follow(self, { "read", is_read = true }, target.on(settings.target))
  follow(self, { "write" }, target.on(settings.target))
  return self
end

---Adds the totals, with the bytes that were moved as the headlines.
---@param self perf.ReadWrite
---@param report perf.Report
function read_write.report(self, report)
  self.totals:add_to(report)
  for _, column in ipairs { "bytes_read", "bytes_written" } do
    report:headline { table = self.totals.key, column = column }
  end
end

return read_write
