local perf = require "perf"
local syscall_counts = require "perf.models.syscall_counts"

local options = perf.script {
  summary = "Count each thread's failed system calls by error",
  options = { require("perf.models.target").option },
  events = { syscall_counts.EXIT },
}

local counts = syscall_counts.attach {
  by = { pid = true, tid = true, comm = true }, target = options.target, only = "errors",
}

perf.on("report", function(report)
  counts.errors:add_to(report)
  report:headline { table = "errors", column = "count", title = "Failed calls", better = "lower" }
end)
