local perf = require "perf"
local syscall_counts = require "perf.models.syscall_counts"

local options = perf.script {
  summary = "Count each thread's system calls, with their time and errors",
  options = { require("perf.models.target").option },
  events = { syscall_counts.ENTER, syscall_counts.EXIT },
}

local counts = syscall_counts.attach { by = { pid = true, tid = true, comm = true }, target = options.target }

perf.on("report", function(report) counts:report_calls(report) end)
