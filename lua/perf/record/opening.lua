-- Opens a plan's events and their rings.
local abi = require "perf.format.abi"
local attr = require "perf.record.attr"
local core = require "perf.core"
local events = require "perf.record.events"
local failure = require "perf.runtime.failure"
local memo = require "perf.models.memo"
local refusals = require "perf.record.refusals"
local system = require "perf.record.system"
local unwinding = require "perf.record.unwinding"

local opening = {}

local MIN_RING, MAX_RING, ALL_RINGS = 512 << 10, 4 << 20, 64 << 20
local SPARE_DESCRIPTORS, MAX_DESCRIPTORS = 64, 1 << 24

-- With fewer descriptors than this, threads cost more than they save.
local PARALLEL_FROM = 256

-- The kernel takes such an event on any CPU, and gives each of them the count of the whole socket.
local function check_cpumask(event, plan)
  local allowed = {}
  for _, cpu in ipairs(system.ranges(event.pmu.cpumask) or {}) do allowed[cpu] = true end
  for _, cpu in ipairs(plan.cpus) do
    if not allowed[cpu] then
      local message = "several CPUs share its counter, so it takes -a -C " .. event.pmu.cpumask
      return refusals.give_up({ message = message, event = event }, plan)
    end
  end
end

local function default_ring_size(cpus)
  local size = MAX_RING
  while size > MIN_RING and size * cpus > ALL_RINGS do size = size // 2 end
  return size
end

-- Rings are locked memory, of which a user without privileges has little. Returns their size.
local function map_rings(plan, recorder)
  local size = plan.ring_size or plan.unwinds and unwinding.ring_size(plan) or default_ring_size(#plan.cpus)
  while true do
    local errno, message = recorder:map(attr.ring(plan, size), size)
    if not errno then return size end
    if (errno == "EPERM" or errno == "ENOMEM") and not plan.ring_size and size > core.record.page_size then
      size = size // 2
    elseif errno == "EPERM" and plan.ring_size then
      failure.raise("cannot lock buffers of that size: lower -m, or raise kernel.perf_event_mlock_kb with sysctl")
    elseif not (errno == "EMFILE" and core.record.raise_descriptor_limit(plan.descriptors)) then
      failure.raise(refusals.explain({ errno = errno, message = message, event = plan.events[1] }, plan))
    end
  end
end

-- Whether an event sees all that happens in the target, and nothing else.
local function can_report(event)
  return not (event.left_out or event.subject_offset or event.no_inherit or event.pmu and event.pmu.cpus)
end

-- The kernel sends the names and maps of processes along with an event. This adds a dummy event for them if no other
-- will do: with -D or -a they are needed before the others start, and with -G also from outside the cgroup.
local function add_tracker(plan)
  for _, event in ipairs(plan.events) do
    local will_do = can_report(event) and not (event.optional or plan.delay_ms or plan.all)
    if will_do or event.is_tracker or plan.counting then return end
  end
  local tracker = events.find("dummy:u")[1]
  tracker.is_tracker, tracker.call_graph = true, "no"
  table.insert(plan.events, tracker)
end

local function choose_reporters(plan)
  local first, tracker
  for _, event in ipairs(plan.events) do
    first, tracker = first or can_report(event) and event, tracker or event.is_tracker and event
  end
  return { maps = tracker or first, switches = first }
end

local function is_probe(event)
  return (event.format or ""):find " __probe_%a+;" ~= nil
end

-- The recorder's own calls would drown a machine's, and each that is recorded leads to more.
local function skips_recorder(event, plan)
  return plan.all and (is_probe(event) or event.group == "syscalls" or event.group == "raw_syscalls")
end

-- Tells the recorder what the events are now. Returns the fields of their attrs.
local function configure(plan, recorder, cgroups)
  local described, index_of, reporters = {}, {}, choose_reporters(plan)
  for i, event in ipairs(plan.events) do
    index_of[event], described[i] = i, not event.left_out and attr.describe(event, plan, reporters)
    local opened = described[i] and abi.pack_attr("=", described[i]) or nil
    event.attr = opened and plan.unwinds and abi.pack_attr("=", unwinding.stored(described[i])) or opened
    recorder:set_event(i, {
      attr = opened, leader = index_of[attr.leader(event)], filter = event.filter,
      is_delayed = plan:starts_late() and not event.is_tracker, skips_recorder = skips_recorder(event, plan),
      cpus = event.pmu and event.pmu.cpus, subject_offset = event.subject_offset,
      cgroup = event.cgroup and core.record.descriptor(cgroups[event.cgroup]),
    })
  end
  return described
end

local function guard_probes(plan, recorder)
  local probes = {}
  for _, event in ipairs(plan.events) do
    if is_probe(event) then probes[#probes + 1] = event.config end
  end
  if probes[1] and not (plan.all or plan.no_inherit) then
    recorder:guard_probes(system.cpus "online", plan.threads, probes)
  end
end

local function keep_opened(plan, recorder)
  local opened = {}
  for i, event in ipairs(plan.events) do
    event.ids = recorder:ids(i)
    if #event.ids > 0 then
      opened[#opened + 1] = event
      if event.precise and event.precise < select(2, event.modifiers:gsub("p", "")) then
        plan:warn(("%s is recorded with precise_ip %d, the highest that works here"):format(event.name, event.precise))
      end
    elseif not (event.left_out or event.pmu and event.pmu.cpus) then
      failure.raise("the process ended before it could be recorded")
    end
  end
  local has_content = opened[1] and (plan.switch_events or not opened[1].is_tracker)
  if not has_content then failure.raise("none of the events can be recorded here") end
  plan.events = opened
end

---A recorder for the plan's events, CPUs and threads, with nothing open yet.
---@param plan perf.record.Plan
---@return perf.core.Recorder
function opening.recorder(plan)
  if plan.events[1] then add_tracker(plan) end
  plan.forbidden_threads = 0
  local count = #plan.events * #plan.cpus * #plan.threads
  plan.descriptors = count + #plan.cpus + SPARE_DESCRIPTORS
  if count > MAX_DESCRIPTORS then
    failure.raise(("so many events, CPUs and threads would take %d descriptors"):format(count))
  end
  return core.record.recorder(plan.cpus, plan.threads, #plan.events, plan.jobs or count < PARALLEL_FROM and 1 or nil)
end

---Opens the events, disabled. Afterwards plan.events are those that are open, each with its attr and ids.
---@param plan perf.record.Plan
---@param recorder perf.core.Recorder
function opening.open(plan, recorder)
  for _, event in ipairs(plan.events) do
    if event.pmu and event.pmu.cpumask then check_cpumask(event, plan) end
  end
  local ring_size = not plan.counting and map_rings(plan, recorder)
  plan.copy_size = ring_size and plan.unwinds and unwinding.copy_size(plan, ring_size) or nil
  local cgroups = memo(system.open_cgroup)
  while true do
    local described = configure(plan, recorder, cgroups)
    local errno, message, event, thread, is_of_filter = recorder:open()
    if not errno then break end
    refusals.give_way({
      errno = errno, message = message, event = plan.events[event], fields = described[event], thread = thread,
      is_of_filter = is_of_filter,
    }, plan, recorder)
  end
  core.record.raise_descriptor_limit(plan.descriptors) -- they may have fitted with none to spare
  keep_opened(plan, recorder)
  guard_probes(plan, recorder)
end

return opening
