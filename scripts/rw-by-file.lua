local perf = require "perf"
local read_write = require "perf.models.read_write"

local options = perf.script {
  summary = "Reads and writes of each program, by file descriptor",
  options = { require("perf.models.target").option },
  events = read_write.events,
  record = read_write.record,
}

local calls = read_write.attach { by_file = true, target = options.target }

perf.on("report", function(report) read_write.report(calls, report) end)
