local perf = require "perf"
local pprof = require "perf.export.pprof"
local profile = require "perf.profile"

local options = perf.script {
  summary = "Export a profile for pprof",
  description = "Read it with: go tool pprof -top FILE. Samples have the tags comm, pid and tid.",
  options = profile.sample_options {},
  formats = { "pprof" },
  default_format = "pprof",
  events = { "cpu-clock" },
  record = profile.record,
  applies = false,
}

local writer = pprof.attach(options)

perf.on("end", function(session) writer:write(perf.context().output, session) end)
