local perf = require "perf"
local target = require "perf.models.target"

local options = perf.script {
  summary = "How often and how long each thread waits for each futex",
  description = "glibc's mutexes use WAIT, and its condition variables, semaphores and joins WAIT_BITSET.",
  options = { target.option },
  events = { "syscalls:sys_enter_futex", "syscalls:sys_exit_futex" },
}

local WAITS = { [0] = "WAIT", [6] = "LOCK_PI", [9] = "WAIT_BITSET", [11] = "WAIT_REQUEUE_PI", [13] = "LOCK_PI2" }
local OPERATION_MASK = 0x7f

local locks = perf.aggregate {
  "locks", "pid", "tid", "comm", "lock", "op", title = "Futex waits", sort = "total_ms",
  columns = {
    { "waits", "count" }, { "total_ms", "sum" }, { "min_ms", "min" },
    { "avg_ms", merge = { ratio = { "total_ms", "waits" } } }, { "max_ms", "max" },
  },
}
local on = target.on(options.target)
local ops, addresses, starts = {}, {}, {} -- by tid, of its latest call

perf.on("syscalls:sys_enter_futex", { "tid", "time", "f.uaddr", "f.op" }, function(tid, time, address, op)
  ops[tid], addresses[tid], starts[tid] = WAITS[op & OPERATION_MASK] or false, address, time
end)

on("syscalls:sys_exit_futex", { "pid", "tid", "comm", "time" }, function(pid, tid, comm, time)
  if ops[tid] then locks:add(pid, tid, comm, ("0x%x"):format(addresses[tid]), ops[tid], time - starts[tid]) end
  ops[tid] = false
end)

perf.on("lost", function() ops = {} end)

perf.on("report", function(report)
  report:headline { table = "locks", column = "waits", better = "lower" }
  report:headline { table = "locks", column = "total_ms", title = "Waited", better = "lower" }
end)
