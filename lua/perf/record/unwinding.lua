-- What it takes to unwind stacks while recording: how large the rings are, and how much of each stack is copied.
--
-- A sample takes the whole size of its copy in a ring, however shallow the stack is. So the ring decides how long the
-- recorder may be kept from running before samples are lost, and a small ring gets small copies.
local abi = require "perf.format.abi"
local attr = require "perf.record.attr"

local unwinding = {}

-- The bytes that may wait to be unwound. Past that, samples lose their copies of the stack.
unwinding.BACKLOG = 128 << 20

local MIN_COPY, MAX_COPY = 8192, 65528
local MIN_RING, MAX_RING, ALL_RINGS = 512 << 10, 32 << 20, 256 << 20

-- For how long a ring should hold samples of the largest size, and for how long it must hold those of any size.
local WANTED_SECONDS, NEEDED_SECONDS = 0.125, 0.016

-- A second on one CPU, of an event that is not sampled at a frequency, such as a switch between threads.
local BURST_RATE = 50000

local function samples_a_second(plan)
  local rate = 0
  for _, event in ipairs(plan.events) do
    local is_dummy = event.type == abi.TYPE.SOFTWARE and event.config == abi.SOFTWARE.DUMMY
    local unwinds = not is_dummy and attr.call_graph(event, plan) == "unwind"
    if unwinds then rate = rate + (attr.rate(event, plan) or BURST_RATE) end
  end
  return math.min(math.max(rate, 1), BURST_RATE)
end

---@param plan perf.record.Plan
---@return integer
function unwinding.ring_size(plan)
  local size, wanted = MIN_RING, samples_a_second(plan) * WANTED_SECONDS * MAX_COPY
  while size < wanted and size < MAX_RING and 2 * size * #plan.cpus <= ALL_RINGS do size = 2 * size end
  return size
end

---@param plan perf.record.Plan
---@param ring_size integer what the kernel has granted
---@return integer
function unwinding.copy_size(plan, ring_size)
  local fitting = math.floor(ring_size / math.max(samples_a_second(plan) * NEEDED_SECONDS, 2))
  return math.max(math.min(fitting, MAX_COPY), MIN_COPY) // 8 * 8
end

---The attr of the samples that are stored, from that of the samples that the kernel makes.
---@param fields table
---@return table
function unwinding.stored(fields)
  if fields.sample_type & abi.SAMPLE.STACK_USER == 0 then return fields end
  return setmetatable({
    sample_type = fields.sample_type & ~(abi.SAMPLE.REGS_USER | abi.SAMPLE.STACK_USER),
    sample_regs_user = 0, sample_stack_user = 0,
    sample_max_stack = 0xffff, -- the kernel's limit does not hold for them
  }, { __index = fields })
end

return unwinding
