-- fp: the line-by-line port of a script that reads one frame and the sample
-- luacheck: globals process_event trace_end
local weight = {}
function process_event(d)
  local leaf = d.callchain[1]
  local key = ("%d %x"):format(d.sample.tid, leaf and leaf.ip or 0)
  weight[key] = (weight[key] or 0) + d.sample.period
end
function trace_end() for key, sum in pairs(weight) do print(key .. " " .. sum) end end
