local perf = require "perf"
local pprof = require "perf.export.pprof"
local profile = require "perf.profile"

local options = perf.script {
  summary = "Export a profile for pprof",
  description = "Read it with: go tool pprof -top FILE. Samples have the tags comm, pid and tid.",
  options = { profile.event_option },
  formats = { "pprof" },
  default_format = "pprof",
  events = { "cpu-clock" },
  record = profile.record,
  applies = false,
}

local labels = {}
local function number_of_thread(comm, pid, tid)
  table.insert(labels, { { "comm", comm }, { "pid", pid }, { "tid", tid } })
  return tostring(#labels)
end

local stacks = profile.attach { event = options.event, group = number_of_thread, detail = "address" }

perf.on("end", function(session)
  local span, clock = session:counts(), session.header.clock
  pprof.write(perf.context().output, stacks, {
    labels = labels,
    started_ns = span.first_time and clock and clock.wall_ns + span.first_time - clock.clock_ns,
    duration_ns = span.first_time and span.last_time - span.first_time,
  })
end)
