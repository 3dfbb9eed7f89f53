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

-- Without these, a deadlock would show no wait at all.
local function report_unfinished(report)
  local session, is_target, rows = assert(perf.context().session), target.matcher { options.target }, {}
  for tid, op in pairs(ops) do
    local thread = op and session:thread(tid)
    if thread and is_target(thread.pid, tid, thread.comm) then
      local lock, since = ("0x%x"):format(addresses[tid]), starts[tid] / 1e9
      rows[#rows + 1] = { pid = thread.pid, tid = tid, comm = thread.comm, lock = lock, op = op, since_s = since }
    end
  end
  if not rows[1] then return end
  report:table {
    key = "unfinished", title = "Waits that had not ended", rows = rows, sort = { "since_s", "tid" }, ascending = true,
    columns = { "pid", "tid", "comm", "lock", "op", "since_s" },
  }
end

perf.on("report", function(report)
  report_unfinished(report)
  report:headline { table = "locks", column = "waits", better = "lower" }
  report:headline { table = "locks", column = "total_ms", title = "Waited", better = "lower" }
end)
