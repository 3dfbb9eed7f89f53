-- A timeline as part of a page: its data, and the viewer in assets/timeline.
local asset = require "perf.asset"
local json = require "perf.json"

local html = {}

-- With its totals, a lane can be sorted before the page has unpacked its spans.
local function describe_lane(lane, layout)
  local length, totals, start = layout.last - layout.first, {}, lane.spans:extent()
  for style, shares in pairs(lane.unit and {} or lane:coverage(layout.first, length, 1)) do
    totals[tostring(style)] = math.floor(shares[1] * length + 0.5)
  end
  return {
    id = lane.id, name = lane.name, tid = lane.tid, note = lane.note, parent = lane.parent and lane.parent.id,
    unit = lane.unit, peak = layout.peaks[lane.unit], count = #lane.spans, totals = totals,
    start = start and start - layout.origin,
  }
end

local function describe(timeline, layout)
  local origin, groups, details, gaps = layout.origin, {}, {}, {}
  for i, section in ipairs(layout.sections) do
    local group, lanes = section.group, {}
    for j, lane in ipairs(section.lanes) do lanes[j] = describe_lane(lane, layout) end
    groups[i] = {
      id = group.id, name = group.name, pid = group.pid, pinned = group.pinned, heading = section.heading,
      lanes = lanes,
    }
  end
  for number in ipairs(timeline.details) do
    local text, lane, stack = timeline:detail(number)
    details[number] = { text = text, lane = lane and lane.id, stack = stack }
  end
  for i, gap in ipairs(timeline.gaps) do
    gaps[i] = { start = gap.start - origin, stop = gap.stop - origin, text = gap.text }
  end
  return {
    origin = tostring(origin), first = layout.first - origin, last = layout.last - origin,
    styles = timeline.styles, groups = groups, details = details, gaps = gaps,
  }
end

---@param timeline perf.Timeline
---@param out file*
function html.write(timeline, out)
  local layout = timeline:layout()
  if #layout.sections == 0 then
    out:write "<p>Nothing to draw.</p>\n"
    return
  end
  out:write('<div class="timeline">\n<style>', asset.read "timeline/style.css", "</style>\n",
    asset.read "timeline/controls.html",
    '<script type="application/json">', json.encode(describe(timeline, layout)), "</script>\n")
  for _, section in ipairs(layout.sections) do
    for _, lane in ipairs(section.lanes) do
      out:write '<script type="text/plain" class="spans">'
      lane.spans:write_packed(out, layout.first)
      out:write "</script>\n"
    end
  end
  out:write(asset.script "timeline/main.js", "</div>\n")
end

return html
