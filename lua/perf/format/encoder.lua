-- The bytes of perf.data, for the recorder and for perf.testing.
local abi = require "perf.format.abi"
local lists = require "perf.runtime.lists"

local padded, MISC = abi.padded, abi.MISC
local SECTION_SIZE, MAX_RECORD_SIZE = 16, 0xfff8
local PROT_EXEC = 4

---Who, when and where, as the end of each of the kernel's records says it.
---@alias perf.format.Origin { pid: integer, tid: integer, time: integer, cpu: integer, id: integer }

---@type perf.format.Origin
local BEFORE_EVERYTHING = { pid = 0, tid = 0, time = 0, cpu = 0, id = 0 }

---@class perf.format.Event
---@field name string
---@field attr? string packed
---@field ids? string packed

---@alias perf.format.Features table<integer, string> the section of each feature, by its number

---@class perf.format.Encoder
---@field order string one of string.pack's: "<", ">" or "="
local Encoder = {}
Encoder.__index = Encoder

local function each(list, encode)
  local parts = {}
  for i, item in ipairs(list) do parts[i] = encode(item) end
  return table.concat(parts)
end

---@param format string
---@return string
function Encoder:pack(format, ...)
  return string.pack(self.order .. format, ...)
end

-- Records.

---@param kind string a key of abi.RECORD
---@param misc integer
---@param body string
---@return string
function Encoder:record(kind, misc, body)
  return abi.record(self.order, kind, misc, body)
end

---One of the kernel's kinds of record, other than a sample.
---@param kind string
---@param misc integer
---@param body string
---@param at? perf.format.Origin
---@return string
function Encoder:sideband(kind, misc, body, at)
  at = at or BEFORE_EVERYTHING
  return self:record(kind, misc, padded(body) .. self:pack("i4i4i8i4xxxxi8", at.pid, at.tid, at.time, at.cpu, at.id))
end

---@param kind string "FORK" or "EXIT"
---@param task { pid: integer, tid: integer, ppid: integer, ptid: integer, existed: boolean? }
---@param at? perf.format.Origin
---@return string
function Encoder:task(kind, task, at)
  local body = self:pack("i4i4i4i4i8", task.pid, task.ppid, task.tid, task.ptid, at and at.time or 0)
  return self:sideband(kind, task.existed and MISC.FORK_EXEC or 0, body, at)
end

---@param task { pid: integer, tid: integer, comm: string, exec: boolean? }
---@param at? perf.format.Origin
---@return string
function Encoder:comm(task, at)
  return self:sideband("COMM", task.exec and MISC.COMM_EXEC or 0, self:pack("i4i4z", task.pid, task.tid, task.comm), at)
end

---@class perf.format.Mapping
---@field pid integer
---@field tid? integer
---@field start integer
---@field size integer
---@field offset integer
---@field path string
---@field prot integer
---@field flags integer
---@field kernel? boolean
---@field build_id? string
---@field major? integer
---@field minor? integer
---@field inode? integer

---@param map perf.format.Mapping
---@param at? perf.format.Origin
---@return string
function Encoder:mapping(map, at)
  local misc = (map.kernel and MISC.KERNEL or MISC.USER) | (map.prot & PROT_EXEC == 0 and MISC.MMAP_DATA or 0)
    | (map.build_id and MISC.MMAP_BUILD_ID or 0)
  local identity = map.build_id and self:pack("Bxxxc20", #map.build_id, map.build_id)
    or self:pack("I4I4i8i8", map.major or 0, map.minor or 0, map.inode or 0, 0)
  local body = self:pack("i4i4 i8i8i8 c24 I4I4z", map.pid, map.tid or map.pid, map.start, map.size, map.offset,
    identity, map.prot, map.flags, map.path)
  return self:sideband("MMAP2", misc, body, at)
end

---In the older kind of record, which is the only one that `perf sched` reads.
---@param name string
---@param start integer
---@param size integer
---@param offset integer
---@return string
function Encoder:kernel_mapping(name, start, size, offset)
  return self:sideband("MMAP", MISC.KERNEL, self:pack("i4i4i8i8i8z", -1, 0, start, size, offset, name))
end

---@param name string "QUALNAME:FILE"
---@param address integer
---@param at? perf.format.Origin
---@return string
function Encoder:python_function(name, address, at)
  local PYTHON = abi.PYTHON
  local body = self:pack("i8I4I2I2z", address, PYTHON.CODE_SIZE, PYTHON.KSYMBOL_TYPE, 0, PYTHON.NAME_PREFIX .. name)
  return self:sideband("KSYMBOL", 0, body, at)
end

---What `perf stat record` says before its counts. nil if there are too many threads for a record.
---@param cpus integer[]
---@param threads integer[]
---@param interval_ms integer
---@return string?
function Encoder:counting(cpus, threads, interval_ms)
  local AGGREGATION, GLOBALLY, INTERVAL, SCALED = 0, 1, 1, 2
  local thread_map = self:pack("i8", #threads) .. each(threads, function(tid) return self:pack("i8c16", tid, "") end)
  local cpu_map = self:pack("I2I2", 0, #cpus) .. each(cpus, function(cpu) return self:pack("i2", cpu) end)
  local settings = self:pack("i8 i8i8 i8i8 i8i8", 3, AGGREGATION, GLOBALLY, INTERVAL, interval_ms, SCALED, 1)
  if #thread_map + 8 > MAX_RECORD_SIZE then return nil end
  return self:record("THREAD_MAP", 0, thread_map) .. self:record("CPU_MAP", 0, cpu_map)
    .. self:record("STAT_CONFIG", 0, settings)
end

-- Feature sections.

---@param text string
---@return string
function Encoder:string(text)
  return self:pack("s4", padded(text .. "\0"))
end

---@param list string[]
---@return string
function Encoder:strings(list)
  return self:pack("I4", #list) .. each(list, function(text) return self:string(text) end)
end

---@param available integer
---@param online integer
---@return string
function Encoder:cpu_counts(available, online)
  return self:pack("I4I4", available, online)
end

---@alias perf.format.Binaries table<string, { build_id: string, cpumode: integer }> by path

---The section, which consists of records.
---@param binaries perf.format.Binaries
---@return string?
function Encoder:build_ids(binaries)
  return next(binaries) and each(lists.sorted_keys(binaries), function(path)
    local id, misc = binaries[path].build_id, binaries[path].cpumode | MISC.BUILD_ID_SIZE
    return self:record("BUILD_ID", misc, self:pack("i4c20Bxxxz", -1, id, #id, path))
  end)
end

---@param events perf.format.Event[]
---@return string
function Encoder:event_descriptions(events)
  return self:pack("I4I4", #events, abi.ATTR_SIZE) .. each(events, function(event)
    return event.attr .. self:pack("I4", #event.ids // 8) .. self:string(event.name) .. event.ids
  end)
end

---@param groups { leader: integer, size: integer }[] where each begins among the events, from 0
---@return string?
function Encoder:groups(groups)
  return groups[1] and self:pack("I4", #groups) .. each(groups, function(group)
    return self:string "{anon_group}" .. self:pack("I4I4", group.leader, group.size)
  end)
end

---@param level integer zstd's
---@param ratio integer
---@return string
function Encoder:compression(level, ratio)
  local VERSION, ZSTD, ROOM_FOR_ONE_RECORD = 0, 1, 1 << 19
  return self:pack("I4I4I4I4I4", VERSION, ZSTD, level, ratio, ROOM_FOR_ONE_RECORD)
end

---@class perf.format.Tracefs
---@field long_size integer
---@field page_size integer
---@field header_page string
---@field header_event string
---@field printk_formats string

-- What perf expects beside the formats, where no kernel says it.
---@type perf.format.Tracefs
local PLAIN_TRACEFS = {
  long_size = 8, page_size = 4096, header_event = "", printk_formats = "",
  header_page = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
    .. "\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
    .. "\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n",
}

---The TRACING_DATA section, as in trace-cmd.dat.v6(5), without ftrace's own formats, kallsyms and command lines.
---@param tracepoints { group: string, format: string }[]
---@param tracefs? perf.format.Tracefs
---@return string
function Encoder:tracing_data(tracepoints, tracefs)
  tracefs = tracefs or PLAIN_TRACEFS
  return self:pack("zBBI4", "\23\8\68tracing0.6", abi.is_big_endian(self.order) and 1 or 0, tracefs.long_size,
      tracefs.page_size)
    .. self:pack("zs8 zs8 I4I4", "header_page", tracefs.header_page, "header_event", tracefs.header_event, 0,
      #tracepoints)
    .. each(tracepoints, function(one) return self:pack("zI4s8", one.group, 1, one.format) end)
    .. self:pack("s4s4s8", "", tracefs.printk_formats, "")
end

-- Whole heads and tails.

local function feature_record(self, number, section)
  if number == abi.FEATURE.BUILD_ID then return section end
  if number == abi.FEATURE.TRACING_DATA then -- it follows a record that gives only its size
    return self:record("TRACING_DATA", 0, self:pack("I4", #padded(section))) .. padded(section)
  end
  return #section + 16 <= MAX_RECORD_SIZE and self:record("FEATURE", 0, self:pack("i8", number) .. section) or ""
end

---The features and the events' names as records, which is how a pipe has them.
---@param events perf.format.Event[]
---@param features perf.format.Features
---@return string
function Encoder:feature_records(events, features)
  local UPDATE_NAME = 2
  return each(lists.sorted_keys(features), function(number) return feature_record(self, number, features[number]) end)
    .. each(events, function(event)
      return self:record("EVENT_UPDATE", 0, self:pack("i8c8z", UPDATE_NAME, event.ids:sub(1, 8), event.name))
    end)
end

---@param events perf.format.Event[]
---@return string
function Encoder:pipe_head(events)
  return self:pack("i8i8", abi.MAGIC, abi.PIPE_HEADER_SIZE) .. each(events, function(event)
    -- Records have the first id of their event, but the counts in a sample have any.
    return self:record("ATTR", 0, event.attr .. event.ids:sub(1, MAX_RECORD_SIZE - 8 - #event.attr))
  end)
end

---The header, the attrs and their ids. Its size depends on the events alone.
---@param events perf.format.Event[]
---@param data { offset: integer, size: integer }
---@param features perf.format.Features
---@return string
function Encoder:file_head(events, data, features)
  local ids = each(events, function(event) return event.ids end)
  local ids_at, present = abi.FILE_HEADER_SIZE, 0
  local attrs = each(events, function(event)
    ids_at = ids_at + #event.ids
    return event.attr .. self:pack("i8i8", ids_at - #event.ids, #event.ids)
  end)
  for number in pairs(features) do present = present | 1 << number end
  return self:pack("i8i8i8 i8i8 i8i8 c16 i8c24", abi.MAGIC, abi.FILE_HEADER_SIZE, abi.ATTR_SIZE + SECTION_SIZE, ids_at,
    #attrs, data.offset, data.size, "", present, "") .. ids .. attrs
end

---The feature sections and their index, to be written at an offset.
---@param features perf.format.Features
---@param offset integer
---@return string
function Encoder:file_tail(features, offset)
  local numbers = lists.sorted_keys(features)
  offset = offset + SECTION_SIZE * #numbers
  return each(numbers, function(number)
    offset = offset + #features[number]
    return self:pack("i8i8", offset - #features[number], #features[number])
  end) .. each(numbers, function(number) return features[number] end)
end

---@param order string one of string.pack's: "<", ">" or "="
---@return perf.format.Encoder
return function(order)
  return setmetatable({ order = order }, Encoder)
end
