-- The text of --header: what a recording says about itself, worded as perf words it.
local abi = require "perf.format.abi"
local describe_attr = require "perf.cli.attr"

---Reads a feature section from its start. Reading past the end is an error.
---@class perf.SectionReader
---@field bytes string
---@field order string
---@field at integer
local Reader = {}
Reader.__index = Reader

function Reader:unpack(format)
  local value
  value, self.at = string.unpack(self.order .. format, self.bytes, self.at)
  return value
end

function Reader:u32() return self:unpack "I4" end
function Reader:i32() return self:unpack "i4" end
function Reader:u64() return self:unpack "i8" end
function Reader:string() return self:unpack("s4"):match "^[^\0]*" end
function Reader:has_more() return self.at <= #self.bytes end

---A count, then that many items.
function Reader:list(read_item)
  local items = {}
  for i = 1, self:u32() do items[i] = read_item(self) end
  return items
end

local function seconds(ns)
  return ("%d.%06d"):format(ns // 1000000000, ns % 1000000000 // 1000)
end

local function ranges(numbers)
  local parts, first = {}, 1
  for i, number in ipairs(numbers) do
    if numbers[i + 1] ~= number + 1 then
      parts[#parts + 1] = i == first and number or numbers[first] .. "-" .. number
      first = i + 1
    end
  end
  return table.concat(parts, ",")
end

local function size_with_unit(size)
  local unit = 1
  while size >= 2048 and unit < 4 do size, unit = size // 1024, unit + 1 end
  return size .. ("BKMG"):sub(unit, unit)
end

-- Each function from here on takes `say`, a reader of its section, and the session. What the engine has parsed
-- is taken from the session, so the reader is for the sections that are only ever printed.

local function titled(title, key)
  return function(say, _, session) say("%s : %s", title, session.header[key] or "") end
end

local function saying(text)
  return function(say) say(text) end
end

local function cpu_counts(say, _, session)
  say("nrcpus online : %d", session.header.cpus_online or 0)
  say("nrcpus avail : %d", session.header.cpus or 0)
end

local function total_memory(say, _, session)
  say("total memory : %d kB", session.header.memory_kb or 0)
end

local function command_line(say, _, session)
  local words = {}
  for i, word in ipairs(session.header.command_line) do words[i] = word:gsub("'", "\\'") .. " " end
  say("cmdline : %s", table.concat(words))
end

local function events(say, reader, session)
  for _, event in ipairs(session.events) do
    local ids = #event.ids > 0 and (", id = { %s }"):format(table.concat(event.ids, ", ")) or ""
    say("event : name = %s, %s%s", event.name, ids, describe_attr(reader.order, event.attr.bytes))
  end
end

local function cpu_topology(say, reader, session)
  local sockets, threads = reader:list(Reader.string), reader:list(Reader.string)
  local cpus = {}
  for i = 1, reader:has_more() and session.header.cpus or 0 do
    cpus[i] = { core = reader:i32(), socket = reader:i32() }
  end
  local dies = reader:has_more() and reader:list(Reader.string) or {}

  for _, siblings in ipairs(sockets) do say("sibling sockets : %s", siblings) end
  for _, siblings in ipairs(dies) do say("sibling dies    : %s", siblings) end
  for _, siblings in ipairs(threads) do say("sibling threads : %s", siblings) end
  for i, cpu in ipairs(cpus) do
    local die = #dies > 0 and ("Die ID %d, "):format(reader:i32()) or ""
    say("CPU %d: Core ID %d, %sSocket ID %d", i - 1, cpu.core, die, cpu.socket)
  end
  if #cpus == 0 then say "Core ID and Socket ID information is not available" end
end

local function numa_topology(say, reader)
  for _ = 1, reader:u32() do
    local node = reader:u32()
    say("node%d meminfo  : total = %d kB, free = %d kB", node, reader:u64(), reader:u64())
    say("node%d cpu list : %s", node, reader:string())
  end
end

local function joined(items)
  return #items > 0 and table.concat(items, ", ") or "not available"
end

local function pmu_mappings(say, reader)
  say("pmu mappings: %s", joined(reader:list(function()
    local number = reader:u32()
    return reader:string() .. " = " .. number
  end)))
end

local function groups(say, reader, session)
  for _ = 1, reader:u32() do
    local name, leader, names = reader:string(), reader:u32(), {}
    for i = 1, reader:u32() do names[i] = session.events[leader + i].name end
    if #names > 1 then say("group: %s{%s}", name == "{anon_group}" and "" or name, table.concat(names, ",")) end
  end
end

local function caches(say, reader)
  assert(reader:u32() == 1)
  say "CPU cache info:"
  for _ = 1, reader:u32() do
    local level = reader:u32()
    reader:unpack "c12" -- line size, sets and ways
    say(" L%d %-15s %8s [%s]", level, reader:string(), reader:string(), reader:string())
  end
end

local function sample_times(say, _, session)
  local first, last = session.header.first_time or 0, session.header.last_time or 0
  say("time of first sample : %s", seconds(first))
  say("time of last sample : %s", seconds(last))
  say("sample duration : %10.3f ms", (last - first) / 1e6)
end

local function read_bitmap(reader)
  local set, word = {}, 0
  for bit = 0, reader:u64() - 1 do
    if bit % 64 == 0 then word = reader:u64() end
    if word >> bit % 64 & 1 == 1 then set[#set + 1] = bit end
  end
  return set
end

local function memory_topology(say, reader)
  assert(reader:u64() == 1)
  local block_size, count = reader:u64(), reader:u64()
  say("memory nodes (nr %d, block size 0x%x):", count, block_size)
  for _ = 1, count do
    local node = reader:u64()
    reader:u64() -- the bitmap's size, which it repeats
    local blocks = read_bitmap(reader)
    say(" %3d [%s]: %s", node, size_with_unit(block_size * #blocks), ranges(blocks))
  end
end

-- Each is a bpf_prog_info whose arrays follow it, with offsets in place of its pointers.
local function bpf_programs(say, reader)
  for _ = 1, reader:u32() do
    local info_size, arrays_size = reader:u32(), reader:u32()
    reader:u64() -- which arrays there are
    local info, arrays = reader:unpack("c" .. info_size), reader:unpack("c" .. arrays_size)
    local function at(bytes, offset, format) return (string.unpack(reader.order .. format, bytes, offset + 1)) end

    local name = at(info, 64, "c16"):match "^[^\0]*"
    for i = 0, at(info, 104, "I4") - 1 do
      say("bpf_prog_info %d: bpf_prog_%016x%s addr 0x%x size %d", at(info, 4, "I4"),
        at(arrays, at(info, 184, "i8") + 8 * i, ">i8"), name ~= "" and "_" .. name or "",
        at(arrays, at(info, 112, "i8") + 8 * i, "i8"), at(arrays, at(info, 120, "i8") + 4 * i, "I4"))
    end
  end
end

local function bpf_types(say, reader)
  for _ = 1, reader:u32() do
    say("btf info of id %d", reader:u32())
    reader:string()
  end
end

local function compression(say, reader)
  reader:u32() -- version
  say("compressed : %s, level = %d, ratio = %d", reader:u32() == 1 and "Zstd" or "Unknown", reader:i32(), reader:i32())
end

local function read_capabilities(reader)
  return joined(reader:list(function() return reader:string() .. "=" .. reader:string() end))
end

local function pmu_capabilities(say, reader)
  for _ = 1, reader:u32() do
    local capabilities = read_capabilities(reader)
    say("%s pmu capabilities: %s", reader:string(), capabilities)
  end
end

local function clock_name(id)
  for name, number in pairs(abi.CLOCKS) do
    if number == id then return name end
  end
  return "(not found)"
end

local function clock_data(say, _, session)
  local clock = session.header.clock
  local name, wall = clock_name(clock.id), seconds(clock.wall_ns)
  say("clockid: %s (%d)", name, clock.id)
  say("reference time: %s%s = %s (TOD) = %d.%09d (%s)", os.date("%F %T", clock.wall_ns // 1000000000),
    wall:match "%..*", wall, clock.clock_ns // 1000000000, clock.clock_ns % 1000000000, name)
end

local function hybrid_topology(say, reader)
  say "hybrid cpu system:"
  for _ = 1, reader:u32() do say("%s cpu list : %s", reader:string(), reader:string()) end
end

local DESCRIBE = {
  HOSTNAME = titled("hostname", "hostname"),
  OS_RELEASE = titled("os release", "os_release"),
  VERSION = titled("perf version", "version"),
  ARCH = titled("arch", "arch"),
  NR_CPUS = cpu_counts,
  CPU_DESC = titled("cpudesc", "cpu_description"),
  CPU_ID = titled("cpuid", "cpu_id"),
  TOTAL_MEM = total_memory,
  CMDLINE = command_line,
  EVENT_DESC = events,
  CPU_TOPOLOGY = cpu_topology,
  NUMA_TOPOLOGY = numa_topology,
  BRANCH_STACK = saying "contains samples with branch stack",
  PMU_MAPPINGS = pmu_mappings,
  GROUP_DESC = groups,
  AUXTRACE = saying "contains AUX area data (e.g. instruction trace)",
  STAT = saying "contains stat data",
  CACHE = caches,
  SAMPLE_TIME = sample_times,
  MEM_TOPOLOGY = memory_topology,
  CLOCKID = function(say, reader) say("clockid frequency: %d MHz", reader:u64() * 1000) end,
  DIR_FORMAT = function(say, reader) say("directory data version : %d", reader:u64()) end,
  BPF_PROG_INFO = bpf_programs,
  BPF_BTF = bpf_types,
  COMPRESSED = compression,
  CPU_PMU_CAPS = function(say, reader) say("cpu pmu capabilities: %s", read_capabilities(reader)) end,
  CLOCK_DATA = clock_data,
  HYBRID_TOPOLOGY = hybrid_topology,
  PMU_CAPS = pmu_capabilities,
}

local LAST_DESCRIBED = abi.FEATURE.PMU_CAPS
local NEEDS_I = { CPU_TOPOLOGY = true, NUMA_TOPOLOGY = true, CACHE = true, MEM_TOPOLOGY = true, HYBRID_TOPOLOGY = true }
local PERFS_NAMES = { OS_RELEASE = "OSRELEASE", NR_CPUS = "NRCPUS", CPU_DESC = "CPUDESC", CPU_ID = "CPUID" }

local FEATURE_NAMES = {}
for name, number in pairs(abi.FEATURE) do FEATURE_NAMES[number] = name end

---@param session perf.Session
---@param in_full boolean? with the long features
---@return string
return function(session, in_full)
  local header = session.header
  local file = not header.pipe and header.file
  local lines, missing = {}, {}
  local function say(format, ...) lines[#lines + 1] = "# " .. format:format(...) .. "\n" end

  say "========"
  if file then
    if file.modified then say("captured on    : %s", os.date("%a %b %e %T %Y", file.modified)) end
    say "header version : 1"
    say("data offset    : %d", file.data_offset)
    say("data size      : %d", file.data_size)
    say("feat offset    : %d", file.data_offset + file.data_size)
  end
  for number = 1, LAST_DESCRIBED do
    local feature = FEATURE_NAMES[number]
    local name, describe = PERFS_NAMES[feature] or feature, DESCRIBE[feature]
    local reader = { bytes = header.features[number], at = 1, order = header.big_endian and ">" or "<" }
    if not reader.bytes then
      missing[#missing + 1] = name .. " "
    elseif NEEDS_I[feature] and not in_full then
      say("%s info available, use -I to display", name)
    elseif describe and not pcall(describe, say, setmetatable(reader, Reader), session) then
      say("%s: unable to read", name)
    end
  end
  if file then say("missing features: %s", table.concat(missing)) end
  say "========"
  return table.concat(lines) .. "#\n"
end
