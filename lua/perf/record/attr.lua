-- The perf_event_attr with which each event of a plan is opened.
local abi = require "perf.format.abi"
local events = require "perf.record.events"

local attr = {}

local SAMPLE, READ = abi.SAMPLE, abi.READ

-- engine/record/layout.h relies on these.
local ALWAYS = SAMPLE.IDENTIFIER | SAMPLE.IP | SAMPLE.TID | SAMPLE.TIME | SAMPLE.CPU

attr.DEFAULT_FREQUENCY = 4000

-- The registers that unwinding needs, by uname's name for the machine.
attr.USER_REGISTERS = {
  x86_64 = 0xff0fff, i686 = 0xfff, aarch64 = (1 << 33) - 1, armv7l = 0xffff, riscv64 = 0xffffffff,
}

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
  return plan.frequency or attr.DEFAULT_FREQUENCY
end

local function add_sampling(fields, event, plan)
  local frequency, period = attr.rate(event, plan)
  local carries = ALWAYS
  fields.freq, fields.sample_period = frequency, frequency or period
  fields.precise_ip, fields.sample_id_all = event.precise, true
  fields.read_format = READ.ID | (plan.lacks.lost and 0 or READ.LOST)
  fields.use_clockid, fields.clockid = true, abi.CLOCKS[plan.clock]

  -- A software event that carries its period is sampled every time, whatever period was asked for.
  if frequency or period == 1 then carries = carries | SAMPLE.PERIOD end
  if event.format then carries = carries | SAMPLE.RAW end
  if plan.data then carries = carries | SAMPLE.ADDR | SAMPLE.DATA_SRC end
  if plan.phys_data then carries = carries | SAMPLE.PHYS_ADDR end
  if plan.call_graph then carries = carries | SAMPLE.CALLCHAIN end
  if plan.call_graph == "dwarf" then
    carries = carries | SAMPLE.REGS_USER | SAMPLE.STACK_USER
    fields.exclude_callchain_user = true
    fields.sample_regs_user, fields.sample_stack_user = plan.registers, plan.stack_size
  end
  fields.sample_type = carries
end

local function add_tracking(fields, plan)
  fields.comm, fields.comm_exec, fields.task, fields.mmap, fields.mmap2 = true, true, true, true, true
  fields.ksymbol, fields.build_id = true, true
  fields.mmap_data, fields.context_switch = plan.data_maps, plan.switch_events
end

---@param event perf.record.Event
---@param plan perf.record.Plan
---@param tracks boolean whether this event is the one that reports names, maps and switches
---@return table fields
function attr.describe(event, plan, tracks)
  local fields = {
    type = event.type, config = event.config, config1 = event.config1, config2 = event.config2,
    disabled = true, inherit = not plan.all and not plan.no_inherit, enable_on_exec = plan.starts_at_exec,
    exclude_guest = true,
  }
  if event.modifiers:find "[ukh]" then
    fields.exclude_user, fields.exclude_kernel = not event.modifiers:find "u", not event.modifiers:find "k"
    fields.exclude_hv = not event.modifiers:find "h"
  end
  if plan.counting then
    fields.sample_type, fields.read_format = SAMPLE.IDENTIFIER, READ.TOTAL_TIME_ENABLED | READ.TOTAL_TIME_RUNNING
  else
    add_sampling(fields, event, plan)
    if tracks then add_tracking(fields, plan) end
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
    type = abi.TYPE.SOFTWARE, config = events.DUMMY, disabled = true, exclude_kernel = true, exclude_hv = true,
    watermark = true, wakeup_watermark = size // 4, use_clockid = true, clockid = abi.CLOCKS[plan.clock],
  })
end

return attr
