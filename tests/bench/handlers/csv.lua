-- sched: a line of CSV for each switch, by io.write
local perf = require "perf"
perf.on("sched:sched_switch", function(e, f)
  io.write(e.time, ",", e.cpu, ",", f.prev_comm, ",", f.prev_pid, ",", f.next_comm, ",", f.next_pid, "\n")
end)
