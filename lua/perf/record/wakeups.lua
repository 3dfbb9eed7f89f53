-- The scheduler's tracepoints that are about one thread and may fire in any other, or in an interrupt. In a recording
-- of chosen processes they are opened on whole CPUs: see engine/record/family.h.
local attr = require "perf.record.attr"
local core = require "perf.core"

local wakeups = {}

---What `record.wakeups` adds.
wakeups.EVENTS = { "sched:sched_waking", "sched:sched_wakeup_new" }

local FIRE_ELSEWHERE = {
  ["sched:sched_waking"] = true, ["sched:sched_wakeup"] = true, ["sched:sched_wakeup_new"] = true,
  ["sched:sched_migrate_task"] = true,
}
local INITIAL_PID_NAMESPACE = 0xeffffffc -- its inode

-- In a pid namespace, payloads have other ids than records. sched_switch shows both before a thread can be woken.
local function can_tell_threads(plan)
  for _, event in ipairs(plan.events) do
    if event.name == "sched:sched_switch" and not event.filter then return true end
  end
  return core.system.stat("/proc/self/ns/pid").inode == INITIAL_PID_NAMESPACE
end

-- Other tasks' stacks are not ours to record, and one sample in a period would be mostly theirs.
local function can_widen(event, plan)
  return not attr.call_graph(event, plan) and not event.members and select(2, attr.rate(event, plan)) == 1
    and not event.modifiers:find "S"
end

---Gives a `subject_offset` to each event of the plan that is to be recorded wherever it fires.
---@param plan perf.record.Plan
function wakeups.widen(plan)
  for _, event in ipairs(plan.events) do
    if FIRE_ELSEWHERE[event.name] then
      if plan.wakeups then event.call_graph = event.call_graph or "no" end
      if not plan.all and not plan.counting and can_widen(event, plan) and can_tell_threads(plan) then
        event.subject_offset = tonumber(event.format:match " pid;%s*offset:(%d+);") --[[@as integer?]]
      end
    end
  end
end

return wakeups
