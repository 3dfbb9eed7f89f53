-- What the page and the SVG both draw: weighted stacks in order, and the kinds and colours of their frames.
local profile = require "perf.profile"

---@class perf.FlameGraph
---@field title string
---@field unit string
---@field grouped boolean whether each stack starts with a thread's name
---@field diff boolean whether it is compared with a base
---@field total integer
---@field colours table<string, integer[]>
---@field frames [string, string][] name and kind
---@field stacks number[][] each is { how many frames it shares with the one before, its weight, its weight in the base,
--- the numbers of its other frames, from 0... }. Those with the same callers are together.
local Graph = {}

local KIND_OF_SUFFIX = { ["_[k]"] = "kernel", ["_[j]"] = "jit", ["_[i]"] = "inlined" }

--- Hue, saturation and lightness.
Graph.colours = {
  user = { 28, 90, 68 },
  inlined = { 48, 85, 76 },
  kernel = { 262, 55, 78 },
  jit = { 135, 45, 66 },
  other = { 210, 10, 80 },
  more = { 4, 85, 62 },
  less = { 212, 85, 62 },
}

local function frame_of(label)
  local kind = KIND_OF_SUFFIX[label:sub(-4)]
  return { kind and label:sub(1, -5) or label, kind or label == "[truncated]" and "other" or "user" }
end

-- A thread may have the name of a function.
local function give_groups_their_own_frames(stacks, frames, labels)
  for _, stack in ipairs(stacks) do
    if stack[1] == 0 then frames[#frames + 1], stack[4] = { labels[stack[4] + 1], "other" }, #frames end
  end
end

---@param report perf.Report
---@param settings table the view's
---@return perf.FlameGraph
function Graph.new(report, settings)
  local tally, annotations = profile.tally_of(report, settings.table, settings.base)
  local labels, stacks = tally:paths(annotations)
  local frames, total, base_total = {}, 0, 0
  for i, label in ipairs(labels) do frames[i] = frame_of(label) end
  if settings.grouped == true then give_groups_their_own_frames(stacks, frames, labels) end
  for _, stack in ipairs(stacks) do total, base_total = total + stack[2], base_total + stack[3] end
  local base_scale = not settings.base and 0 or settings.normalize and base_total > 0 and total / base_total or 1
  for _, stack in ipairs(stacks) do stack[3] = stack[3] * base_scale end
  return {
    title = tostring(settings.title),
    unit = tostring(settings.unit),
    grouped = settings.grouped == true,
    diff = settings.base ~= nil,
    total = total,
    colours = Graph.colours,
    frames = frames,
    stacks = stacks,
  }
end

return Graph
