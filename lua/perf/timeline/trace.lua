-- A timeline in the JSON Trace Event Format, which Perfetto and chrome://tracing open.
local core = require "perf.core"
local memo = require "perf.models.memo"
local quote = require("perf.escape").json

local trace = {}

local MADE_UP_IDS = 1 << 22 -- no kernel gives out a pid this high

-- What `spans:write_text` fills in.
local TRACK, START, LENGTH, VALUE, SERIAL = "\1", "\2", "\3", "\4", "\5"
local SLICE = ',\n{"ph":"X",' .. TRACK .. ',"ts":' .. START .. ',"dur":' .. LENGTH .. ',"name":%s,"cat":%s,"args":{%s}}'
local FLOW = ',\n{"ph":%s,%s,"ts":' .. START .. ',"id":' .. SERIAL .. ',"name":%s,"cat":"flow"}'
local COUNTER = ',\n{"ph":"C",' .. TRACK .. ',"ts":' .. START .. ',"name":%s,"args":{%s:' .. VALUE .. "}}"

---@class perf.Timeline.Trace
---@field private timeline perf.Timeline
---@field private out file*
---@field private serial integer
---@field private used table<perf.Timeline.Lane, true>
---@field private starts table<perf.Timeline.Lane, string> an instant's text, up to its time
---@field private names table<string, string> and from there to its arguments
local Writer = {}
Writer.__index = Writer

local function pid_of(group)
  return group.pid or MADE_UP_IDS + group.id
end

local function track(lane)
  return ('"pid":%d,"tid":%d'):format(pid_of(lane.group), lane.tid or 2 * MADE_UP_IDS + lane.id)
end

local function is_hidden(lane)
  return lane.hidden or lane.parent and lane.parent.hidden
end

local function microseconds(ns)
  return ("%d.%03d"):format(ns // 1000, ns % 1000)
end

local function compile(text)
  return ((text .. "\0"):gsub("([^\0-\5]*)(.)", function(literal, slot) return ("s4c1"):pack(literal, slot) end))
end

local function slice(timeline, key)
  local style, args = timeline.styles[key & 0xff], {}
  local detail, source = timeline:detail(key >> 9)
  if detail then args[1] = quote(style.detail or "detail") .. ":" .. quote(detail) end
  if key & 0x100 ~= 0 then args[#args + 1] = quote(style.value or "value") .. ":" .. VALUE end
  local text = SLICE:format(quote(style.vary and detail or style.name), quote(style.name), table.concat(args, ","))
  if not (style.arrow and source) or is_hidden(source) then return text end
  local name = quote(style.detail or style.name)
  return text .. FLOW:format('"s"', track(source), name) .. FLOW:format('"f","bp":"e"', TRACK, name)
end

local function counter_templates(lane)
  return memo(function() return compile(COUNTER:format(quote(lane:full_name()), quote(lane.unit))) end)
end

---Begins a trace, to which spans can go while the timeline is still growing.
---@param timeline perf.Timeline
---@param out file*
---@return perf.Timeline.Trace
function trace.open(timeline, out)
  out:write('{"displayTimeUnit":"ns","traceEvents":[\n{"ph":"M","pid":0,"name":"trace_name","args":{"name":',
    quote(timeline.title), "}}")
  return setmetatable({
    timeline = timeline, out = out, serial = 0, used = {},
    starts = memo(function(lane) return (',\n{"ph":"i","s":"t",%s,"ts":'):format(track(lane)) end),
    names = memo(function(name) return (',"name":%s,"args":'):format(quote(name)) end),
  }, Writer)
end

-- Lanes may be renamed, so templates last for one call.
---@private
function Writer:write_spans()
  local slices = memo(function(key) return compile(slice(self.timeline, key)) end)
  for _, lane in ipairs(self.timeline.lanes) do
    local count = #lane.spans
    if count > 0 and not is_hidden(lane) then
      lane.spans:write_text(self.out, lane.unit and counter_templates(lane) or slices, track(lane), self.serial)
      self.serial, self.used[lane] = self.serial + count, true
    end
  end
end

---Moves the spans so far out of the timeline and into the trace.
function Writer:drain()
  self:write_spans()
  for _, lane in ipairs(self.timeline.lanes) do lane.spans:clear() end
end

---Writes something that happened at one moment.
---@param lane perf.Timeline.Lane
---@param time integer
---@param name string
---@param args string|perf.Event a JSON object, or a tracepoint for its fields
function Writer:instant(lane, time, name, args)
  self.used[lane] = true
  core.spans.write_instant(self.out, self.starts[lane], time, self.names[name], args)
end

---Writes the remaining spans, the gaps and the names.
function Writer:close()
  local out, named = self.out, {}
  self:write_spans()
  for _, lane in ipairs(self.timeline.lanes) do
    local group = lane.group
    if self.used[lane] and not named[group] then
      named[group] = true
      out:write((',\n{"ph":"M","pid":%d,"name":"process_name","args":{"name":%s}}'):format(pid_of(group),
        quote(group.name)))
    end
    if self.used[lane] and not lane.unit then
      out:write((',\n{"ph":"M",%s,"name":"thread_name","args":{"name":%s}}'):format(track(lane),
        quote(lane:full_name())))
    end
  end
  for _, gap in ipairs(self.timeline.gaps) do
    out:write((',\n{"ph":"i","s":"g","pid":0,"tid":0,"ts":%s,"name":%s,"args":{"duration_ns":%d}}'):format(
      microseconds(gap.start), quote(gap.text), gap.stop - gap.start))
  end
  out:write "\n]}\n"
end

---@param timeline perf.Timeline
---@param out file*
function trace.write(timeline, out)
  trace.open(timeline, out):close()
end

return trace
