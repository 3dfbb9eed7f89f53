-- The perf_event_attr with which each event of a plan is opened.
local abi = require "perf.format.abi"
local system = require "perf.record.system"

local attr = {}

local SAMPLE, READ = abi.SAMPLE, abi.READ

-- engine/record/layout.h relies on these, and family.c on what else may come before a payload.
local ALWAYS = SAMPLE.IDENTIFIER | SAMPLE.IP | SAMPLE.TID | SAMPLE.TIME | SAMPLE.CPU

attr.DEFAULT_FREQUENCY = 4000

-- When stacks are unwound while recording. Each sample then copies up to 64 KB, which the program pays for.
local UNWINDING_FREQUENCY = 999

attr.DWARF_COPY_SIZE = 8192

---How often an event is sampled: so many times a second, or else once in a period.
---@param event perf.record.Event
---@param plan perf.record.Plan
---@return integer? frequency
---@return integer? period
function attr.rate(event, plan)
  if event.period then return nil, event.period end
  if event.frequency then return event.frequency end
  if event.format then return nil, 1 end
  if plan.period then return nil, plan.period end
  return plan.frequency or attr.call_graph(event, plan) == "unwind" and UNWINDING_FREQUENCY or attr.DEFAULT_FREQUENCY
end

---@param event perf.record.Event
---@param plan perf.record.Plan
---@return perf.record.CallGraph? method nil if its samples have no stacks
function attr.call_graph(event, plan)
  local method = event.call_graph or plan.call_graph
  return method ~= "no" and method or nil
end

---The first event of its group that is not left out.
---@param event perf.record.Event
---@return perf.record.Event
function attr.leader(event)
  for _, member in ipairs(event.members or {}) do
    if not member.left_out then return member end
  end
  return event
end

-- The kernel would apply this limit anyway, but a reader could not tell which stacks it has cut.
local function kernel_max_stack()
  local limit = system.setting "perf_event_max_stack"
  return limit and math.min(limit, 0xffff)
end

local function add_call_graph(fields, event, plan)
  local method = attr.call_graph(event, plan)
  if not method then return end
  fields.sample_type = fields.sample_type | SAMPLE.CALLCHAIN
  fields.sample_max_stack = event.max_stack or plan.max_stack or kernel_max_stack()
  -- Newer kernels deny a user who may not see the kernel any stack that does not leave it out.
  fields.exclude_callchain_kernel = plan.user_callchains or fields.exclude_kernel
  fields.exclude_callchain_user = plan.kernel_callchains
  if method == "fp" or method == "unwind" and not plan.unwinds or plan.kernel_callchains then return end
  fields.sample_type = fields.sample_type | SAMPLE.REGS_USER | SAMPLE.STACK_USER
  fields.exclude_callchain_user, fields.sample_regs_user = method == "dwarf", plan.registers
  fields.sample_stack_user = event.stack_size or plan.stack_size or plan.copy_size or attr.DWARF_COPY_SIZE
end

-- With the modifier S only a group's leader is sampled, and each sample has the counts of all.
local function add_counts(fields, event)
  local leader = attr.leader(event)
  if not leader.modifiers:find "S" then return end
  fields.sample_type = fields.sample_type | SAMPLE.READ
  if event.members then fields.read_format = READ.ID | READ.GROUP end
  if event ~= leader then fields.freq, fields.sample_period = nil, nil end
end

local function add_sampling(fields, event, plan)
  local frequency, period = attr.rate(event, plan)
  local carries = ALWAYS
  fields.freq, fields.sample_period = frequency, frequency or period
  fields.precise_ip, fields.sample_id_all = event.precise, true
  fields.read_format = READ.ID | (plan.lacks.lost and 0 or READ.LOST)
  fields.use_clockid, fields.clockid = true, abi.CLOCKS[plan.clock]
  fields.branch_sample_type = not event.format and event.branches or nil

  -- A software event that carries its period is sampled every time, whatever period was asked for.
  if frequency or period == 1 then carries = carries | SAMPLE.PERIOD end
  if event.format then carries = carries | SAMPLE.RAW end
  if plan.data then carries = carries | SAMPLE.ADDR | SAMPLE.DATA_SRC end
  if plan.phys_data then carries = carries | SAMPLE.PHYS_ADDR end
  if plan.weight then carries = carries | SAMPLE.WEIGHT end
  if fields.branch_sample_type then carries = carries | SAMPLE.BRANCH_STACK end
  fields.sample_type = carries
  add_call_graph(fields, event, plan)
  add_counts(fields, event)
end

local function add_tracking(fields, plan)
  fields.comm, fields.comm_exec, fields.task, fields.mmap, fields.mmap2 = true, true, true, true, true
  fields.ksymbol, fields.build_id, fields.mmap_data = true, true, plan.data_maps
end

local function add_scope(fields, event, plan)
  if event.subject_offset then
    fields.pinned = true -- it changes nothing for a tracepoint, and tells perf.sched that none of these is missing
  else
    fields.inherit = not (plan.all or plan.no_inherit or event.no_inherit)
    fields.enable_on_exec = plan.starts_at_exec and (event.is_tracker or not plan.delay_ms)
  end
  if event.modifiers:find "[ukh]" then
    fields.exclude_user, fields.exclude_kernel = not event.modifiers:find "u", not event.modifiers:find "k"
    fields.exclude_hv = not event.modifiers:find "h"
  end
end

---@param event perf.record.Event
---@param plan perf.record.Plan
---@param reporters { maps: perf.record.Event?, switches: perf.record.Event? } which event reports each of these
---@return table fields
function attr.describe(event, plan, reporters)
  local fields = {
    type = event.type, config = event.config, config1 = event.config1, config2 = event.config2,
    disabled = true, exclude_guest = true,
  }
  add_scope(fields, event, plan)
  if plan.counting then
    fields.sample_type, fields.read_format = SAMPLE.IDENTIFIER, READ.TOTAL_TIME_ENABLED | READ.TOTAL_TIME_RUNNING
  else
    add_sampling(fields, event, plan)
    if event == reporters.maps then add_tracking(fields, plan) end
    fields.context_switch = event == reporters.switches and plan.switch_events
  end
  for feature in pairs(plan.lacks) do fields[feature] = nil end
  return fields
end

---The event that owns a ring of this many bytes.
---@param plan perf.record.Plan
---@param size integer
---@return string
function attr.ring(plan, size)
  return abi.pack_attr("=", {
    type = abi.TYPE.SOFTWARE, config = abi.SOFTWARE.DUMMY, disabled = true, exclude_kernel = true, exclude_hv = true,
    watermark = true, wakeup_watermark = size // 4, use_clockid = true, clockid = abi.CLOCKS[plan.clock],
  })
end

return attr
