-- Writes a profile as pprof's profile.proto. The small numbers beside values are its field numbers.
local core = require "perf.core"
local escape = require "perf.escape"
local memo = require "perf.models.memo"
local perf = require "perf"

local pprof = {}

local function varint(value)
  local low, high = value & 0x7f, value >> 7
  return high == 0 and string.char(low) or string.char(low | 0x80) .. varint(high)
end

local function number(field, value) return value and string.char(field << 3) .. varint(value) or "" end
local function bytes(field, text) return string.char(field << 3 | 2) .. varint(#text) .. text end

-- A table that numbers its keys from `first`, and adds a field to the profile for each.
local function numbered(parts, field, first, encode)
  local count = 0
  return memo(function(key)
    local id = first + count
    count = count + 1
    table.insert(parts, bytes(field, encode(key, id)))
    return id
  end)
end

---@class perf.PprofHead all but the samples
---@field parts string[] the profile's fields, which may come in any order
---@field strings table<string, integer>
---@field mappings table<string, integer> by path
---@field functions table<string, integer> by name, a zero byte and file

---@return perf.PprofHead
local function new_head()
  local parts = {}
  local strings = numbered(parts, 6, 0, function(text) return escape.utf8(text) end)
  assert(strings[""] == 0, "the format wants the empty string first")
  return {
    parts = parts,
    strings = strings,
    -- Addresses are within their binary, and the names are final: pprof must not look for the file.
    mappings = numbered(parts, 3, 1, function(path, id)
      local is_named = number(7, 1) .. number(8, 1) .. number(9, 1) .. number(10, 1)
      return number(1, id) .. number(3, -1) .. number(5, strings[path]) .. is_named
    end),
    functions = numbered(parts, 5, 1, function(key, id)
      local name, file = key:match "^(.*)\0(.*)$"
      return number(1, id) .. number(2, strings[name]) .. number(4, strings[file])
    end),
  }
end

-- The format wants the program to be the first mapping.
local function main_binary(frames)
  for _, frame in ipairs(frames) do
    local path = not frame.kernel and not frame.jit and frame.dso
    if path and path:find "^/" and not path:find "%.so%f[.%-\0]" then return path end
  end
end

-- A location is an address: the lines of the functions that were inlined there, innermost first, and then its own.
local function add_locations(head, frames)
  local lines = ""
  for id, frame in ipairs(frames) do
    local function_id = head.functions[(frame.symbol or frame.name) .. "\0" .. (frame.file or "")]
    lines = lines .. bytes(4, number(1, function_id) .. number(2, frame.line))
    if not frame.inlined then
      local place = number(2, head.mappings[frame.dso]) .. number(3, frame.address)
      table.insert(head.parts, bytes(4, number(1, id) .. place .. lines))
      lines = ""
    end
  end
end

local function encode_labels(strings, labels)
  local encoded = ""
  for _, label in ipairs(labels) do
    local key, value = label[1], label[2]
    if value then encoded = encoded .. bytes(3, number(1, strings[key]) .. number(2, strings[tostring(value)])) end
  end
  return encoded
end

---@class perf.PprofSettings
---@field labels [string, string|integer|nil][][] for each group, which is an index here, pairs of key and value
---@field started_ns integer? since the epoch
---@field duration_ns integer?

--- Each sample has a count and a weight.
---@param out file*
---@param profile perf.Profile attached, by address
---@param settings perf.PprofSettings
function pprof.write(out, profile, settings)
  if core.system.terminal(out) then perf.fail "a pprof profile is not text: name a file with -o" end
  local head, labels, frames, has_truncated = new_head(), {}, profile.tally:frames()
  local function value_type(name, unit) return number(1, head.strings[name]) .. number(2, head.strings[unit]) end
  local count = value_type("samples", "count")
  local weight = value_type(profile.event or "events", profile.unit == "ns" and "nanoseconds" or "count")

  local _ = head.mappings[main_binary(frames)]
  if has_truncated then table.insert(frames, { name = "[truncated]" }) end
  add_locations(head, frames)
  for group, given in ipairs(settings.labels) do labels[group] = encode_labels(head.strings, given) end
  table.insert(head.parts, bytes(1, count) .. bytes(1, weight) .. bytes(11, weight))
  table.insert(head.parts, number(9, settings.started_ns) .. number(10, settings.duration_ns))
  profile.tally:write_pprof(out, table.concat(head.parts), labels)
end

return pprof
