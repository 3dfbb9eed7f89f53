-- Made-up recordings for the specs on profiles, and readers of the exports.
local json = require "dkjson"
local support = require "support"
local testing = require "perf.testing"

local profiles = {}

profiles.ODD = 'a;<b>"\n\27\xff</script>'

function profiles.recording(events) return testing.write(support.scratch() .. "/perf.data", events) end

-- A sample of so many milliseconds in process 10. Its frames come leaf first.
function profiles.sample(comm, tid, ms, ...)
  return { "cpu-clock", comm = comm, pid = 10, tid = tid, period = ms * 1000000, callchain = { ... } }
end

function profiles.usual()
  return profiles.recording {
    profiles.sample("app", 10, 1, "parse", "main"),
    profiles.sample("app", 10, 2, "walk", "walk", "main"),
    profiles.sample("app", 10, 3, "parse", "main"),
    profiles.sample("worker", 11, 4, "parse", "walk", "work"),
  }
end

-- A thread waits in the kernel: for 5 ms under `read`, and for 2 ms under `nap`.
function profiles.waits()
  local IN_KERNEL = -4096
  local function switch(ms, from, to, frames)
    return { "sched:sched_switch", time = ms * 1000000, tid = from, comm = from > 0 and "app" or "idle",
      callchain = frames, fields = { prev_comm = "app", prev_pid = from, prev_prio = 120, prev_state = 1,
        next_comm = "app", next_pid = to, next_prio = 120 } }
  end
  return profiles.recording {
    switch(1, 7, 0, { IN_KERNEL, "read", "load", "main" }), switch(6, 0, 7, { IN_KERNEL }),
    switch(7, 7, 0, { IN_KERNEL, "nap", "main" }), switch(9, 0, 7, { IN_KERNEL }),
  }
end

-- The path of a file that perfscript writes with these words.
function profiles.written(name, ...)
  local path = support.scratch() .. "/" .. name
  support.output("-o", path, ...)
  return path
end

-- Each sample of the Gecko export, as { thread, time, frames }. The frames are names, the leaf first.
function profiles.gecko_samples(...)
  local samples = {}
  for _, thread in ipairs(json.decode(support.output("-s", "export-gecko", ...)).threads) do
    local function get(name, index, column) return thread[name].data[index + 1][thread[name].schema[column] + 1] end
    for i = 0, #thread.samples.data - 1 do
      local frames, stack = {}, get("samples", i, "stack")
      while stack do
        frames[#frames + 1] = thread.stringTable[get("frameTable", get("stackTable", stack, "frame"), "location") + 1]
        stack = get("stackTable", stack, "prefix")
      end
      samples[#samples + 1] = { thread = thread, time = get("samples", i, "time"), frames = frames }
    end
  end
  return samples
end

-- How many samples of the Gecko export have each stack, "root;...;leaf".
function profiles.gecko_counts(...)
  local counts = {}
  for _, sample in ipairs(profiles.gecko_samples(...)) do
    local line
    for _, frame in ipairs(sample.frames) do line = frame:match "^%S*" .. (line and ";" .. line or "") end
    counts[line] = (counts[line] or 0) + 1
  end
  return counts
end

local function varints(bytes)
  local at = 1
  return function(skipped)
    at = at + (skipped or 0)
    if at > #bytes then return nil end
    local value, shift = 0, 0
    repeat
      local byte = bytes:byte(at)
      value, shift, at = value | (byte & 0x7f) << shift, shift + 7, at + 1
    until byte < 0x80
    return value, at
  end
end

-- The values of a protocol buffer's fields, by number.
function profiles.decode(bytes)
  local fields, read = {}, varints(bytes)
  local tag = read()
  while tag do
    local value, at = read()
    local size = tag & 7 == 2 and value
    fields[tag >> 3] = fields[tag >> 3] or {}
    table.insert(fields[tag >> 3], size and bytes:sub(at, at + size - 1) or value)
    tag = read(size)
  end
  return fields
end

-- The fields of the pprof export.
function profiles.pprof(...)
  local path = profiles.written("out.pb.gz", "-s", "export-pprof", ...)
  return profiles.decode(support.must({ "gzip", "-dc", path }).stdout)
end

-- Its weights by stack, "root;...;leaf".
function profiles.pprof_weights(...)
  local profile, names, locations, weights = profiles.pprof(...), {}, {}, {}
  for _, bytes in ipairs(profile[5] or {}) do
    local fields = profiles.decode(bytes)
    names[fields[1][1]] = profile[6][fields[2][1] + 1]
  end
  for _, bytes in ipairs(profile[4] or {}) do
    local fields, lines = profiles.decode(bytes), {}
    for _, line in ipairs(fields[4]) do table.insert(lines, 1, names[profiles.decode(line)[1][1]]) end
    locations[fields[1][1]] = table.concat(lines, ";")
  end
  for _, bytes in ipairs(profile[2] or {}) do
    local fields, frames = profiles.decode(bytes), {}
    for id in varints(fields[1][1]) do table.insert(frames, 1, locations[id]) end
    local line, read = table.concat(frames, ";"), varints(fields[2][1])
    weights[line] = (weights[line] or 0) + (read() and read())
  end
  return weights
end

return profiles
