local perf = require "perf"
local intervals = require "perf.models.intervals"
local syscall_counts = require "perf.models.syscall_counts"

local options = perf.script {
  summary = "The most frequent system calls of each interval, like top",
  options = { require("perf.models.target").option, intervals.option },
  events = { syscall_counts.ENTER },
  applies = false,
}

local top = intervals.attach(options.interval, "calls", function()
  return syscall_counts.attach { target = options.target, only = "calls" }.calls
end)

perf.on("report", function(report)
  report:table {
    key = "syscalls", title = "System calls", rows = top:rows(),
    columns = { intervals.column, { "syscall", merge = "key" }, { "calls", merge = "sum" } },
  }
  report:headline { table = "syscalls", column = "calls", title = "System calls", better = "lower" }
end)
