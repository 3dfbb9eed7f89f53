-- fp: the line-by-line port of a script that writes each sample as JSON
-- luacheck: globals process_event
local json = require "perf.json"
function process_event(d)
  local frames = {}
  for _, frame in ipairs(d.callchain) do
    if frame.sym and frame.dso:find("/bin/lib", 1, true) then frames[#frames + 1] = { name = frame.sym.name } end
  end
  print(json.encode { comm = d.comm, frames = frames, tid = d.sample.tid, time = d.sample.time })
end
