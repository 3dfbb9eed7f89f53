-- Encodes made-up events as perf.data, in the form that `perf record -o -` writes. See perf_event_open(2).
local abi = require "perf.format.abi"
local new_binary = require "perf.testing.binary"
local tracepoint = require "perf.testing.tracepoint"

local recording = {}

local MISC, TYPE, padded = abi.MISC, abi.TYPE, abi.padded

-- By the key of an event that asks for it.
local SAMPLE = { fields = abi.SAMPLE.RAW }
for key in ("ip tid time addr callchain cpu period weight data_src phys_addr"):gmatch "%S+" do
  SAMPLE[key] = abi.SAMPLE[key:upper()]
end
local ALWAYS = abi.SAMPLE.IDENTIFIER | SAMPLE.ip | SAMPLE.tid | SAMPLE.time | SAMPLE.cpu | SAMPLE.period
local CONTEXT = { [MISC.KERNEL] = -128, [MISC.USER] = -512 }
local COUNTERS = {
  cycles = { TYPE.HARDWARE, 0 }, instructions = { TYPE.HARDWARE, 1 }, ["cpu-clock"] = { TYPE.SOFTWARE, 0 },
  ["task-clock"] = { TYPE.SOFTWARE, 1 }, ["page-faults"] = { TYPE.SOFTWARE, 2 }, dummy = { TYPE.SOFTWARE, 9 },
}
local BINARY_START, BINARY_SIZE = 0x7e0000000000, 1 << 30

local function mode_of(address) return address < 0 and MISC.KERNEL or MISC.USER end

local Writer = {}
Writer.__index = Writer

function Writer:pack(format, ...) return string.pack(self.order .. format, ...) end

function Writer:record(kind, misc, body)
  self[#self + 1] = abi.record(self.order, kind, misc, body)
end

-- A record that is not a sample ends by saying who, when and where.
function Writer:sideband(kind, misc, body, at)
  self:record(kind, misc, padded(body) .. self:pack("i4i4i8i4xxxxi8", at.pid, at.tid, at.time, at.cpu, 1))
end

local sidebands = {}

function sidebands.comm(self, at, f)
  local tid, comm = f.tid or at.tid, f.comm or at.comm
  self.comms[tid] = comm
  if f.exec then self.mapped[f.pid or at.pid] = nil end
  self:sideband("COMM", f.exec and MISC.COMM_EXEC or 0, self:pack("i4i4z", f.pid or at.pid, tid, comm), at)
end

for _, kind in ipairs { "fork", "exit" } do
  sidebands[kind] = function(self, at, f)
    local pid, tid = f.pid or at.pid, f.tid or f.pid or at.tid
    self.comms[tid] = nil
    if pid == tid then self.mapped[pid] = nil end
    self:sideband(kind:upper(), 0, self:pack("i4i4i4i4i8", pid, f.ppid or at.pid, tid, f.ptid or at.tid, at.time), at)
  end
end

function sidebands.mmap(self, at, f)
  local READ_EXECUTE, PRIVATE = 5, 2
  local body = self:pack("i4i4i8i8i8c24I4I4z", f.pid or at.pid, f.tid or at.tid, f.start, f.size, f.offset or 0, "",
    f.prot or READ_EXECUTE, f.flags or PRIVATE, f.path)
  self:sideband("MMAP2", mode_of(f.start), body, at)
end

function sidebands.switch(self, at, f)
  local misc = (f.out and MISC.SWITCH_OUT or 0) | (f.preempted and MISC.SWITCH_OUT_PREEMPT or 0)
  local pid, tid = f.other_pid or f.other_tid, f.other_tid or f.other_pid
  self:sideband(tid and "SWITCH_CPU_WIDE" or "SWITCH", misc, tid and self:pack("i4i4", pid, tid) or "", at)
end

function sidebands.lost(self, at, f)
  self:sideband("LOST", 0, self:pack("i8i8", f.id or 1, f.count or 1), at)
end

-- The address of a frame that is given as one, or as a function's name.
function Writer:address(frame, at)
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
  local raw = type.tracepoint and type.tracepoint:payload(self.order, event.fields or {}, at.tid)
  self:record("SAMPLE", mode_of(ip), table.concat {
    self:pack("i8i8i4i4i8", type.id, ip, at.pid, at.tid, at.time),
    word "addr",
    self:pack("i4xxxxi8", at.cpu, event.period or 1),
    has "callchain" and self:callchain(event.callchain or { ip }, at) or "",
    raw and self:pack("s4", raw .. ("\0"):rep((4 - #raw) % 8)) or "",
    word "weight", word "data_src", word "phys_addr",
  })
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
  local declared = {}
  for name in pairs(formats) do declared[#declared + 1] = name end
  table.sort(declared)
  for _, name in ipairs(declared) do type_named(name) end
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
  local attr = abi.pack_attr(self.order, {
    type = counter[1], config = counter[2], sample_period = 1, sample_type = type.sample_type, sample_id_all = true,
    context_switch = has_switches,
  })
  self:record("ATTR", 0, attr .. self:pack("i8", type.id))
end

function Writer:text_feature(name, text)
  self:record("FEATURE", 0, self:pack("i8s4", abi.FEATURE[name], padded(text .. "\0")))
end

function Writer:header(events, types)
  local cpus, has_switches, tracepoints = events.cpus or 1, false, {}
  for _, event in ipairs(events) do
    cpus, has_switches = math.max(cpus, (event.cpu or 0) + 1), has_switches or event[1] == "switch"
  end
  self[1] = self:pack("i8i8", abi.MAGIC, 16)
  for _, type in ipairs(types) do
    self:attr(type, has_switches)
    tracepoints[#tracepoints + 1] = type.tracepoint
  end
  self:text_feature("ARCH", events.arch or "x86_64")
  if events.hostname then self:text_feature("HOSTNAME", events.hostname) end
  self:record("FEATURE", 0, self:pack("i8I4I4", abi.FEATURE.NR_CPUS, cpus, cpus))
  if #tracepoints > 0 then
    self[#self + 1] = abi.tracing_record(self.order, abi.tracing_data(self.order, tracepoints, tracepoint.TRACEFS))
  end
  for _, type in ipairs(types) do self[#self + 1] = abi.name_record(self.order, type.id, type.name) end
end

function Writer:event(event, type)
  for key in pairs(event) do
    if not (key == 1 or key == "pid" or key == "comm" or SAMPLE[key]) then error(("no such key: %s"):format(key), 0) end
  end
  self.time = event.time or self.time + 1000
  local tid = event.tid or event.pid or 1
  local at = { time = self.time, cpu = event.cpu or 0, pid = event.pid or self.pids[tid] or tid, tid = tid }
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
    order = events.big_endian and ">" or "<", time = 0, comms = {}, pids = {}, mapped = {},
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
