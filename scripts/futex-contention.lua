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

local locks = require "perf.models.group_by"({ "pid", "tid", "comm" }, { "address", "op" },
  { waits = 0, total = 0, min = math.maxinteger, max = 0 })
local find = locks:finder(target.matcher(options.target))
local ops, addresses, starts = {}, {}, {} -- by tid, of its latest call

perf.on("syscalls:sys_enter_futex", { "tid", "time", "f.uaddr", "f.op" }, function(tid, time, address, op)
  ops[tid], addresses[tid], starts[tid] = WAITS[op & OPERATION_MASK] or false, address, time
end)

perf.on("syscalls:sys_exit_futex", { "pid", "tid", "comm", "time" }, function(pid, tid, comm, time)
  local lock = ops[tid] and find(pid, tid, comm, addresses[tid], ops[tid])
  ops[tid] = false
  if not lock then return end
  local wait = time - starts[tid]
  lock.waits, lock.total = lock.waits + 1, lock.total + wait
  if wait < lock.min then lock.min = wait end
  if wait > lock.max then lock.max = wait end
end)

perf.on("lost", function() ops = {} end)

perf.on("report", function(report)
  report:table {
    key = "locks", title = "Futex waits", sort = "total_ms",
    rows = locks:map(function(row)
      row.lock = ("%#x"):format(row.address)
      row.total_ms, row.min_ms, row.max_ms = row.total / 1e6, row.min / 1e6, row.max / 1e6
    end),
    columns = locks:columns {
      { "lock", merge = "key" }, { "op", merge = "key" }, { "waits", merge = "sum" }, { "total_ms", merge = "sum" },
      { "min_ms", merge = "min" }, { "avg_ms", merge = { ratio = { "total_ms", "waits" } } },
      { "max_ms", merge = "max" },
    },
  }
end)
