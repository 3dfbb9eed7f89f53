-- The bytes of perf.data, in this machine's byte order: all that the recorder writes and the kernel does not.
local abi = require "perf.format.abi"
local failure = require "perf.runtime.failure"

local format = {}

local pack, padded, MISC = string.pack, abi.padded, abi.MISC
local FILE_HEADER_SIZE, PIPE_HEADER_SIZE, SECTION_SIZE, MAX_RECORD_SIZE = 104, 16, 16, 0xfff8
local PROT_EXEC = 4

-- The sample id that ends each of the kernel's kinds of record. Zeros say that it comes before everything.
local TRAILER = ("\0"):rep(32)

local function record(kind, misc, body)
  return abi.record("=", kind, misc, body)
end

local function each(list, encode)
  local parts = {}
  for i, item in ipairs(list) do parts[i] = encode(item) end
  return table.concat(parts)
end

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do keys[#keys + 1] = key end
  table.sort(keys)
  return keys
end

local function word(value)
  return pack("=i8", value)
end

-- Records for what existed before the recording.

---@param pid integer
---@param tid integer
---@param parent integer
---@param name string
---@return string
function format.thread(pid, tid, parent, name)
  return record("FORK", MISC.FORK_EXEC, pack("=i4i4i4i4i8", pid, parent, tid, parent, 0) .. TRAILER)
    .. record("COMM", 0, padded(pack("=i4i4z", pid, tid, name:sub(1, 15))) .. TRAILER)
end

---@class perf.record.Mapping
---@field pid integer
---@field start integer
---@field size integer
---@field offset integer
---@field path string
---@field prot integer
---@field flags integer
---@field build_id? string
---@field major integer
---@field minor integer
---@field inode integer

---@param map perf.record.Mapping
---@return string
function format.mapping(map)
  local misc = MISC.USER | (map.prot & PROT_EXEC == 0 and MISC.MMAP_DATA or 0)
    | (map.build_id and MISC.MMAP_BUILD_ID or 0)
  local identity = map.build_id and pack("=Bxxxc20", #map.build_id, map.build_id)
    or pack("=I4I4i8i8", map.major, map.minor, map.inode, 0)
  local body = pack("=i4i4 i8i8i8 c24 I4I4z", map.pid, map.pid, map.start, map.size, map.offset, identity, map.prot,
    map.flags, map.path)
  return record("MMAP2", misc, padded(body) .. TRAILER)
end

---In the older kind of record, which is the only one that `perf sched` reads.
---@param name string
---@param start integer
---@param size integer
---@param offset integer
---@return string
function format.kernel_mapping(name, start, size, offset)
  return record("MMAP", MISC.KERNEL, padded(pack("=i4i4i8i8i8z", -1, 0, start, size, offset, name)) .. TRAILER)
end

---What `perf stat record` says before its counts.
---@param cpus integer[]
---@param threads integer[]
---@param interval_ms integer
---@return string
function format.counting(cpus, threads, interval_ms)
  local aggregate_globally, interval, scaled = word(0) .. word(1), word(1) .. word(interval_ms), word(2) .. word(1)
  local thread_map = word(#threads) .. each(threads, function(tid) return pack("=i8c16", tid, "") end)
  if #thread_map + 8 > MAX_RECORD_SIZE then
    failure.raise(("cannot count on as many as %d threads"):format(#threads))
  end
  return record("THREAD_MAP", 0, thread_map)
    .. record("CPU_MAP", 0, pack("=I2I2", 0, #cpus) .. each(cpus, function(cpu) return pack("=i2", cpu) end))
    .. record("STAT_CONFIG", 0, word(3) .. aggregate_globally .. interval .. scaled)
end

-- Feature sections.

---@param text string
---@return string
function format.string(text)
  return pack("=s4", padded(text .. "\0"))
end

---@param list string[]
---@return string
function format.strings(list)
  return pack("=I4", #list) .. each(list, format.string)
end

---@alias perf.record.Binaries table<string, { build_id: string, cpumode: integer }> by path

---The section, which consists of records.
---@param binaries perf.record.Binaries
---@return string?
function format.build_ids(binaries)
  return next(binaries) and each(sorted_keys(binaries), function(path)
    local id = binaries[path].build_id
    return record("BUILD_ID", binaries[path].cpumode | MISC.BUILD_ID_SIZE, pack("=i4c20Bxxxz", -1, id, #id, path))
  end)
end

---@param events perf.record.Event[]
---@return string
function format.event_descriptions(events)
  return pack("=I4I4", #events, abi.ATTR_SIZE) .. each(events, function(event)
    return event.attr .. pack("=I4", #event.ids // 8) .. format.string(event.name) .. event.ids
  end)
end

-- Whole heads and tails. `features` maps a feature's number to its section.

local function feature_record(number, section)
  if number == abi.FEATURE.BUILD_ID then return section end
  if number == abi.FEATURE.TRACING_DATA then return abi.tracing_record("=", section) end
  return #section + 16 <= MAX_RECORD_SIZE and record("FEATURE", 0, word(number) .. section) or ""
end

---The events' names and the features as records, which is how a pipe has them.
---@param events perf.record.Event[]
---@param features table<integer, string>
---@return string
function format.feature_records(events, features)
  return each(events, function(event)
    return abi.name_record("=", string.unpack("=i8", event.ids), event.name)
  end) .. each(sorted_keys(features), function(number) return feature_record(number, features[number]) end)
end

---@param events perf.record.Event[]
---@return string
function format.pipe_head(events)
  return word(abi.MAGIC) .. word(PIPE_HEADER_SIZE) .. each(events, function(event)
    return record("ATTR", 0, event.attr .. event.ids:sub(1, 8))
  end)
end

---The header, the attrs and their ids. Its size depends on the events alone.
---@param events perf.record.Event[]
---@param data { offset: integer, size: integer }
---@param features table<integer, string>
---@return string
function format.file_head(events, data, features)
  local ids = each(events, function(event) return event.ids end)
  local ids_at, present = FILE_HEADER_SIZE, 0
  local attrs = each(events, function(event)
    ids_at = ids_at + #event.ids
    return event.attr .. word(ids_at - #event.ids) .. word(#event.ids)
  end)
  for number in pairs(features) do present = present | 1 << number end
  return pack("=i8i8i8 i8i8 i8i8 c16 c32", abi.MAGIC, FILE_HEADER_SIZE, abi.ATTR_SIZE + SECTION_SIZE, ids_at, #attrs,
    data.offset, data.size, "", word(present)) .. ids .. attrs
end

---The feature sections and their index, to be written at an offset.
---@param features table<integer, string>
---@param offset integer
---@return string
function format.file_tail(features, offset)
  local numbers = sorted_keys(features)
  offset = offset + SECTION_SIZE * #numbers
  return each(numbers, function(number)
    offset = offset + #features[number]
    return word(offset - #features[number]) .. word(#features[number])
  end) .. each(numbers, function(number) return features[number] end)
end

return format
