local perf = require "perf"
local syscall_counts = require "perf.models.syscall_counts"

local options = perf.script {
  summary = "Count failed system calls by program",
  options = { require("perf.models.target").option },
  events = { syscall_counts.EXIT },
}

local counts = syscall_counts.attach { by = { "comm" }, target = options.target, only = "errors" }

perf.on("report", function(report)
  local programs = require "perf.models.group_by"({ "comm" }, {}, { errors = 0 })
  for _, failure in ipairs(counts.errors.rows) do
    local program = programs:row(failure)
    program.errors = program.errors + failure.count
  end
  report:table {
    key = "programs", title = "Failures by program", rows = programs.rows, sort = "errors",
    columns = programs:columns { { "errors", merge = "sum" } },
  }
  counts:report_errors(report)
end)
