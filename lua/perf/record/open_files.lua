-- The files that the target has open when the recording begins, as samples of the event `proc:descriptor`.
local abi = require "perf.format.abi"
local core = require "perf.core"
local encode = require "perf.format.encoder" "="
local system = require "perf.record.system"
local tracepoint = require "perf.format.tracepoint"

local open_files = {}

local SAMPLE = abi.SAMPLE
local TRACEPOINT_ID, SAMPLE_ID = 0xfe00, 1 << 59 -- above the kernel's, and below those of Python's events
local FORMAT = tracepoint.new("proc:descriptor", TRACEPOINT_ID, { "int fd", "int flags", "__data_loc char[] path" }, {})

---A name would go stale if the call that closes its descriptor were not recorded.
---@param plan perf.record.Plan
---@return boolean
function open_files.are_wanted(plan)
  return plan.open_files and not (plan.delay_ms or plan.tids or plan.only_some_cpus or plan.counting) or false
end

---@param plan perf.record.Plan
---@return perf.record.Event
function open_files.event(plan)
  local attr = {
    type = abi.TYPE.TRACEPOINT, config = TRACEPOINT_ID, sample_period = 1, sample_id_all = true,
    sample_type = SAMPLE.IDENTIFIER | SAMPLE.IP | SAMPLE.TID | SAMPLE.TIME | SAMPLE.CPU | SAMPLE.RAW,
    read_format = abi.READ.ID, use_clockid = true, clockid = abi.CLOCKS[plan.clock],
  }
  return {
    name = FORMAT.name, group = FORMAT.group, type = attr.type, config = attr.config, modifiers = "",
    format = FORMAT.format, attr = abi.pack_attr("=", attr), ids = string.pack("=i8", SAMPLE_ID),
  }
end

---@param pid integer
---@param time integer
---@param values { fd: integer, flags: integer, path: string }
---@return string
local function sample(pid, time, values)
  local NO_ADDRESS, CPU = 0, 0
  local payload = FORMAT:payload("=", values, pid)
  local raw = encode:pack("s4", payload .. ("\0"):rep(-(#payload + 4) % 8))
  local head = encode:pack("i8i8i4i4i8i4xxxx", SAMPLE_ID, NO_ADDRESS, pid, pid, time, CPU)
  return encode:record("SAMPLE", abi.MISC.USER, head .. raw)
end

---@param plan perf.record.Plan
---@return string records
function open_files.records(plan)
  local records = {}
  for _, pid in ipairs(plan.starts_at_exec and { plan.threads[1] } or plan.pids or system.ids "/proc") do
    for _, fd in ipairs(system.ids(("/proc/%d/fd"):format(pid))) do
      -- The time comes first, so that a call that changes the descriptor meanwhile has the last word.
      local time = core.record.clock_ns(abi.CLOCKS[plan.clock])
      local path = core.system.readlink(("/proc/%d/fd/%d"):format(pid, fd))
      local octal = (system.read(("/proc/%d/fdinfo/%d"):format(pid, fd)) or ""):match "flags:%s*([0-7]+)"
      records[#records + 1] = path and octal and sample(pid, time, { fd = fd, flags = tonumber(octal, 8), path = path })
    end
  end
  return table.concat(records)
end

return open_files
