-- A timeline as a small terminal chart: how busy the busiest lanes were.
local axis = require "perf.timeline.axis"

local text = {}

local LABEL_WIDTH, COLUMNS, MAX_PINNED, MAX_OTHERS = 26, 64, 16, 12
local BARS = { [0] = " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" }

local function fit(label)
  label = axis.label(label, LABEL_WIDTH)
  return label .. (" "):rep(LABEL_WIDTH - utf8.len(label))
end

local function measure(timeline, lane, first, step)
  local row = { lane = lane, total = 0 }
  for style, shares in pairs(lane:coverage(first, step, COLUMNS)) do
    if timeline.styles[style].busy then
      for i, share in ipairs(shares) do row[i], row.total = (row[i] or 0) + share, row.total + share end
    end
  end
  return row
end

local function write_rows(out, rows, limit)
  for i = 1, math.min(#rows, limit) do
    local row, bars = rows[i], {}
    for column, share in ipairs(row) do bars[column] = BARS[math.min(math.ceil(share * #BARS - 1e-6), #BARS)] end
    local lane = row.lane
    local label = lane.parent and lane:full_name() or lane:label()
    out:write(("%s │%s│ %3.0f%%\n"):format(fit(label), table.concat(bars), row.total / COLUMNS * 100))
  end
  if #rows > limit then out:write(("and %d more\n"):format(#rows - limit)) end
end

local function write_gaps(out, gaps, first, step)
  local marks = {}
  for column = 1, COLUMNS do marks[column] = " " end
  for _, gap in ipairs(gaps) do
    local from, to = math.floor((gap.start - first) / step), math.floor((gap.stop - first) / step)
    for column = math.max(from + 1, 1), math.min(to + 1, COLUMNS) do marks[column] = "!" end
  end
  out:write(("%s │%s│\n"):format(fit "gaps", table.concat(marks)))
end

---@param timeline perf.Timeline
---@param out file*
function text.write(timeline, out)
  local layout = timeline:layout()
  local step = (layout.last - layout.first) / COLUMNS
  local pinned, others = {}, {}
  for _, section in ipairs(layout.sections) do
    for _, lane in ipairs(section.lanes) do
      local row = measure(timeline, lane, layout.first, step)
      if row.total > 0 and not lane.unit then table.insert(section.group.pinned and pinned or others, row) end
    end
  end
  if #pinned + #others == 0 then
    out:write "Nothing to draw.\n"
    return
  end
  table.sort(others, function(a, b)
    if a.total ~= b.total then return a.total > b.total end
    return a.lane.id < b.lane.id
  end)
  write_rows(out, pinned, MAX_PINNED)
  write_rows(out, others, MAX_OTHERS)
  if #timeline.gaps > 0 then write_gaps(out, timeline.gaps, layout.first, step) end
  local from, to = axis.timestamp(layout.first) .. " s", "+" .. axis.duration(layout.last - layout.first)
  out:write(fit "", " ", from, (" "):rep(COLUMNS + 2 - #from - utf8.len(to)), to, "\n")
end

return text
