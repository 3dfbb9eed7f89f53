-- The stacks of a recording with their times, as a flame graph that follows the range selected in a timeline.
local events = require "perf.profile.events"
local perf = require "perf"

-- Samples say where threads ran. Without those, the stacks of switches say where they stopped.
local function event_with_stacks(session)
  for _, type in ipairs(session.events) do
    if events.has_stacks(type) and not type.tracepoint and not type.name:find "^dummy" then return type end
  end
  local switch = session:find "sched:sched_switch"
  return switch and events.has_stacks(switch) and switch or nil
end

---Call it before the first event. The function that it returns adds nothing to a report if there were no stacks.
---@param model perf.sched.Model
---@param is_chosen fun(thread: perf.sched.Thread): boolean
---@return fun(report: perf.Report)
return function(model, is_chosen)
  local profile, title
  perf.on("begin", function(session)
    local type = event_with_stacks(session)
    if not type then return end
    local unit = type.tracepoint and "switches" or events.is_clock(type) and "ns" or type.name
    title = type.tracepoint and "Where threads left the CPU" or "Flame graph of " .. type.name
    perf.on(type, function(e)
      local thread = model:thread(e)
      if not (thread and model:selects(thread) and is_chosen(thread)) then return end
      profile = profile or require("perf.profile").new(unit, { timed = true })
      profile:add(e.comm, e.callpath, e.period or 1, e.time)
    end)
  end)
  return function(report)
    if profile then require("perf.flamegraph").report(report, profile, { title = title, own_svg = true }) end
  end
end
