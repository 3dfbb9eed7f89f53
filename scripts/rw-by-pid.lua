local perf = require "perf"
local read_write = require "perf.models.read_write"

local options = perf.script {
  summary = "Reads and writes of each thread, and their errors",
  options = { require("perf.models.target").option },
  events = read_write.events,
}

local calls = read_write.attach { by = { "pid", "tid", "comm" }, target = options.target }

perf.on("report", function(report)
  report:table {
    key = "threads", title = "Reads and writes", rows = calls:rows(), columns = calls:columns(), sort = "bytes",
  }
  calls:report_errors(report)
end)
