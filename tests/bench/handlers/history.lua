-- syscalls: keeps the latest events in a ring, and prints those that led up to a long silence
local perf = require "perf"
local KEPT, SILENCE_NS = 8, 1000000
local ring, count = {}, 0
perf.on("raw_syscalls:*", function(e)
  local last = ring[(count - 1) % KEPT]
  if last and e.time - last.time > SILENCE_NS then
    for _, old in pairs(ring) do print(e.time .. " " .. old.time .. " " .. old.fields.id) end
  end
  ring[count % KEPT], count = e, count + 1
end)
perf.on("end", function() print(count) end)
