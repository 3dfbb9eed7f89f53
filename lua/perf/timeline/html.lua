-- A timeline as part of a page: its data, and the viewer that assets/timeline*.js make of it.
local asset = require "perf.asset"
local json = require "perf.json"

local html = {}

local SCRIPTS = { "timeline-lanes.js", "timeline-paint.js", "timeline-viewer.js" }

local function description(timeline, layout)
  local groups, details, gaps = {}, {}, {}
  for i, section in ipairs(layout.sections) do
    local group, lanes = section.group, {}
    for j, lane in ipairs(section.lanes) do
      lanes[j] = {
        id = lane.id, name = lane.name, tid = lane.tid, note = lane.note, unit = lane.unit,
        parent = lane.parent and lane.parent.id, count = #lane.spans,
      }
    end
    groups[i] = { name = group.name, pid = group.pid, pinned = group.pinned, heading = section.heading, lanes = lanes }
  end
  for number in ipairs(timeline.details) do
    local text, lane = timeline:detail(number)
    details[number] = { text = text, lane = lane and lane.id }
  end
  for i, gap in ipairs(timeline.gaps) do
    gaps[i] = { start = gap.start - layout.first, stop = gap.stop - layout.first, text = gap.text }
  end
  return {
    title = timeline.title, origin = tostring(layout.first), length = layout.last - layout.first,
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
  out:write('<div class="timeline">\n<style>', asset "timeline.css", "</style>\n", asset "timeline.html")
  out:write('<script type="application/json" class="description">', json.encode(description(timeline, layout)),
    '</script>\n<script type="text/plain" class="spans">')
  for _, section in ipairs(layout.sections) do
    for _, lane in ipairs(section.lanes) do
      lane.spans:write_packed(out, layout.first)
      out:write ","
    end
  end
  out:write '</script>\n<script>"use strict";\n{\n'
  for _, name in ipairs(SCRIPTS) do out:write(asset(name)) end
  out:write "}\n</script>\n</div>\n"
end

return html
