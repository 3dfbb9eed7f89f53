-- A timeline in the JSON Trace Event Format, which Perfetto and chrome://tracing open.
local core = require "perf.core"
local memo = require "perf.models.memo"
local quote = require("perf.escape").json

local trace = {}

local MADE_UP_IDS = 1 << 22 -- no kernel gives out a pid this high
local SECOND = 1000000000

---@class perf.Timeline.Trace
---@field private timeline perf.Timeline
---@field private out file*
---@field private earliest? fun(): integer
---@field private origin integer
---@field private events? perf.core.Trace once the origin is settled
---@field private tracks table<perf.Timeline.Lane, string> of the lanes that have events
---@field private quoted table<string, string>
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

---Begins a trace, to which spans can go while the timeline is still growing. Unless the timeline has an origin, times
---count from a whole second, so that they are easy to match with perf's.
---@param timeline perf.Timeline
---@param out file*
---@param earliest? fun(): integer a time that nothing still to come precedes; asked for when the first event is written
---@return perf.Timeline.Trace
function trace.open(timeline, out, earliest)
  out:write('{"displayTimeUnit":"ns","traceEvents":[\n{"ph":"M","pid":0,"name":"trace_name","args":{"name":',
    quote(timeline.title), "}}")
  return setmetatable({
    timeline = timeline, out = out, earliest = earliest, tracks = memo(track), quoted = memo(quote),
  }, Writer)
end

---@private
---@return perf.core.Trace
function Writer:settle_origin()
  local first = self.earliest and self.earliest() or math.maxinteger
  for _, lane in ipairs(self.timeline.lanes) do first = math.min(first, lane.spans:extent() or first) end
  for _, gap in ipairs(self.timeline.gaps) do first = math.min(first, gap.start) end
  self.origin = self.timeline.origin or first == math.maxinteger and 0 or first // SECOND * SECOND
  self.events = core.trace.new(self.out, self.origin)
  return self.events
end

-- Lanes may be renamed or hidden, so this is done before each batch of spans.
local function define_numbers(events, timeline, quoted)
  for number, style in ipairs(timeline.styles) do
    events:define_style(number, quoted[style.name], quoted[style.detail or "detail"], quoted[style.value or "value"],
      style.arrow and quoted[style.detail or style.name] or nil, style.vary)
  end
  for number in ipairs(timeline.details) do
    local text, lane = timeline:detail(number)
    events:define_detail(number, quoted[text], lane and not is_hidden(lane) and track(lane) or nil)
  end
end

---Moves the spans so far out of the timeline and into the trace.
function Writer:drain()
  self:write_spans()
  for _, lane in ipairs(self.timeline.lanes) do lane.spans:clear() end
end

---@private
function Writer:write_spans()
  local events = self.events or self:settle_origin()
  define_numbers(events, self.timeline, self.quoted)
  for _, lane in ipairs(self.timeline.lanes) do
    if #lane.spans > 0 and not is_hidden(lane) then
      if lane.unit then
        events:write_counter(lane.spans, quote(lane:full_name()), quote(lane.unit), self.tracks[lane])
      else
        events:write_slices(lane.spans, self.tracks[lane])
      end
    end
  end
end

---Writes something that happened at one moment.
---@param lane perf.Timeline.Lane
---@param time integer
---@param name string
---@param args string|perf.Event a JSON object, or a tracepoint for its fields
function Writer:instant(lane, time, name, args)
  local events = self.events or self:settle_origin()
  events:write_instant(time, self.quoted[name], args, self.tracks[lane])
end

---@private
function Writer:write_names()
  local named = {}
  for _, lane in ipairs(self.timeline.lanes) do
    local is_used = rawget(self.tracks, lane)
    if is_used and not named[lane.group] then
      named[lane.group] = true
      self.out:write((',\n{"ph":"M","pid":%d,"name":"process_name","args":{"name":%s}}'):format(
        pid_of(lane.group), quote(lane.group.name)))
    end
    if is_used and not lane.unit then
      self.out:write((',\n{"ph":"M",%s,"name":"thread_name","args":{"name":%s}}'):format(
        track(lane), quote(lane:full_name())))
    end
  end
end

---Writes the remaining spans, the gaps, the names and the origin.
function Writer:close()
  self:write_spans()
  for _, gap in ipairs(self.timeline.gaps) do
    self.events:write_instant(gap.start, quote(gap.text), ('{"duration_ns":%d}'):format(gap.stop - gap.start))
  end
  self.events:finish()
  self:write_names()
  -- As text, which a reader of JSON does not round.
  self.out:write(('\n],"otherData":{"origin_ns":"%d"}}\n'):format(self.origin))
end

---@param timeline perf.Timeline
---@param out file*
function trace.write(timeline, out)
  trace.open(timeline, out):close()
end

return trace
