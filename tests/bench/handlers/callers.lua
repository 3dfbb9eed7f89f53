-- fp: counts pairs of caller and callee, by index into the stack
local perf = require "perf"
local edges = {}
perf.on("sample", function(e)
  for i = 1, math.min(#e.callchain - 1, 4) do
    local callee, caller = e.callchain[i], e.callchain[i + 1]
    local is_vdso = callee.dso == "[vdso]" -- which perf names only from its cache of build-ids
    if callee.symbol and caller.symbol and not caller.kernel and not callee.kernel and not is_vdso then
      local edge = caller.symbol .. " > " .. callee.symbol
      edges[edge] = (edges[edge] or 0) + 1
    end
  end
end)
perf.on("end", function()
  for edge, count in pairs(edges) do
    if count > 100 then print(edge .. " " .. count) end
  end
end)
