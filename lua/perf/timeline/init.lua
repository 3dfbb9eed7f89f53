-- Lanes of time spans, drawn as a page, an SVG picture, a terminal chart or a trace for Perfetto.
local core = require "perf.core"
local perf = require "perf"

---@class perf.Timeline.Style
---@field name string
---@field color string as "#rrggbb"
---@field busy? boolean it counts as activity, in the terminal chart and in sorting
---@field faint? boolean it is drawn thin, as a background state
---@field vary? boolean each detail has a colour of its own
---@field detail? string what a span's detail is, such as "function"
---@field value? string what a span's value is, such as "bytes"
---@field arrow? boolean the detail is the lane that caused the span
---@field queue? boolean the detail is the lane of what the span waits for, whose details are its holders' lanes
---@field mark? boolean it keeps a visible mark, however short it is and however crowded its lane
---@field partial? boolean it stands for many short spans, and its value is the nanoseconds that those cover

---@class perf.Timeline.Lane
---@field name string
---@field tid? integer
---@field rank? number its place in the group, if that is not by tid
---@field note? string shown on hover
---@field unit? string makes the lane a graph of its spans' values
---@field hidden? boolean
---@field lanes perf.Timeline.Lane[] those beneath it
---@field add fun(self, start: integer, stop: integer, style: integer, detail?: any, value?: integer)
---@field spans perf.core.Spans
---@field id integer
---@field group perf.Timeline.Group
---@field parent? perf.Timeline.Lane
local Lane = {}
Lane.__index = Lane

---@class perf.Timeline.Group
---@field name string
---@field pid? integer
---@field pinned? boolean it comes first, however the lanes are sorted
---@field lanes perf.Timeline.Lane[]
---@field id integer
---@field timeline perf.Timeline
local Group = {}
Group.__index = Group

---@class perf.Timeline
---@field title string
---@field selection? string the line that states that of its report
---@field caption? string what was recorded, where and when
---@field origin? integer the time from which everything counts, if not the start of the first span
---@field width integer of the SVG picture, in pixels
---@field styles perf.Timeline.Style[]
---@field groups perf.Timeline.Group[]
---@field lanes perf.Timeline.Lane[] all of them, by id
---@field gaps { start: integer, stop: integer, text: string }[]
---@field details any[]
---@field private numbers table<any, integer>
---@field private pool perf.core.SpanPool
local Timeline = {}
Timeline.__index = Timeline

local timeline = {}

local DRAWN = { text = "coarse", svg = "coarse", html = "exact", trace = "exact" }
local GRAINS_PER_PIXEL = 2

local function append(list, item)
  list[#list + 1] = item
  return #list
end

---Whether a timeline shows in the format that the running script was asked for.
---@return boolean
function timeline.wanted()
  return DRAWN[perf.context().format] ~= nil
end

---Unless `exact`, which follows from the script's format, spans too short to see are blurred to save memory.
---@param settings? { title?: string, width?: integer, exact?: boolean, origin?: integer }
---@return perf.Timeline
function timeline.new(settings)
  settings = settings or {}
  local width, exact = settings.width or 1400, settings.exact
  if exact == nil then exact = DRAWN[perf.context().format] ~= "coarse" end
  return setmetatable({
    title = settings.title or "Timeline",
    origin = settings.origin,
    width = width,
    pool = core.spans.new_pool(not exact and width * GRAINS_PER_PIXEL or nil),
    styles = {}, groups = {}, lanes = {}, gaps = {}, details = {}, numbers = {},
  }, Timeline)
end

---@param style perf.Timeline.Style
---@return integer style for `lane:add`
function Timeline:style(style)
  assert(style.name, "a style needs a name")
  assert(tostring(style.color):find "^#%x%x%x%x%x%x$", "a style needs a color such as #2f9e63")
  local number = append(self.styles, style)
  if style.partial then self.pool:make_partial(number) end
  return number
end

---@param group { name: string, pid?: integer, pinned?: boolean }
---@return perf.Timeline.Group
function Timeline:group(group)
  ---@cast group perf.Timeline.Group
  group.timeline, group.lanes, group.id = self, {}, append(self.groups, group)
  return setmetatable(group, Group)
end

local function new_lane(lane, group, parent)
  local owner = group.timeline
  lane.spans, lane.add = owner.pool:new_store(owner.numbers, owner.details, lane.unit ~= nil)
  lane.group, lane.parent, lane.lanes, lane.id = group, parent, {}, append(owner.lanes, lane)
  append((parent or group).lanes, lane)
  return setmetatable(lane, Lane)
end

---@param lane { name: string, tid?: integer, rank?: number, unit?: string, note?: string }
---@return perf.Timeline.Lane
function Group:lane(lane)
  return new_lane(lane, self)
end

---A lane that stays beneath this one.
---@param lane { name: string, unit?: string, note?: string }
---@return perf.Timeline.Lane
function Lane:lane(lane)
  assert(not self.parent, "lanes nest only one deep")
  return new_lane(lane, self.group, self)
end

---By style, the share that it covers of each of `width` columns, which are `dt` long and begin at `t0`.
---@param t0 integer
---@param dt number
---@param width integer
---@return table<integer, number[]>
function Lane:coverage(t0, dt, width)
  return self.spans:coverage(t0, dt, width)
end

---@return string
function Lane:label()
  return self.tid and ("%s %d"):format(self.name, self.tid) or self.name
end

---Its name, after its parent's label if it has one.
---@return string
function Lane:full_name()
  return self.parent and self.parent:label() .. " " .. self.name or self.name
end

---Marks a stretch, across all lanes, in which the picture cannot be trusted.
---@param start integer
---@param stop integer
---@param text string
function Timeline:gap(start, stop, text)
  append(self.gaps, { start = start, stop = stop, text = text })
end

---The detail with this number: its text, the lane that it is, and the folded stack that it has.
---@param number integer
---@return string?, perf.Timeline.Lane?, string?
function Timeline:detail(number)
  local detail = self.details[number]
  if getmetatable(detail) == Lane then return detail:label(), detail end
  if type(detail) == "table" and detail.text then return detail.text, nil, detail.stack end
  return detail and tostring(detail)
end

local function has_spans(lane)
  if lane.hidden then return false end
  for _, child in ipairs(lane.lanes) do
    if has_spans(child) then return true end
  end
  return #lane.spans > 0
end

local function by_rank(a, b)
  local x, y = a.rank or a.tid or 0, b.rank or b.tid or 0
  return x < y or x == y and a.id < b.id
end

local function shown_lanes(parent, lanes)
  table.sort(parent.lanes, by_rank)
  for _, lane in ipairs(parent.lanes) do
    if has_spans(lane) then
      append(lanes, lane)
      shown_lanes(lane, lanes)
    end
  end
  return lanes
end

---@class perf.Timeline.Layout
---@field sections { group: perf.Timeline.Group, lanes: perf.Timeline.Lane[], heading: boolean }[]
---@field first integer the origin, unless a span starts before that
---@field last integer
---@field origin integer
---@field peaks table<string, number> by unit, the level at which graphs fill their lanes

---What there is to draw, from the top: a lone lane needs no heading, and an empty one no room.
---@return perf.Timeline.Layout
function Timeline:layout()
  local sections, peaks, first, last = {}, {}, self.origin or math.maxinteger, math.mininteger
  for _, group in ipairs(self.groups) do
    local lanes, count = shown_lanes(group, {}), 0
    for _, lane in ipairs(lanes) do
      local start, stop, peak = lane.spans:extent()
      if lane.unit then peaks[lane.unit] = math.max(peaks[lane.unit] or 1, peak or 1) end
      if start then first, last = math.min(first, start), math.max(last, stop) end
      if not lane.parent then count = count + 1 end
    end
    if count > 0 then append(sections, { group = group, lanes = lanes, heading = count > 1 or not lanes[1].tid }) end
  end
  table.sort(sections, function(a, b)
    if (not a.group.pinned) ~= (not b.group.pinned) then return not b.group.pinned end
    if a.group.pid ~= b.group.pid then return (a.group.pid or -1) < (b.group.pid or -1) end
    return a.group.id < b.group.id
  end)
  if #sections == 0 then first, last = 0, 0 end
  return {
    sections = sections, peaks = peaks, first = first, last = math.max(last, first + 1), origin = self.origin or first,
  }
end

---@param format "text"|"html"|"svg"|"trace"
---@param out file*
function Timeline:write(format, out)
  assert(DRAWN[format], "a timeline is written as text, html, svg or trace")
  require("perf.timeline." .. format).write(self, out)
end

---Puts the timeline in a report: as a figure in text and HTML, and as the formats `svg` and `trace`.
---@param report any
function Timeline:report(report)
  local function writer(format)
    return function(out) self:write(format, out) end
  end
  report.has_timeline = true
  local sources = require "perf.report.sources"
  self.selection, self.caption = sources.selection_line(report.sources), sources.caption(report.sources)
  report:figure { title = self.title, text = writer "text", html = writer "html" }
  report:format("svg", writer "svg")
  report:format("trace", writer "trace")
end

return timeline
