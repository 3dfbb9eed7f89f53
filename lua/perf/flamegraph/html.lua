-- The interactive flame graph: a piece of a page that needs nothing else. A page can have several.
-- assets/flamegraph/profile.js describes the data.
local asset = require "perf.asset"
local json = require "perf.json"
local kinds = require "perf.flamegraph.kinds"
local memo = require "perf.models.memo"

---A table that numbers its keys from 0, and the array of those keys.
---@return table<string, integer>
---@return string[]
local function numbering()
  local keys = {}
  return memo(function(key)
    keys[#keys + 1] = key
    return #keys - 1
  end), keys
end

---The base of a comparison has only names, so there no frame has a binary or is told to be Python's.
---@param places perf.core.FlamePlace[]
---@param compares boolean?
---@return any[][] packed
---@return string[] texts
local function pack(places, compares)
  local number_of, texts = numbering()
  local packed = {}
  for i, place in ipairs(places) do
    local name, kind = kinds.split(place.label)
    local binary = not compares and place.binary or ""
    if place.python and not compares then kind = "python" end
    packed[i] = { number_of[name], kind, number_of[binary], number_of[place.file or ""], place.line or 0 }
  end
  return packed, texts
end

---@param out file*
---@param graph perf.FlameGraph
return function(out, graph)
  if #graph.tally == 0 then
    out:write "<p>There are no stacks to draw.</p>\n"
    return
  end
  out:write('<div class="flamegraph"><style>\n', asset.read "flamegraph/style.css", "</style>\n",
    asset.read "flamegraph/controls.html", '<script type="application/json">{')
  local places = graph.tally:write_flame(graph.annotations, out, graph.compares)
  local packed, texts = pack(places, graph.compares)
  local rest = json.encode {
    unit = graph.unit,
    grouped = graph.grouped,
    base = graph.compares and { name = graph.base_name, normalize = graph.normalize } or nil,
    colours = kinds.COLOURS,
    places = packed,
    texts = texts,
    sources = graph.source and require "perf.flamegraph.source"(places) or nil,
  }
  out:write(",", rest:sub(2), "</script>\n", asset.script "flamegraph/main.js", "</div>\n")
end
