-- syscalls: an aggregate that counts by two keys
local perf = require "perf"
local calls = perf.count { "calls", "comm", "id", report = false }
perf.on("raw_syscalls:*", function(e, f) calls:add(e.comm, f.id) end)
perf.on("end", function()
  for _, row in ipairs(calls:rows()) do print(("%s %d %d"):format(row.comm, row.id, row.count)) end
end)
