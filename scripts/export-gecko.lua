local perf = require "perf"
local profile = require "perf.profile"
local gecko = require "perf.export.gecko"

local options = perf.script {
  summary = "Export samples for the Firefox Profiler",
  description = "Open the file at profiler.firefox.com, which reads it in the browser.",
  options = profile.sample_options {},
  formats = { "gecko" },
  default_format = "gecko",
  events = { "cpu-clock" },
  record = profile.record,
  applies = false,
}

local writer = gecko.new()
local event ---@type perf.EventType?
local choice = { event = options.event, native = options.native, interval = gecko.interval }

profile.follow(choice, { "comm", "pid", "tid", "time" }, function(type, session)
  if not type.has.time then perf.fail(("%s was recorded without times: record with -T"):format(type.name)) end
  event, writer = type, gecko.new(profile.filter(options))
  return profile.by_thread(function(comm, pid, tid) return writer:thread(session, comm, pid, tid) end)
end)

perf.on("end", function(session) writer:write(perf.context().output, session, event) end)
