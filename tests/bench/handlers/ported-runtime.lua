-- sched: the line-by-line port of a script with perf's helpers and a global function
-- luacheck: ignore 11
since, stats = {}, {}
function account(pid, now)
  if since[pid] then add_stats(stats, pid, now - since[pid]) end
  since[pid] = nil
end
function sched__sched_switch(_, _, _, secs, ns, _, _, _, _, prev_pid, _, _, _, next_pid)
  local now = nsecs(secs, ns)
  account(prev_pid, now)
  since[next_pid] = now
end
function sched__sched_waking(_, _, _, secs, ns, _, _, _, _, pid)
  since[pid] = nsecs(secs, ns)
end
function trace_end()
  for pid, of_pid in pairs(stats) do print(("%d %d %d %d"):format(pid, of_pid[1], of_pid[2], of_pid[4])) end
end
