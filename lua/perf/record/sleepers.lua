-- The threads of -p that are asleep when the recording begins and when it ends, as samples of `proc:asleep`. The
-- kernel says nothing of a thread while it sleeps, so without these a process that hangs would not wait at all.
local core = require "perf.core"
local proc_event = require "perf.record.proc_event"
local system = require "perf.record.system"

local sleepers = {}

local EVENT = proc_event.new("asleep", { "int blocked" })
local IS_BLOCKED = { S = 0, T = 0, t = 0, I = 0, D = 1 } -- by the letter of the thread's state

---With -D or -C, a thread could wake unseen.
---@param plan perf.record.Plan
---@return boolean
function sleepers.are_wanted(plan)
  return plan.pids and plan.wakeups and plan.switch_events and not (plan.delay_ms or plan.only_some_cpus) or false
end

---@param plan perf.record.Plan
---@return perf.record.Event
function sleepers.event(plan)
  return EVENT:describe(plan)
end

---@param plan perf.record.Plan
---@param ended_at? number when the recording ended, by `core.timers.now`
---@return string records
function sleepers.records(plan, ended_at)
  local records, is_named = {}, {}
  local time = proc_event.now(plan) - (ended_at and math.floor((core.timers.now() - ended_at) * 1e9) or 0)
  for _, tid in ipairs(plan.threads) do is_named[tid] = true end
  for _, pid in ipairs(plan.pids) do
    for _, tid in ipairs(system.ids(("/proc/%d/task"):format(pid))) do
      local thread = is_named[tid] and system.process(("%d/task/%d"):format(pid, tid))
      local blocked = thread and IS_BLOCKED[thread.state]
      records[#records + 1] = blocked and EVENT:sample({ pid = pid, tid = tid, time = time }, { blocked = blocked })
        or nil
    end
  end
  return table.concat(records)
end

return sleepers
