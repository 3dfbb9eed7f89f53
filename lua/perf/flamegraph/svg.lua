-- The still flame graph: an SVG document with tooltips and no script. Its root is at the top, where a viewer opens it.
local escape = require "perf.escape"
local kinds = require "perf.flamegraph.kinds"

local WIDTH, MARGIN, ROW, CHARACTER, NARROWEST = 1200, 10, 16, 7.25, 0.3
local PARTED_FROM = 8 -- the width from which a line parts a box from its neighbour
local ROOM = WIDTH - 2 * MARGIN
local MOST_BOXES, LONGEST_NAME = 10000, 300 -- these bound the file's size
local LEGEND = { "user", "inlined", "kernel", "jit", "more", "less" }

---@class perf.SvgBox
---@field name string
---@field kind string
---@field depth integer
---@field start number
---@field width number in the unit of the weights, as `start` is
---@field weight integer
---@field base number? in a comparison

-- As red, green and blue, because not every SVG viewer knows hsl().
local function rgb(hue, saturation, lightness)
  local reach = saturation / 100 * math.min(lightness, 100 - lightness)
  local function channel(n)
    local k = (n + hue / 30) % 12
    return math.floor((lightness - reach * math.max(-1, math.min(k - 3, 9 - k, 1))) * 2.55)
  end
  return ("#%02x%02x%02x"):format(channel(0), channel(8), channel(4))
end

---@param box perf.SvgBox
local function fill_of(box)
  if box.base then
    local change = (box.weight - math.max(box.base, 0)) / math.max(box.weight, box.base)
    local hue, saturation, lightness = table.unpack(kinds.COLOURS[change > 0 and "more" or "less"])
    return rgb(hue, saturation * math.min(1, 8 * math.abs(change)), 87 - (87 - lightness) * math.abs(change))
  end
  local hue, saturation, lightness = table.unpack(kinds.COLOURS[box.kind])
  local shade = (#box.name * 7 + (box.name:byte(-1) or 0) * 3) % 13 - 6
  return rgb(hue + shade, saturation, lightness + shade / 2)
end

local function amount(weight, unit)
  return unit == "ns" and ("%.3f ms"):format(weight / 1e6) or ("%.0f %s"):format(weight, unit)
end

local function shortened(name, room)
  if (utf8.len(name) or 0) <= room then return name end
  return name:sub(1, utf8.offset(name, room) - 1) .. "…"
end

---@param out file*
---@param box perf.SvgBox
---@param sheet { unit: string, total: integer, scale: number, top: integer }
local function write_box(out, box, sheet)
  local x, y, width = MARGIN + box.start * sheet.scale, sheet.top + box.depth * ROW, box.width * sheet.scale
  local now = box.weight == 0 and "gone"
    or ("%s, %.2f%%"):format(amount(box.weight, sheet.unit), 100 * box.weight / sheet.total)
  local tip = ("%s (%s)"):format(shortened(box.name, LONGEST_NAME), now)
  if box.base then tip = tip .. ", was " .. amount(box.base, sheet.unit) end
  out:write(('<g class="%s"><title>%s</title>'):format(box.kind, escape.html(tip)))
  out:write(('<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>'):format(x, y, width, ROW - 1, fill_of(box)))
  if width > PARTED_FROM then out:write(('<path d="M%.1f %dv%d" stroke="white"/>'):format(x + width, y, ROW)) end
  local room = math.floor((width - 6) / CHARACTER)
  if room >= 3 then
    out:write(('<text x="%.1f" y="%d">%s</text>'):format(x + 3, y + ROW - 4, escape.html(shortened(box.name, room))))
  end
  out:write "</g>\n"
end

---@param out file*
---@param boxes perf.SvgBox[]
local function write_legend(out, boxes)
  local used, x = {}, MARGIN
  for _, box in ipairs(boxes) do
    if box.base then used.more, used.less = true, true else used[box.kind] = true end
  end
  for _, kind in ipairs(LEGEND) do
    if used[kind] then
      out:write(('<rect x="%d" y="33" width="12" height="12" fill="%s"/><text x="%d" y="43">%s</text>\n'):format(
        x, rgb(table.unpack(kinds.COLOURS[kind])), x + 16, kind))
      x = x + 90
    end
  end
end

---@param graph perf.FlameGraph
---@param found perf.core.FlameBox
---@param root_name string
---@param base_scale number
---@return perf.SvgBox
local function box_of(graph, found, root_name, base_scale)
  local name, kind = found.label or root_name, "other"
  if found.depth > (graph.grouped and 1 or 0) then name, kind = kinds.split(name) end
  local base = graph.compares and found.base * base_scale or nil
  return {
    name = name, kind = kind, depth = found.depth, start = found.start, width = found.weight, weight = found.weight,
    base = base,
  }
end

---What has gone stands to the right of the rest, as wide as it was.
---@param graph perf.FlameGraph
---@return perf.SvgBox[]
---@return integer total
---@return string[] captions
local function lay_out(graph)
  local present, gone = graph.tally:boxes(graph.annotations, NARROWEST / ROOM, MOST_BOXES, graph.compares)
  local root, boxes, captions = present[1] or { weight = 0, base = 0 }, {}, {}
  local is_scaled = graph.compares and graph.normalize and root.base > 0
  local base_scale = is_scaled and root.weight / root.base or 1
  for i, found in ipairs(present) do boxes[i] = box_of(graph, found, "all", base_scale) end
  for _, found in ipairs(gone) do
    local box = box_of(graph, found, "[gone]", base_scale)
    box.start, box.width = root.weight + found.start * base_scale, found.base * base_scale
    if box.width * ROOM > root.weight * NARROWEST then boxes[#boxes + 1] = box end
  end

  local omitted = present.omitted + gone.omitted
  captions[1] = graph.caption ~= "" and shortened(graph.caption, ROOM // CHARACTER) or nil
  if graph.compares then
    local scaling = is_scaled and (", scaled by %.3g"):format(base_scale) or ""
    table.insert(captions, "Compared with " .. graph.base_name .. scaling)
  end
  captions[#captions + 1] = graph.selection
  if omitted > 0 then table.insert(captions, ("%d narrow or deep frames are left out"):format(omitted)) end
  if not boxes[1] then table.insert(captions, "There are no stacks to draw") end
  return boxes, root.weight, captions
end

---@param out file*
---@param graph perf.FlameGraph
return function(out, graph)
  local boxes, total, captions = lay_out(graph)
  local deepest, right = 0, 1
  for _, box in ipairs(boxes) do
    deepest, right = math.max(deepest, box.depth), math.max(right, box.start + box.width)
  end
  local sheet = { unit = graph.unit, total = total, scale = ROOM / right, top = 56 + #captions * ROW }
  local height = sheet.top + (deepest + 1) * ROW + MARGIN

  out:write(([[
<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %d %d"
     font-family="monospace" font-size="12" style="max-width: 100%%; min-width: 900px; height: auto">
<rect width="100%%" height="100%%" fill="white"/>
<text x="%d" y="22" font-size="16">%s</text>
]]):format(WIDTH, height, WIDTH, height, MARGIN, escape.html(graph.title)))
  write_legend(out, boxes)
  for i, caption in ipairs(captions) do
    out:write(('<text class="caption" x="%d" y="%d">%s</text>\n'):format(MARGIN, 46 + i * ROW, escape.html(caption)))
  end
  for _, box in ipairs(boxes) do write_box(out, box, sheet) end
  out:write "</svg>\n"
end
