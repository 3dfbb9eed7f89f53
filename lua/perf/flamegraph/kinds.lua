-- The kinds of frame in a flame graph, and their colours, which the page and the SVG share.
local kinds = {}

---Hue, saturation and lightness. "more" and "less" are for a comparison.
---@type table<string, [integer, integer, integer]>
kinds.COLOURS = {
  user = { 28, 90, 68 },
  inlined = { 48, 85, 76 },
  kernel = { 262, 55, 78 },
  jit = { 135, 45, 66 },
  python = { 185, 55, 68 },
  other = { 210, 10, 80 },
  more = { 4, 85, 62 },
  less = { 212, 85, 62 },
}

local KIND_OF_SUFFIX = { ["_[k]"] = "kernel", ["_[j]"] = "jit", ["_[i]"] = "inlined" }

-- Frames that are not code: the mark of a cut stack, and the states of an off-CPU profile.
local IS_MARK = {}
for _, mark in ipairs {
  "truncated", "sleeping", "blocked", "runnable", "running", "sleeping or runnable", "blocked or runnable",
} do IS_MARK["[" .. mark .. "]"] = true end

---@param label string a frame of an annotated line
---@return string name
---@return string kind
function kinds.split(label)
  local kind = KIND_OF_SUFFIX[label:sub(-4)]
  if kind then return label:sub(1, -5), kind end
  return label, IS_MARK[label] and "other" or "user"
end

return kinds
