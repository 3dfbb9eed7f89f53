-- The files that the target has open when the recording begins, as samples of the event `proc:descriptor`.
local core = require "perf.core"
local proc_event = require "perf.record.proc_event"
local system = require "perf.record.system"

local open_files = {}

local EVENT = proc_event.new("descriptor", { "int fd", "int flags", "__data_loc char[] path" })

---A name would go stale if the call that closes its descriptor were not recorded.
---@param plan perf.record.Plan
---@return boolean
function open_files.are_wanted(plan)
  return plan.open_files and not (plan.delay_ms or plan.tids or plan.only_some_cpus or plan.counting) or false
end

---@param plan perf.record.Plan
---@return perf.record.Event
function open_files.event(plan)
  return EVENT:describe(plan)
end

---@param plan perf.record.Plan
---@return string records
function open_files.records(plan)
  local records = {}
  for _, pid in ipairs(plan.starts_at_exec and { plan.threads[1] } or plan.pids or system.ids "/proc") do
    for _, fd in ipairs(system.ids(("/proc/%d/fd"):format(pid))) do
      -- The time comes first, so that a call that changes the descriptor meanwhile has the last word.
      local at = { pid = pid, tid = pid, time = proc_event.now(plan) }
      local path = core.system.readlink(("/proc/%d/fd/%d"):format(pid, fd))
      local octal = (system.read(("/proc/%d/fdinfo/%d"):format(pid, fd)) or ""):match "flags:%s*([0-7]+)"
      records[#records + 1] = path and octal and EVENT:sample(at, { fd = fd, flags = tonumber(octal, 8), path = path })
    end
  end
  return table.concat(records)
end

return open_files
