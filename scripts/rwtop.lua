local perf = require "perf"
local intervals = require "perf.models.intervals"
local read_write = require "perf.models.read_write"

local options = perf.script {
  summary = "The threads that read and write most in each interval, like top",
  options = { require("perf.models.target").option, intervals.option },
  events = read_write.events,
  record = read_write.record,
  applies = false,
}

local top = intervals.attach(options.interval, "bytes", function()
  return read_write.attach { target = options.target }.totals
end)

perf.on("report", function(report)
  local columns = { intervals.column, table.unpack(top.aggregate.columns) }
  report:table { key = "threads", title = "Reads and writes", rows = top:rows(), columns = columns }
  report:headline { table = "threads", column = "bytes_read" }
  report:headline { table = "threads", column = "bytes_written" }
end)
