-- The still flame graph: an SVG document with tooltips and no script.
local escape = require "perf.escape"
local Graph = require "perf.flamegraph.graph"

local WIDTH, MARGIN, ROW, TOP, CHARACTER, NARROWEST = 1200, 10, 16, 56, 7.25, 0.3

-- The frames that are wide enough to see. Each has where it starts and what it weighs, and the root comes last.
local function boxes_of(graph)
  local least = graph.total * NARROWEST / WIDTH
  local boxes, open, starts, base_starts, at, base_at = {}, { [0] = { "all", "other" } }, { [0] = 0 }, { [0] = 0 }, 0, 0
  local function close(from)
    for depth = #open, from, -1 do
      local weight = at - starts[depth]
      if weight > least then
        local name, kind = table.unpack(open[depth])
        local base = graph.diff and base_at - base_starts[depth]
        local box = { name = name, kind = kind, depth = depth, start = starts[depth], weight = weight, base = base }
        boxes[#boxes + 1] = box
      end
      open[depth] = nil
    end
  end
  for _, stack in ipairs(graph.stacks) do
    local shared, weight, base_weight = stack[1], stack[2], stack[3]
    close(shared + 1)
    for i = 4, #stack do
      local depth = shared + i - 3
      open[depth], starts[depth], base_starts[depth] = graph.frames[stack[i] + 1], at, base_at
    end
    at, base_at = at + weight, base_at + base_weight
  end
  close(0)
  return boxes
end

-- As red, green and blue, because not every SVG viewer knows hsl().
local function rgb(hue, saturation, lightness)
  local reach = saturation / 100 * math.min(lightness, 100 - lightness)
  local function channel(n)
    local k = (n + hue / 30) % 12
    return math.floor((lightness - reach * math.max(-1, math.min(k - 3, 9 - k, 1))) * 2.55)
  end
  return ("#%02x%02x%02x"):format(channel(0), channel(8), channel(4))
end

local function fill_of(box)
  if box.base then
    local change = (box.weight - box.base) / math.max(box.weight, box.base)
    local hue, saturation, lightness = table.unpack(change > 0 and Graph.colours.more or Graph.colours.less)
    return rgb(hue, saturation * math.min(1, 8 * math.abs(change)), 87 - (87 - lightness) * math.abs(change))
  end
  local hue, saturation, lightness = table.unpack(Graph.colours[box.kind])
  local shade = (#box.name * 7 + (box.name:byte(-1) or 0) * 3) % 13 - 6
  return rgb(hue + shade, saturation, lightness + shade / 2)
end

local function amount(weight, unit)
  return unit == "ns" and ("%.3f ms"):format(weight / 1e6) or ("%.0f %s"):format(weight, unit)
end

local function fitted(name, width)
  local room = math.floor((width - 6) / CHARACTER)
  if room < 3 then return "" end
  if (utf8.len(name) or 0) <= room then return name end
  return name:sub(1, utf8.offset(name, room) - 1) .. "…"
end

local function write_box(out, box, unit, total, bottom)
  local scale = (WIDTH - 2 * MARGIN) / total
  local x, y, width = MARGIN + box.start * scale, bottom - (box.depth + 1) * ROW, box.weight * scale
  local tip = ("%s (%s, %.2f%%)"):format(box.name, amount(box.weight, unit), 100 * box.weight / total)
  if box.base then tip = tip .. ", was " .. amount(box.base, unit) end
  out:write(('<g class="%s"><title>%s</title>'):format(box.kind, escape.html(tip)))
  out:write(('<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>'):format(x, y, width, ROW - 1, fill_of(box)))
  local text = fitted(box.name, width)
  if text ~= "" then out:write(('<text x="%.1f" y="%d">%s</text>'):format(x + 3, y + ROW - 4, escape.html(text))) end
  out:write "</g>\n"
end

local function write_legend(out, kinds)
  for i, kind in ipairs(kinds) do
    local x = MARGIN + (i - 1) * 90
    out:write(('<rect x="%d" y="33" width="12" height="12" fill="%s"/><text x="%d" y="43">%s</text>\n'):format(
      x, rgb(table.unpack(Graph.colours[kind])), x + 16, kind))
  end
end

---@param out file*
---@param graph perf.FlameGraph
return function(out, graph)
  local boxes, deepest = boxes_of(graph), 0
  for _, box in ipairs(boxes) do deepest = math.max(deepest, box.depth) end
  local bottom = TOP + (deepest + 1) * ROW

  out:write(([[
<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %d %d"
     font-family="monospace" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
<text x="%d" y="22" font-size="16">%s</text>
]]):format(WIDTH, bottom + MARGIN, WIDTH, bottom + MARGIN, MARGIN, escape.html(graph.title)))
  write_legend(out, graph.diff and { "more", "less" } or { "user", "inlined", "kernel", "jit" })
  for _, box in ipairs(boxes) do write_box(out, box, graph.unit, graph.total, bottom) end
  out:write "</svg>\n"
end
