local perf = require "perf"

perf.script {
  summary = "What a recording holds: its events and their fields, and which scripts apply",
  applies = false,
}

local counts = {} -- by event type

perf.on("begin", function(session)
  for _, event in ipairs(session.events) do
    counts[event] = 0
    perf.on(event, function() counts[event] = counts[event] + 1 end)
  end
end)

local function facts_of(session)
  local header, totals = session.header, session:counts()
  local facts = {}
  for _, fact in ipairs {
    { "file", session.path }, { "command", header.command_line and table.concat(header.command_line, " ") },
    { "recorder", header.version }, { "host", header.hostname }, { "kernel", header.os_release },
    { "architecture", header.arch }, { "processor", header.cpu_description }, { "CPUs", header.cpus_online },
    { "duration", totals.first_time and ("%.3f s"):format((totals.last_time - totals.first_time) / 1e9) },
    { "samples", totals.samples }, { "lost", totals.lost },
  } do
    facts[#facts + 1] = fact[2] and { fact = fact[1], value = tostring(fact[2]) }
  end
  return facts
end

local function describe(event)
  local parts, fields = {}, {}
  for part in pairs(event.has) do parts[#parts + 1] = part end
  table.sort(parts)
  for i, field in ipairs(event.fields) do
    fields[i] = field.name .. (field.shape == "integer" and "" or ":" .. field.shape)
  end
  return {
    event = event.name, samples = counts[event], has = table.concat(parts, " "), fields = table.concat(fields, " "),
  }
end

perf.on("report", function(report)
  local session, events = perf.context().session --[[@as perf.Session]], {}
  for i, event in ipairs(session.events) do events[i] = describe(event) end
  report:table { key = "recording", rows = facts_of(session), columns = { { "fact" }, { "value" } } }
  report:table {
    key = "events", rows = events, sort = "samples",
    columns = { { "event", merge = "key" }, { "samples", merge = "sum" }, { "has" }, { "fields" } },
  }
  report:table {
    key = "scripts", title = "Scripts that apply", rows = require("perf.shipped").list(session),
    columns = { { "script", merge = "key" }, { "summary" } },
  }
end)
