local perf = require "perf"
local open_files = require "perf.models.open_files"
local syscalls = require "perf.syscalls"

local OPERATIONS = {
  read = "read", pread64 = "read", readv = "read", preadv = "read", preadv2 = "read", write = "write",
  pwrite64 = "write", writev = "write", pwritev = "write", pwritev2 = "write", fsync = "sync", fdatasync = "sync",
  copy_file_range = "copy", sendfile64 = "copy", splice = "copy",
}

local events = open_files.events()
for call in pairs(OPERATIONS) do
  table.insert(events, "syscalls:sys_enter_" .. call)
  table.insert(events, "syscalls:sys_exit_" .. call)
end
table.sort(events)

local options = perf.script {
  summary = "Opens, and slow reads and writes, by file name",
  description = "A pipe or a socket that is made during the recording is shown as its descriptor.",
  options = { { "--top", argument = "N", type = "integer", minimum = 1, default = 20, help = "show this many rows" } },
  events = { "syscalls:sys_enter_openat", "syscalls:sys_exit_openat" },
  record = { optional_events = events, open_files = true },
  applies = function(session)
    return session:find "syscalls:sys_exit_openat" and session:find "syscalls:sys_enter_close"
  end,
}

local opens = perf.count { "opens", "file", "comm", "result", limit = options.top }
local transfers = perf.aggregate {
  "transfers", "file", "operation", title = "Reads and writes", sort = "total_ms", limit = options.top,
  columns = { { "calls", "count" }, { "bytes", "sum", of = 2 }, { "total_ms", "sum" }, { "max_ms", "max" } },
}
local slowest = require "perf.models.slowest"(options.top)

local name_of = open_files.attach(function(entry, name, result)
  opens:add(name, entry.comm, result < 0 and syscalls.errno_name(result, perf.context().session.header.arch) or "ok")
end)

local function name(entry, fd)
  return name_of(entry.pid, fd) or ("[descriptor %d of %s]"):format(fd, entry.comm)
end

for call, operation in pairs(OPERATIONS) do
  local from, to = "fd_in", "fd_out"
  if call == "sendfile64" then from, to = "in_fd", "out_fd" end
  perf.on_call("syscalls:sys_enter_" .. call, function(entry, exit, ns)
    local f, bytes = entry.fields, math.max(exit.fields.ret, 0)
    local file = operation == "copy" and name(entry, f[from]) .. " → " .. name(entry, f[to]) or name(entry, f.fd)
    transfers:add(file, operation, ns, bytes)
    local row = slowest:offer(ns)
    if row then
      row.duration_ms, row.file, row.operation, row.bytes = ns / 1e6, file, operation, bytes
      row.time_s, row.comm, row.tid = entry.time / 1e9, entry.comm, entry.tid
    end
  end)
end

perf.on("report", function(report)
  report:headline { table = "opens", column = "count", key = "opens", better = "lower" }
  report:headline { table = "transfers", column = "total_ms", title = "Reading and writing", better = "lower" }
  report:table {
    key = "slowest", title = "Slowest reads and writes", rows = slowest.rows, sort = "duration_ms", keep = options.top,
    columns = { { "duration_ms" }, { "operation" }, { "bytes" }, { "time_s" }, { "comm" }, { "tid" }, { "file" } },
  }
end)
