local perf = require "perf"
local profile = require "perf.profile"
local gecko = require "perf.export.gecko"

local options = perf.script {
  summary = "Export samples for the Firefox Profiler",
  description = "Open the file at profiler.firefox.com, which reads it in the browser.",
  options = { profile.event_option },
  formats = { "gecko" },
  default_format = "gecko",
  events = { "cpu-clock" },
  record = profile.record,
  applies = false,
}

local writer = gecko.new()
local event ---@type perf.EventType?

profile.follow(options.event, { "comm", "pid", "tid", "time" }, function(type, session)
  if not type.has.time then perf.fail(("%s was recorded without times: record with -T"):format(type.name)) end
  event, writer = type, gecko.new()
  return profile.by_thread(function(comm, pid, tid) return writer:thread(session, comm, pid, tid) end)
end)

-- The Firefox Profiler counts each sample as one interval.
local function interval_ms()
  if not event then return 1 end
  local frequency, period = event.attr.sample_freq or 0, event.attr.sample_period or 0
  if frequency > 0 then return 1000 / frequency end
  return period > 0 and profile.unit(event) == "ns" and period / 1e6 or 1
end

perf.on("end", function(session)
  writer:write(perf.context().output, {
    product = event and event.name or "perf",
    interval_ms = interval_ms(),
    clock = session.header.clock,
  })
end)
