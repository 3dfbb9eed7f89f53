local perf = require "perf"
local syscall_counts = require "perf.models.syscall_counts"

local options = perf.script {
  summary = "Count failed system calls by program",
  options = { require("perf.models.target").option },
  events = { syscall_counts.EXIT },
}

local counts = syscall_counts.attach { by = { comm = true }, target = options.target, only = "errors" }

perf.on("report", function(report)
  local programs = perf.aggregate {
    "programs", "comm", title = "Failures by program", columns = { { "errors", "sum" } }, report = false,
  }
  for _, failure in ipairs(counts.errors:rows()) do programs:add(failure.comm, failure.count) end
  programs:add_to(report)
  counts.errors:add_to(report)
  report:headline { table = "errors", column = "count", title = "Failed calls", better = "lower" }
end)
