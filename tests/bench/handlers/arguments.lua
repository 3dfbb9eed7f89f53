-- syscalls: reads an array field, into nested tables
local perf = require "perf"
local WRITE, bytes = 1, {}
perf.on("raw_syscalls:sys_enter", function(e, f)
  if f.id ~= WRITE then return end
  local by_fd = bytes[e.comm] or {}
  bytes[e.comm], by_fd[f.args[1]] = by_fd, (by_fd[f.args[1]] or 0) + f.args[3]
end)
perf.on("end", function()
  for comm, by_fd in pairs(bytes) do
    for fd, sum in pairs(by_fd) do print(("%s %d %d"):format(comm, fd, sum)) end
  end
end)
