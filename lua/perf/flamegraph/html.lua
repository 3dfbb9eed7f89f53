-- The interactive flame graph: a piece of a page that needs nothing else. A page can have several.
local asset = require "perf.asset"
local json = require "perf.json"

---@param out file*
---@param graph perf.FlameGraph
return function(out, graph)
  if graph.total <= 0 then
    out:write "<p>There are no stacks to draw.</p>\n"
    return
  end
  out:write('<div class="flamegraph">\n', asset "flamegraph.html", '<script type="application/json">')
  out:write(json.encode(graph), "</script>\n<script>\n", asset "flamegraph.js", "</script>\n</div>\n")
end
