-- A timeline as an SVG picture. A lane with few spans shows each; a crowded one shows, for each pixel
-- column, the share of each style as a stacked bar. So the size depends on the pixels alone.
local axis = require "perf.timeline.axis"
local escape = require "perf.escape"
local memo = require "perf.models.memo"

local svg = {}

local LABELS, MARGIN, TOP, ROW, BAR, FAINT_BAR = 200, 12, 72, 18, 14, 4
local MARK_WIDTH, MARK_HEIGHT = 1.5, 5
local CHARACTER, PIXELS_PER_SPAN, PIXELS_PER_TICK = 6.4, 4, 100
local TITLE_CHARACTER, LABELLED_FROM, LONGEST_DETAIL = 9, 40, 500 -- pixels

-- A picture shrinks to fit a window, unless it was made wide to be scrolled.
local NARROWEST_FITTED, WIDEST_FITTED = 900, 1400

local HEAD = [[
<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %d %d" font-family="sans-serif"
 font-size="11" fill="#1f2933" style="max-width: 100%%; min-width: %dpx; height: auto">
<title>%s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="%d" y="20" font-size="14" font-weight="bold">%s</text>
<text x="%d" y="20" text-anchor="end">%s</text>
]]

-- As much of the text as fits in this many pixels, escaped.
local function fit(text, pixels)
  return escape.html(axis.label(text, math.floor(pixels / CHARACTER)))
end

-- The colour of text that can be read on this one.
local function ink_on(color)
  local rgb = tonumber(color:sub(2), 16)
  return 0.3 * (rgb >> 16) + 0.59 * (rgb >> 8 & 255) + 0.11 * (rgb & 255) > 150 and "#1f2933" or "#fff"
end

local Picture = {}
Picture.__index = Picture

function Picture:put(format, ...)
  self.out:write(format:format(...))
end

function Picture:x(time)
  return LABELS + math.max(0, math.min((time - self.first) / self.step, self.columns))
end

-- By number, what a span shows of its detail.
local function new_details(timeline)
  return memo(function(number)
    local text, source = timeline:detail(number)
    return { text = text, source = source, in_title = text and ": " .. fit(text, LONGEST_DETAIL) or "" }
  end)
end

function Picture:span(y, start, stop, style_number, detail_number)
  local style, detail = self.timeline.styles[style_number], self.details[detail_number]
  local x, width = self:x(start), math.max((stop - start) / self.step, style.mark and MARK_WIDTH or 0.5)
  local height = style.faint and FAINT_BAR or BAR
  self.out:write(('<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"><title>%s %s%s</title></rect>\n'):format(
    x, y + (BAR - height) // 2, width, height, style.color, self.names[style], axis.duration(stop - start),
    detail.in_title))
  if width >= LABELLED_FROM and detail.text and not (style.arrow or style.queue or style.faint) then
    self:put('<text x="%.1f" y="%d" fill="%s">%s</text>\n', x + 3, y + 11, ink_on(style.color),
      fit(detail.text, width - 6))
  end
  if style.arrow and detail.source then table.insert(self.causes, { x = x, y = y, source = detail.source }) end
  self.used[style_number] = true
end

-- By run and then by rise, the text of a step in an outline. Formatting each anew would take most of the time.
local function new_steps()
  return memo(function(run) return memo(function(rise) return ("h%dv%d"):format(run, rise) end) end)
end

-- The outline of bars with these heights, standing on y.
function Picture:skyline(heights, y)
  local steps, parts, count, level, since = self.steps, { ("M%d %d"):format(LABELS, y) }, 1, 0, 1
  for column = 1, #heights + 1 do
    local height = heights[column] or 0
    if height ~= level then
      count = count + 1
      parts[count] = steps[column - since][level - height]
      level, since = height, column
    end
  end
  return table.concat(parts)
end

function Picture:fill(style, heights, y)
  return ('<path fill="%s" d="%sz"/>\n'):format(style.color, self:skyline(heights, y))
end

local function mark_heights(shares)
  local heights = {}
  for column, share in ipairs(shares) do heights[column] = share > 0 and MARK_HEIGHT or 0 end
  return heights
end

-- Whether a wide span can be among bars of these heights. Most crowded lanes are spared the search for one.
local function has_solid_stretch(heights)
  local length = 0
  for column = 1, #heights do
    length = heights[column] >= BAR and length + 1 or 0
    if length >= LABELLED_FROM - 1 then return true end
  end
  return false
end

-- Each style's outline includes those below it in the stack, and is painted before them. A rare style keeps a pixel,
-- even if that makes the bar too tall.
function Picture:stack(y, lane)
  local coverage = lane:coverage(self.first, self.step, self.columns)
  local scale = lane.unit and BAR / self.peaks[lane.unit] or BAR
  local sums, tops, paths = {}, {}, {}
  for column = 1, self.columns do sums[column], tops[column] = 0, 0 end
  for number, style in ipairs(self.timeline.styles) do
    local shares = coverage[number]
    if shares and not style.faint then
      for column = 1, #shares do
        if shares[column] > 0 then
          local sum, least = sums[column] + shares[column] * scale, tops[column] + 1
          local top = sum < least and least or (sum + 0.5) // 1 | 0
          sums[column], tops[column] = sum, top < ROW and top or ROW - 1
        end
      end
      table.insert(paths, 1, self:fill(style, tops, y + BAR))
      if style.mark then table.insert(paths, self:fill(style, mark_heights(shares), y + MARK_HEIGHT)) end
      self.used[number] = true
    end
  end
  self.out:write(table.concat(paths))
  if not lane.unit and has_solid_stretch(tops) then self:wide_spans(y, lane) end
end

-- They are drawn over the stacked bars, with their labels.
function Picture:wide_spans(y, lane)
  for i = 1, #lane.spans do
    local start, stop, style_number, detail = lane.spans:get(i)
    local style = self.timeline.styles[style_number]
    if stop - start >= LABELLED_FROM * self.step and not (style.partial or style.faint) then
      self:span(y, start, stop, style_number, detail)
      self:put('<path d="M%.1f %dv%dM%.1f %dv%d" stroke="#fff"/>\n', self:x(start), y, BAR, self:x(stop), y, BAR)
    end
  end
end

-- Partial spans may overlap, so they are stacked however few they are.
function Picture:is_crowded(lane)
  if lane.unit or #lane.spans > self.columns / PIXELS_PER_SPAN or lane.spans:is_blurred() then return true end
  for i = 1, self.has_partial and #lane.spans or 0 do
    if self.timeline.styles[select(3, lane.spans:get(i))].partial then return true end
  end
  return false
end

function Picture:lane(y, lane, indent)
  self:put('<text x="%d" y="%d">%s</text>\n', indent, y + 11, fit(lane:label(), LABELS - indent))
  self.tops[lane] = y
  local count = #lane.spans
  if count > 0 and self:is_crowded(lane) then return self:stack(y, lane) end
  local marked = {}
  for i = 1, count do
    local start, stop, style, detail = lane.spans:get(i)
    if self.timeline.styles[style].mark then table.insert(marked, i) else self:span(y, start, stop, style, detail) end
  end
  for _, i in ipairs(marked) do self:span(y, lane.spans:get(i)) end
end

function Picture:ruler(length, height)
  local step = axis.step(self.step * PIXELS_PER_TICK)
  for offset = 0, self.first + length - self.origin, step do
    local x = self:x(self.origin + offset)
    self:put('<path d="M%.1f %dV%d" stroke="#e4e7eb"/>\n', x, TOP - 16, height)
    if x < LABELS + self.columns - 50 then
      self:put('<text x="%.1f" y="%d" fill="#616e7c">%s</text>\n', x + 3, TOP - 6,
        offset == 0 and axis.timestamp(self.origin) .. " s" or "+" .. axis.duration(offset))
    end
  end
end

function Picture:gaps(height)
  local heights = {}
  for column = 1, self.columns do heights[column] = 0 end
  for _, gap in ipairs(self.timeline.gaps) do
    local from, to = math.floor(self:x(gap.start)) - LABELS + 1, math.floor(self:x(gap.stop)) - LABELS + 1
    for column = from, math.min(to, self.columns) do heights[column] = height - TOP end
  end
  self:put('<path fill="#d64545" opacity=".18" d="%sz"><title>gaps</title></path>\n',
    self:skyline(heights, height))
end

-- A line from each cause to its span, while they are few enough to follow.
function Picture:arrows()
  if #self.causes > self.columns / PIXELS_PER_SPAN then return end
  for _, cause in ipairs(self.causes) do
    local top = self.tops[cause.source]
    if top then
      self:put('<path d="M%.1f %dh3m-1.5 0V%d" fill="none" stroke="#1f2933" opacity=".3"/>\n',
        cause.x - 1.5, top + BAR // 2, cause.y + BAR // 2)
    end
  end
end

function Picture:legend()
  local x = MARGIN
  for number, style in ipairs(self.timeline.styles) do
    if self.used[number] then
      self:put('<rect x="%.0f" y="32" width="10" height="10" fill="%s"/><text x="%.0f" y="41">%s</text>\n',
        x, style.color, x + 14, escape.html(style.name))
      x = x + 28 + #style.name * CHARACTER
    end
  end
end

---@param timeline perf.Timeline
---@param out file*
function svg.write(timeline, out)
  local layout = timeline:layout()
  local width = math.max(timeline.width, 2 * LABELS)
  local columns, length, height = width - LABELS - MARGIN, layout.last - layout.first, TOP
  for _, section in ipairs(layout.sections) do
    height = height + (#section.lanes + (section.heading and 1 or 0)) * ROW
  end
  local picture = setmetatable({
    timeline = timeline, out = out, first = layout.first, columns = columns, step = length / columns,
    origin = layout.origin, peaks = layout.peaks, used = {}, tops = {}, causes = {}, steps = new_steps(),
    details = new_details(timeline), names = memo(function(style) return fit(style.name, LONGEST_DETAIL) end),
  }, Picture)
  for _, style in ipairs(timeline.styles) do picture.has_partial = picture.has_partial or style.partial end
  local title = escape.html(timeline.title .. (timeline.selection and " · " .. timeline.selection or ""))
  local caption = fit(timeline.caption or "", math.max(width - 4 * MARGIN - #title * TITLE_CHARACTER, CHARACTER))
  local least_width = width > WIDEST_FITTED and width or math.min(width, NARROWEST_FITTED)
  picture:put(HEAD, width, height + MARGIN, width, height + MARGIN, least_width, title, MARGIN, title, width - MARGIN,
    caption)
  picture:ruler(length, height)
  local y = TOP
  for _, section in ipairs(layout.sections) do
    if section.heading then
      local group = section.group
      picture:put('<text x="%d" y="%d" font-weight="bold">%s %s</text>\n', MARGIN, y + 12, fit(group.name, columns),
        group.pid or "")
      y = y + ROW
    end
    for _, lane in ipairs(section.lanes) do
      picture:lane(y, lane, MARGIN + (section.heading and 10 or 0) + (lane.parent and 10 or 0))
      y = y + ROW
    end
  end
  if #timeline.gaps > 0 then picture:gaps(height) end
  picture:arrows()
  picture:legend()
  out:write "</svg>\n"
end

return svg
