-- What to do when the kernel refuses an event: give way where there is a way, and explain where there is none.
local abi = require "perf.format.abi"
local core = require "perf.core"
local events = require "perf.record.events"
local failure = require "perf.runtime.failure"
local system = require "perf.record.system"

local refusals = {}

local TYPE, SOFTWARE = abi.TYPE, abi.SOFTWARE

-- What older kernels and some PMUs reject, newest first.
local FEATURES = { "lost", "build_id", "ksymbol", "context_switch", "exclude_guest" }

local function set(words)
  local members = {}
  for word in words:gmatch "%S+" do members[word] = true end
  return members
end

local DENIED, REJECTED, ABSENT = set "EACCES EPERM", set "EINVAL E2BIG EOPNOTSUPP", set "ENOENT ENODEV ENXIO EOPNOTSUPP"

---@class perf.record.Refusal
---@field errno? string such as "EINVAL"
---@field message string
---@field event perf.record.Event
---@field is_of_filter? boolean
---@field fields? table its attr
---@field thread? integer an index into the plan's threads

-- Each fallback changes the plan and returns true, or does not apply. None applies for ever.

local function drop_exited_thread(refusal, plan, recorder)
  if refusal.errno ~= "ESRCH" or plan.all then return false end
  recorder:drop_thread(refusal.thread)
  return true
end

local function raise_descriptor_limit(refusal, plan)
  return refusal.errno == "EMFILE" and core.record.raise_descriptor_limit(plan.descriptors)
end

local function lower_precision(refusal)
  local event = refusal.event
  if not REJECTED[refusal.errno] or (event.precise or 0) == 0 then return false end
  event.precise = event.precise - 1
  return true
end

local function lower_frequency(refusal, plan)
  local frequency, limit = refusal.fields.freq, system.setting "perf_event_max_sample_rate"
  if refusal.errno ~= "EINVAL" or not frequency or not limit or frequency <= limit then return false end
  plan:warn(("sampling at %d Hz, the most that kernel.perf_event_max_sample_rate allows"):format(limit))
  refusal.event.frequency = limit
  return true
end

local function use_cpu_clock(refusal, plan)
  local event = refusal.event
  local is_cycles = event.type == TYPE.HARDWARE and event.config & 0xffffffff == abi.HARDWARE.CYCLES
  if not ABSENT[refusal.errno] or not is_cycles then return false end
  if plan.counting or event.optional or event.branches then return false end
  plan:warn "there are no hardware counters to sample here, so cpu-clock stands in for cycles"
  event.type, event.config, event.precise, event.pmu = TYPE.SOFTWARE, SOFTWARE.CPU_CLOCK, 0, nil
  event.modifiers = event.modifiers:gsub("[pP]", "")
  event.name = events.with_modifiers("cpu-clock", event.modifiers)
  for _, other in ipairs(plan.events) do
    if other ~= event and other.name == event.name then event.left_out = true end
  end
  return true
end

local function drop_feature(refusal, plan)
  if not REJECTED[refusal.errno] then return false end
  for _, feature in ipairs(FEATURES) do
    if not plan.lacks[feature] and (refusal.fields[feature] or feature == "lost") then
      if feature == "context_switch" then plan:warn "this kernel cannot record context switches" end
      plan.lacks[feature] = refusal.event
      return true
    end
  end
  return false
end

-- Not for tracepoints: most would open, and never fire.
local function leave_kernel_out(refusal, plan)
  local event = refusal.event
  if not DENIED[refusal.errno] or event.format or event.modifiers:find "[ukh]" then return false end
  if event.type ~= TYPE.SOFTWARE or event.config ~= SOFTWARE.DUMMY then
    plan:warn "recording user space only; for the kernel too, use sudo or sysctl kernel.perf_event_paranoid=1"
  end
  event.name = events.with_modifiers(event.name, "u")
  event.modifiers = event.modifiers .. "u"
  return true
end

local function narrow_to_target(refusal, plan)
  local event = refusal.event
  if not DENIED[refusal.errno] or not event.subject_offset then return false end
  plan:warn(("%s is recorded only where it fires in the target; use sudo to get all of it"):format(event.name))
  event.subject_offset = nil
  return true
end

-- Before Linux 6.12, an event whose samples have counts cannot be inherited.
local function stop_inheriting(refusal, plan)
  local fields = refusal.fields
  if refusal.errno ~= "EINVAL" or not fields.inherit or fields.sample_type & abi.SAMPLE.READ == 0 then return false end
  plan:warn "with the modifier S, this kernel cannot follow the threads and children that start later"
  plan.no_inherit = true
  return true
end

-- Some of a user's processes, such as ssh-agent, forbid it. If all do, the cause lies elsewhere.
local function drop_forbidden_thread(refusal, plan, recorder)
  if not DENIED[refusal.errno] or not plan.user or plan.forbidden_threads + 1 >= #plan.threads then return false end
  plan:warn "some of the user's processes do not allow recording, and are left out"
  plan.forbidden_threads = plan.forbidden_threads + 1
  recorder:drop_thread(refusal.thread)
  return true
end

local function permission_advice(plan, event)
  local needed = event.format and -1 or plan.all and 0 or (event.modifiers:find "k" or plan.phys_data) and 1 or 2
  local level = system.setting "perf_event_paranoid"
  if level and level > needed then
    return ("kernel.perf_event_paranoid is %d. Use sudo, or allow it: sudo sysctl kernel.perf_event_paranoid=%d")
      :format(level, needed)
  end
  return (plan.pids and "another user's process takes sudo, and " or "")
    .. "a container needs the capability PERFMON and a seccomp profile that allows perf_event_open"
end

-- The kernel reads these clocks only for events that never fire in an NMI.
local SOFTWARE_ONLY_CLOCKS = set "realtime boottime tai"

local function reason_for(refusal, plan)
  local errno, event, fields = refusal.errno, refusal.event, refusal.fields or {}
  if refusal.is_of_filter then
    return ("the kernel does not accept the filter '%s'. Its fields are in tracefs, in events/%s/format"):format(
      event.filter, event.name:gsub(":", "/"))
  elseif DENIED[errno] then
    return "permission denied: " .. permission_advice(plan, event)
  elseif errno == "EMFILE" then
    return ("it takes %d descriptors, which is over the hard limit. As root: ulimit -n %d"):format(
      plan.descriptors, plan.descriptors)
  elseif errno == "ENOSYS" then
    return "this kernel, or a sandbox, has no perf_event_open"
  elseif errno == "ENOENT" and event.cgroup and event.type ~= TYPE.HARDWARE then
    return ("the cgroup %s lacks the controller perf_event"):format(event.cgroup)
  elseif errno == "EOVERFLOW" then
    return "so many frames are more than kernel.perf_event_max_stack allows"
  elseif errno == "EINVAL" and SOFTWARE_ONLY_CLOCKS[plan.clock] and event.type ~= TYPE.SOFTWARE then
    return ("the kernel allows the clock %s only for software events such as cpu-clock: use -k monotonic")
      :format(plan.clock)
  elseif (REJECTED[errno] or ABSENT[errno]) and fields.branch_sample_type then
    return "this machine cannot record branch stacks (-b, -j) with it"
  elseif errno == "EINVAL" and event.members and event ~= event.members[1] then
    return "it does not fit in one group with " .. event.members[1].name
  end
  return ABSENT[errno] and "this machine does not support it" or refusal.message
end

---@param refusal perf.record.Refusal
---@param plan perf.record.Plan
---@return string
function refusals.explain(refusal, plan)
  return ("cannot record %s: %s"):format(refusal.event.name, reason_for(refusal, plan))
end

---Leaves the event out if it is optional, and otherwise ends the run.
---@param refusal perf.record.Refusal
---@param plan perf.record.Plan
function refusals.give_up(refusal, plan)
  local event = refusal.event
  if not event.optional or refusal.errno == "EMFILE" then failure.raise(refusals.explain(refusal, plan)) end
  plan:warn(("leaving out %s: %s"):format(event.name, reason_for(refusal, plan)))
  event.left_out = true
  for feature, refused in pairs(plan.lacks) do -- giving these up did not help it, so the others may have them
    if refused == event then plan.lacks[feature] = nil end
  end
end

local FALLBACKS = {
  drop_exited_thread, raise_descriptor_limit, lower_precision, lower_frequency, use_cpu_clock, stop_inheriting,
  drop_feature, narrow_to_target, leave_kernel_out, drop_forbidden_thread,
}

---Changes the plan so that opening can go on, or ends the run.
---@param refusal perf.record.Refusal
---@param plan perf.record.Plan
---@param recorder perf.core.Recorder
function refusals.give_way(refusal, plan, recorder)
  for _, fallback in ipairs(refusal.is_of_filter and {} or FALLBACKS) do
    if fallback(refusal, plan, recorder) then return end
  end
  refusals.give_up(refusal, plan)
end

return refusals
