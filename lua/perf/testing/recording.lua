-- Encodes made-up events as perf.data, in the form that `perf record -o -` writes. See perf_event_open(2).
local abi = require "perf.format.abi"
local lists = require "perf.runtime.lists"
local new_encoder = require "perf.format.encoder"
local new_binary = require "perf.testing.binary"
local tracepoint = require "perf.format.tracepoint"

local recording = {}

local MISC, TYPE, HARDWARE, SOFTWARE = abi.MISC, abi.TYPE, abi.HARDWARE, abi.SOFTWARE

-- By the key of an event that asks for it.
local SAMPLE = { fields = abi.SAMPLE.RAW }
for key in ("ip tid time addr callchain cpu period weight data_src phys_addr"):gmatch "%S+" do
  SAMPLE[key] = abi.SAMPLE[key:upper()]
end
local ALWAYS = abi.SAMPLE.IDENTIFIER | SAMPLE.ip | SAMPLE.tid | SAMPLE.time | SAMPLE.cpu | SAMPLE.period
local CONTEXT = { [MISC.KERNEL] = -128, [MISC.USER] = -512 }
local COUNTERS = {
  cycles = { TYPE.HARDWARE, HARDWARE.CYCLES }, instructions = { TYPE.HARDWARE, HARDWARE.INSTRUCTIONS },
  ["cpu-clock"] = { TYPE.SOFTWARE, SOFTWARE.CPU_CLOCK }, ["task-clock"] = { TYPE.SOFTWARE, SOFTWARE.TASK_CLOCK },
  ["page-faults"] = { TYPE.SOFTWARE, SOFTWARE.PAGE_FAULTS }, dummy = { TYPE.SOFTWARE, SOFTWARE.DUMMY },
}
local BINARY_START, BINARY_SIZE = 0x7e0000000000, 1 << 30

local function mode_of(address) return address < 0 and MISC.KERNEL or MISC.USER end

local Writer = {}
Writer.__index = Writer

function Writer:pack(format, ...) return self.encode:pack(format, ...) end

function Writer:add(bytes) self[#self + 1] = bytes end

local sidebands = {}

function sidebands.comm(self, at, f)
  local pid, tid, comm = f.pid or at.pid, f.tid or at.tid, f.comm or at.comm
  self.comms[tid] = comm
  if f.exec then self.mapped[pid] = nil end
  self:add(self.encode:comm({ pid = pid, tid = tid, comm = comm, exec = f.exec }, at))
end

for _, kind in ipairs { "fork", "exit" } do
  sidebands[kind] = function(self, at, f)
    local task = {
      pid = f.pid or at.pid, tid = f.tid or f.pid or at.tid, ppid = f.ppid or at.pid, ptid = f.ptid or at.tid,
    }
    self.comms[task.tid] = nil
    if task.pid == task.tid then self.mapped[task.pid] = nil end
    self:add(self.encode:task(kind:upper(), task, at))
  end
end

function sidebands.mmap(self, at, f)
  local READ_EXECUTE, PRIVATE = 5, 2
  self:add(self.encode:mapping({
    pid = f.pid or at.pid, tid = f.tid or at.tid, start = f.start, size = f.size, offset = f.offset or 0,
    prot = f.prot or READ_EXECUTE, flags = f.flags or PRIVATE, path = f.path, kernel = f.start < 0,
  }, at))
end

function sidebands.switch(self, at, f)
  local misc = (f.out and MISC.SWITCH_OUT or 0) | (f.preempted and MISC.SWITCH_OUT_PREEMPT or 0)
  local pid, tid = f.other_pid or f.other_tid, f.other_tid or f.other_pid
  local other = tid and self:pack("i4i4", pid, tid)
  self:add(self.encode:sideband(other and "SWITCH_CPU_WIDE" or "SWITCH", misc, other or "", at))
end

function sidebands.lost(self, at, f)
  self:add(self.encode:sideband("LOST", 0, self:pack("i8i8", f.id or 1, f.count or 1), at))
end

-- A function is announced before the first sample that has it.
function Writer:python_address(frame, at)
  local name = ("%s:%s"):format(assert(frame.python, "a frame that is a table needs the key python"), frame.file or "")
  if not self.python[name] then
    self.python[name] = abi.PYTHON.CODE_START + #self.python * abi.PYTHON.CODE_SIZE
    table.insert(self.python, name)
    self:add(self.encode:python_function(name, self.python[name], at))
  end
  return self.python[name] + (frame.line or 0)
end

-- The address of a frame that is given as one, as a function's name, or as a Python frame.
function Writer:address(frame, at)
  if type(frame) == "table" then return self:python_address(frame, at) end
  if type(frame) ~= "string" then return frame end
  if not self.mapped[at.pid] then
    self.mapped[at.pid] = true
    sidebands.mmap(self, at, { start = BINARY_START, size = BINARY_SIZE, path = self.binary_path })
  end
  return BINARY_START + self.binary:offset(frame)
end

function Writer:callchain(frames, at)
  local words, mode = {}, nil
  for _, frame in ipairs(frames) do
    local address = self:address(frame, at)
    if mode ~= mode_of(address) then
      mode = mode_of(address)
      words[#words + 1] = self:pack("i8", CONTEXT[mode])
    end
    words[#words + 1] = self:pack("i8", address)
  end
  return self:pack("i8", #words) .. table.concat(words)
end

function Writer:sample(type, event, at)
  local function has(key) return type.sample_type & SAMPLE[key] ~= 0 end
  local function word(key) return has(key) and self:pack("i8", event[key] or 0) or "" end
  local ip = self:address(event.ip or event.callchain and event.callchain[1] or 0, at)
  local raw = type.tracepoint and type.tracepoint:payload(self.encode.order, event.fields or {}, at.tid)
  self:add(self.encode:record("SAMPLE", mode_of(ip), table.concat {
    self:pack("i8i8i4i4i8", type.id, ip, at.pid, at.tid, at.time),
    word "addr",
    self:pack("i4xxxxi8", at.cpu, event.period or 1),
    has "callchain" and self:callchain(event.callchain or { ip }, at) or "",
    raw and self:pack("s4", raw .. ("\0"):rep((4 - #raw) % 8)) or "",
    word "weight", word "data_src", word "phys_addr",
  }))
end

-- The event types in order of appearance, and by name. One with a format is there even if it never happens.
local function types_of(events)
  local types, formats = {}, events.formats or {}
  local function type_named(name)
    if not types[name] then
      types[name] = { name = name, id = #types + 1, sample_type = ALWAYS, payloads = {} }
      types[#types + 1] = types[name]
    end
    return types[name]
  end
  for _, event in ipairs(events) do
    if not sidebands[event[1]] then
      local type = type_named(event[1] or error("an event starts with its name", 0))
      for key in pairs(event) do type.sample_type = type.sample_type | (SAMPLE[key] or 0) end
      type.payloads[#type.payloads + 1] = event.fields
    end
  end
  for _, name in ipairs(lists.sorted_keys(formats)) do type_named(name) end
  if #types == 0 then type_named "dummy" end
  for _, type in ipairs(types) do
    if formats[type.name] or #type.payloads > 0 then
      type.tracepoint = tracepoint.new(type.name, type.id, formats[type.name], type.payloads)
      type.sample_type = type.sample_type | SAMPLE.fields
    end
  end
  return types
end

function Writer:attr(type, has_switches)
  local counter = type.tracepoint and { TYPE.TRACEPOINT, type.id } or COUNTERS[type.name:match "^[^:/]*"]
    or { TYPE.RAW, type.id }
  return abi.pack_attr(self.encode.order, {
    type = counter[1], config = counter[2], sample_period = 1, sample_type = type.sample_type, sample_id_all = true,
    context_switch = has_switches,
  })
end

function Writer:header(events, types)
  local encode, cpus, has_switches, tracepoints = self.encode, events.cpus or 1, false, {}
  for _, event in ipairs(events) do
    cpus, has_switches = math.max(cpus, (event.cpu or 0) + 1), has_switches or event[1] == "switch"
  end
  for _, type in ipairs(types) do
    type.attr, type.ids = self:attr(type, has_switches), self:pack("i8", type.id)
    tracepoints[#tracepoints + 1] = type.tracepoint
  end
  self:add(encode:pipe_head(types))
  self:add(encode:feature_records(types, {
    [abi.FEATURE.TRACING_DATA] = tracepoints[1] and encode:tracing_data(tracepoints),
    [abi.FEATURE.HOSTNAME] = events.hostname and encode:string(events.hostname),
    [abi.FEATURE.ARCH] = encode:string(events.arch or "x86_64"),
    [abi.FEATURE.NR_CPUS] = encode:cpu_counts(cpus, cpus),
  }))
end

function Writer:event(event, type)
  for key in pairs(event) do
    if not (key == 1 or key == "pid" or key == "comm" or SAMPLE[key]) then error(("no such key: %s"):format(key), 0) end
  end
  self.time = event.time or self.time + 1000
  local tid = event.tid or event.pid or 1
  local at = { time = self.time, cpu = event.cpu or 0, pid = event.pid or self.pids[tid] or tid, tid = tid, id = 1 }
  at.comm, self.pids[tid] = event.comm, at.pid
  if event[1] ~= "comm" and event.comm and event.comm ~= self.comms[tid] then sidebands.comm(self, at, {}) end
  if type then return self:sample(type, event, at) end
  sidebands[event[1]](self, at, event.fields or {})
end

---@param events perf.testing.Events
---@param binary_path string where the recording says that its named functions are
---@return string recording
---@return string? binary if any function was named
function recording.encode(events, binary_path)
  local writer = setmetatable({
    encode = new_encoder(events.big_endian and ">" or "<"), time = 0, comms = {}, pids = {}, mapped = {}, python = {},
    binary = new_binary(), binary_path = binary_path,
  }, Writer)
  local types = types_of(events)
  writer:header(events, types)
  for i, event in ipairs(events) do
    local ok, problem = pcall(writer.event, writer, event, types[event[1]])
    if not ok then error(("event %d (%s): %s"):format(i, event[1], tostring(problem):gsub("^.-:%d+: ", "")), 0) end
  end
  return table.concat(writer), #writer.binary.names > 0 and writer.binary:encode() or nil
end

return recording
