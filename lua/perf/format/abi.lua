-- The numbers and layouts of perf_event_open(2) and perf.data, for the code that writes or describes them.
-- An `order` is one of string.pack's: "<", ">" or "=".
local pack = string.pack

local function words(text)
  local list = {}
  for word in text:gmatch "%S+" do list[#list + 1] = word end
  return list
end

---@return table<string, integer> masks by name, from the lowest bit up
local function bits(text)
  local masks = {}
  for i, name in ipairs(words(text)) do masks[name] = 1 << i - 1 end
  return masks
end

local FOLDER = assert(package.searchpath("perf.format.abi", package.path)):match "^(.*)/"

---Reads a list that the engine is compiled with too.
---@return table<string, any>
local function definitions(name)
  local file <close> = assert(io.open(FOLDER .. "/" .. name))
  local found = {}
  for key, value in file:read "a":gmatch "\n%u+%(([%w_]+), (.-)%)" do
    found[key] = tonumber(value) or value:match '^"(.*)"$'
  end
  return found
end

local CONSTANTS = definitions "constants.def"

local abi = {
  MAGIC = CONSTANTS.FILE_MAGIC,
  FILE_HEADER_SIZE = CONSTANTS.FILE_HEADER_SIZE,
  PIPE_HEADER_SIZE = CONSTANTS.PIPE_HEADER_SIZE,
  RECORD = definitions "records.def",
  FEATURE = definitions "features.def",
  PYTHON = {
    KSYMBOL_TYPE = CONSTANTS.KSYMBOL_PYTHON, NAME_PREFIX = CONSTANTS.PYTHON_NAME_PREFIX,
    CODE_START = CONSTANTS.PYTHON_CODE_START, CODE_SIZE = CONSTANTS.PYTHON_CODE_SIZE,
  },
  ATTR_SIZE = 128,
  TYPE = { HARDWARE = 0, SOFTWARE = 1, TRACEPOINT = 2, CACHE = 3, RAW = 4 },
  HARDWARE = { CYCLES = 0, INSTRUCTIONS = 1 },
  SOFTWARE = { CPU_CLOCK = 0, TASK_CLOCK = 1, PAGE_FAULTS = 2, DUMMY = 9 },
  CLOCKS = { realtime = 0, monotonic = 1, monotonic_raw = 4, boottime = 7, tai = 11 },
  MISC = {
    KERNEL = 1, USER = 2, MMAP_DATA = 1 << 13, COMM_EXEC = 1 << 13, FORK_EXEC = 1 << 13, SWITCH_OUT = 1 << 13,
    SWITCH_OUT_PREEMPT = 1 << 14, MMAP_BUILD_ID = 1 << 14, BUILD_ID_SIZE = 1 << 15,
  },
  SAMPLE = bits [[
    IP TID TIME ADDR READ CALLCHAIN ID CPU PERIOD STREAM_ID RAW BRANCH_STACK REGS_USER STACK_USER WEIGHT DATA_SRC
    IDENTIFIER TRANSACTION REGS_INTR PHYS_ADDR AUX CGROUP DATA_PAGE_SIZE CODE_PAGE_SIZE WEIGHT_STRUCT]],
  READ = bits "TOTAL_TIME_ENABLED TOTAL_TIME_RUNNING ID GROUP LOST",
  BRANCH = bits [[
    USER KERNEL HV ANY ANY_CALL ANY_RETURN IND_CALL ABORT_TX IN_TX NO_TX COND CALL_STACK IND_JUMP CALL NO_FLAGS
    NO_CYCLES TYPE_SAVE HW_INDEX PRIV_SAVE COUNTERS]],
}

-- struct perf_event_attr

local ATTR_FORMAT = "I4I4 i8i8i8i8 i8 I4I4 i8i8i8i8 I4i4 i8 I4 I2xx I4xxxx i8"
local MEMBERS = words [[
  type size config sample_period sample_type read_format flags wakeup_watermark bp_type config1 config2
  branch_sample_type sample_regs_user sample_stack_user clockid sample_regs_intr aux_watermark sample_max_stack
  aux_sample_size sig_data]]
local FLAGS = words [[
  disabled inherit pinned exclusive exclude_user exclude_kernel exclude_hv exclude_idle mmap comm freq inherit_stat
  enable_on_exec task watermark precise_ip mmap_data sample_id_all exclude_host exclude_guest exclude_callchain_kernel
  exclude_callchain_user mmap2 comm_exec use_clockid context_switch write_backward namespaces ksymbol bpf_event
  aux_output cgroup text_poke build_id inherit_thread remove_on_exec sigtrap defer_callchain defer_output]]

---@param order string
---@return boolean
function abi.is_big_endian(order)
  return pack(order .. "I2", 1) == "\0\1"
end

-- Big-endian compilers hand out bit fields from the top of the word.
local function for_each_flag(order, visit)
  local position = 0
  for _, name in ipairs(FLAGS) do
    local width = name == "precise_ip" and 2 or 1
    visit(name, abi.is_big_endian(order) and 64 - position - width or position, (1 << width) - 1)
    position = position + width
  end
end

---@param order string
---@param fields table<string, any> by their names in the struct; a flag may be a boolean
---@return string
function abi.pack_attr(order, fields)
  local made, values = { size = abi.ATTR_SIZE, flags = 0 }, {}
  for_each_flag(order, function(name, shift, mask)
    local value = fields[name]
    if value then made.flags = made.flags | (mask == 1 and 1 or value) << shift end
  end)
  for i, name in ipairs(MEMBERS) do values[i] = made[name] or fields[name] or 0 end
  return pack(order .. ATTR_FORMAT, table.unpack(values))
end

---Shows `visit` each member and flag, in the order of the struct. Those that a short attr lacks are 0.
---@param order string
---@param attr string
---@param visit fun(name: string, value: integer)
function abi.visit_attr(order, attr, visit)
  local values = { string.unpack(order .. ATTR_FORMAT, attr .. ("\0"):rep(abi.ATTR_SIZE)) }
  for i, name in ipairs(MEMBERS) do
    if name == "flags" then
      for_each_flag(order, function(flag, shift, mask) visit(flag, values[i] >> shift & mask) end)
    else
      visit(name, values[i])
    end
  end
end

-- Records

---@param bytes string
---@return string
function abi.padded(bytes)
  return bytes .. ("\0"):rep(-#bytes % 8)
end

---@param order string
---@param kind string a key of abi.RECORD
---@param misc integer
---@param body string
---@return string
function abi.record(order, kind, misc, body)
  body = abi.padded(body)
  return pack(order .. "I4I2I2", abi.RECORD[kind], misc, 8 + #body) .. body
end

return abi
