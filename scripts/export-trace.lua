local perf = require "perf"
local json = require "perf.json"
local sched = require "perf.sched"

local options = perf.script {
  summary = "Export thread states, CPUs and events as a trace for Perfetto",
  description = "Writes the JSON Trace Event Format, which https://ui.perfetto.dev opens. Samples become "
    .. "instant events on their threads, with a tracepoint's fields or a sample's stack.",
  options = {
    { "--no-samples", help = "leave out the instant events" },
  },
  formats = { "trace" },
  default_format = "trace",
  events = { "sched:sched_switch" },
  record = { switch_events = true, wakeups = true },
  applies = false,
}

local format = perf.context().format
if format ~= "trace" and format ~= "json" then perf.fail("a trace cannot be written as " .. format) end

local RUNS_PER_WRITE = 50000
local SHOWN_AS_SPANS = {
  ["sched:sched_switch"] = true, ["sched:sched_waking"] = true, ["sched:sched_wakeup"] = true,
  ["sched:sched_wakeup_new"] = true, ["power:cpu_idle"] = true, ["power:cpu_frequency"] = true,
}

local timeline = require("perf.timeline").new { title = "perf", exact = true }
local lanes = require "perf.sched.lanes"(timeline)
local trace ---@type perf.Timeline.Trace
local model ---@type perf.sched.Model
local unwritten, draw_run = 0, assert(lanes.hooks.running)

local function is_selected(thread) return model:selects(thread) end

local function drain_if_due()
  unwritten = unwritten + 1
  if unwritten < RUNS_PER_WRITE then return end
  lanes:update(is_selected)
  trace:drain()
  unwritten = 0
end

function lanes.hooks.running(...)
  draw_run(...)
  drain_if_due()
end

model = sched.attach(lanes.hooks)
lanes:follow(model)

local stack_args = setmetatable({}, {
  __mode = "k",
  __index = function(known, stack)
    known[stack] = json.encode { ["function"] = stack[1] and stack[1].name, stack = stack:folded() }
    return known[stack]
  end,
})

local function export(type)
  local name, has_fields = type.name, type.fields[1]
  perf.on(type, function(e)
    local thread, time = model:thread(e), e.time
    if not time or model.selection and not (thread and is_selected(thread)) then return end
    local lane = thread and lanes.of[thread] or lanes.cpus[e.cpu or 0]
    trace:instant(lane, time, name, has_fields and e or stack_args[e.callpath])
    drain_if_due()
  end)
end

-- A span reaches the timeline only when it ends, and each begins with a sample or a change of state.
local function earliest_unfinished()
  local time = model.session:counts().first_time or math.maxinteger
  for _, thread in ipairs(model.threads) do
    if thread.state then time = math.min(time, thread.since) end
  end
  return time
end

perf.on("begin", function(session)
  trace = require("perf.timeline.trace").open(timeline, perf.context().output, earliest_unfinished)
  for _, type in ipairs(options.no_samples and {} or session.events) do
    if not (model.has_switches and SHOWN_AS_SPANS[type.name]) then export(type) end
  end
  -- Registered now, so that it follows the handlers that close the last spans.
  perf.on("end", function()
    lanes:update(is_selected)
    trace:close()
  end)
end)
