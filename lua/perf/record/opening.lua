-- Opens a plan's events, giving way to the kernel where there is a way and explaining where there is none.
local abi = require "perf.format.abi"
local attr = require "perf.record.attr"
local core = require "perf.core"
local events = require "perf.record.events"
local failure = require "perf.runtime.failure"
local system = require "perf.record.system"

local opening = {}

local MIN_RING, MAX_RING, ALL_RINGS = 512 << 10, 4 << 20, 64 << 20
local SPARE_DESCRIPTORS, MAX_DESCRIPTORS = 64, 1 << 24

-- With fewer descriptors than this, threads cost more than they save.
local PARALLEL_FROM = 256

-- What older kernels and some PMUs reject, newest first.
local FEATURES = { "lost", "build_id", "ksymbol", "context_switch", "exclude_guest" }

local function set(words)
  local members = {}
  for word in words:gmatch "%S+" do members[word] = true end
  return members
end

local DENIED, REJECTED, ABSENT = set "EACCES EPERM", set "EINVAL E2BIG EOPNOTSUPP", set "ENOENT ENODEV ENXIO EOPNOTSUPP"

---The descriptors, rings and thread of a recording: see engine/bind/recorder.c for its methods.
---@class perf.record.Recorder
---@field [string] function

---@class perf.record.Refusal
---@field errno string such as "EINVAL"
---@field message string
---@field event perf.record.Event
---@field fields table its attr
---@field thread integer an index into the plan's threads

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
  if not ABSENT[refusal.errno] or event.type ~= abi.TYPE.HARDWARE or event.config ~= 0 then return false end
  if plan.counting or event.optional then return false end
  plan:warn "there are no hardware counters to sample here, so cpu-clock stands in for cycles"
  event.type, event.config, event.precise = abi.TYPE.SOFTWARE, events.CPU_CLOCK, 0
  event.modifiers = event.modifiers:gsub("[pP]", "")
  event.name = event.modifiers == "" and "cpu-clock" or "cpu-clock:" .. event.modifiers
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
  if event.type ~= abi.TYPE.SOFTWARE or event.config ~= events.DUMMY then
    plan:warn "recording user space only: the kernel takes root, or sudo sysctl kernel.perf_event_paranoid=1"
  end
  event.name = event.name .. ((event.name:find "/$" or event.modifiers ~= "") and "u" or ":u")
  event.modifiers = event.modifiers .. "u"
  return true
end

local function skip_optional(refusal, plan)
  if not refusal.event.optional or refusal.errno == "EMFILE" then return false end
  plan:warn(("leaving out %s: %s"):format(refusal.event.name, refusal.message))
  refusal.event.left_out = true
  for feature, event in pairs(plan.lacks) do -- giving these up did not help it, so the others may have them
    if event == refusal.event then plan.lacks[feature] = nil end
  end
  return true
end

local FALLBACKS = {
  drop_exited_thread, raise_descriptor_limit, lower_precision, lower_frequency, use_cpu_clock, drop_feature,
  leave_kernel_out, skip_optional,
}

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

local function explain(refusal, plan)
  local reason = refusal.message
  if DENIED[refusal.errno] then
    reason = "permission denied: " .. permission_advice(plan, refusal.event)
  elseif refusal.errno == "EMFILE" then
    reason = ("it takes %d descriptors, which is over the hard limit. As root: ulimit -n %d"):format(
      plan.descriptors, plan.descriptors)
  elseif refusal.errno == "ENOSYS" then
    reason = "this kernel, or a sandbox, has no perf_event_open"
  elseif ABSENT[refusal.errno] then
    reason = "this machine does not support it"
  end
  return ("cannot record %s: %s"):format(refusal.event.name, reason)
end

-- The kernel takes such an event on any CPU, and gives each of them the count of the whole socket.
local function check_cpumask(event, plan)
  local allowed = set(table.concat(system.ranges(event.cpumask) or {}, " "))
  for _, cpu in ipairs(plan.cpus) do
    if not allowed[tostring(cpu)] then
      local message = "several CPUs share its counter, so it takes -a -C " .. event.cpumask
      local refusal = { message = message, event = event }
      if not skip_optional(refusal, plan) then failure.raise(explain(refusal, plan)) end
      return
    end
  end
end

local function default_ring_size(cpus)
  local size = MAX_RING
  while size > MIN_RING and size * cpus > ALL_RINGS do size = size // 2 end
  return size
end

-- Rings are locked memory, of which a user without privileges has little.
local function map_rings(plan, recorder)
  local size = plan.ring_size or default_ring_size(#plan.cpus)
  while true do
    local errno, message = recorder:map(attr.ring(plan, size), size)
    if not errno then return end
    if (errno == "EPERM" or errno == "ENOMEM") and not plan.ring_size and size > core.record.page_size then
      size = size // 2
    elseif errno == "EPERM" and plan.ring_size then
      failure.raise("cannot lock buffers of that size: lower -m, or raise kernel.perf_event_mlock_kb with sysctl")
    elseif not raise_descriptor_limit({ errno = errno }, plan) then
      failure.raise(explain({ errno = errno, message = message, event = plan.events[1] }, plan))
    end
  end
end

-- Tells the recorder what the events are now. Returns the fields of their attrs.
local function configure(plan, recorder)
  local described, tracked = {}, false
  for i, event in ipairs(plan.events) do
    if not event.left_out then
      described[i], tracked = attr.describe(event, plan, not tracked), true
    end
    event.attr = described[i] and abi.pack_attr("=", described[i])
    recorder:set_event(i, event.attr)
  end
  return described
end

local function give_way(refusal, plan, recorder)
  for _, fallback in ipairs(FALLBACKS) do
    if fallback(refusal, plan, recorder) then return end
  end
  failure.raise(explain(refusal, plan))
end

local function keep_opened(plan, recorder)
  local opened = {}
  for i, event in ipairs(plan.events) do
    event.ids = recorder:ids(i)
    if #event.ids > 0 then
      opened[#opened + 1] = event
      if event.precise and event.precise < select(2, event.modifiers:gsub("p", "")) then
        plan:warn(("%s is recorded with precise_ip %d, the most there is here"):format(event.name, event.precise))
      end
    elseif not event.left_out then
      failure.raise("the process ended before it could be recorded")
    end
  end
  if #opened == 0 then failure.raise("none of the events can be recorded here") end
  plan.events = opened
end

---A recorder for the plan's events, CPUs and threads, with nothing open yet.
---@param plan perf.record.Plan
---@return perf.record.Recorder
function opening.recorder(plan)
  local count = #plan.events * #plan.cpus * #plan.threads
  plan.descriptors = count + #plan.cpus + SPARE_DESCRIPTORS
  if count > MAX_DESCRIPTORS then
    failure.raise(("so many events, CPUs and threads would take %d descriptors"):format(count))
  end
  return core.record.recorder(plan.cpus, plan.threads, #plan.events, plan.jobs or count < PARALLEL_FROM and 1 or nil)
end

---Opens the events, disabled. Afterwards plan.events are those that are open, each with its attr and ids.
---@param plan perf.record.Plan
---@param recorder perf.record.Recorder
function opening.open(plan, recorder)
  for _, event in ipairs(plan.events) do
    if event.cpumask then check_cpumask(event, plan) end
  end
  if not plan.counting then map_rings(plan, recorder) end
  while true do
    local described = configure(plan, recorder)
    local errno, message, event, thread = recorder:open()
    if not errno then break end
    give_way({
      errno = errno, message = message, event = plan.events[event], fields = described[event], thread = thread,
    }, plan, recorder)
  end
  core.record.raise_descriptor_limit(plan.descriptors) -- they may have fitted with none to spare
  keep_opened(plan, recorder)
end

return opening
