-- fp: the line-by-line port of a script that walks its stacks
-- luacheck: globals process_event trace_end
local count = {}
function process_event(d)
  for _, frame in ipairs(d.callchain) do
    if frame.sym and frame.dso:find("libparser", 1, true) then
      count[frame.sym.name] = (count[frame.sym.name] or 0) + 1
    end
  end
end
function trace_end() for name, n in pairs(count) do print(name .. " " .. n) end end
