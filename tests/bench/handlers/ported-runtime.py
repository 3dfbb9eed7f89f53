import contextlib, os, sys
sys.path.append(os.environ["PERF_EXEC_PATH"] + "/scripts/python/Perf-Trace-Util/lib/Perf/Trace")
with contextlib.redirect_stdout(None):  # it advertises a package
    from Util import add_stats, nsecs
since, stats = {}, {}
def account(pid, now):
    if pid in since: add_stats(stats, pid, now - since.pop(pid))
def sched__sched_switch(name, context, cpu, secs, ns, tid, comm, chain, a, prev_pid, b, c, d, next_pid, e):
    now = nsecs(secs, ns)
    account(prev_pid, now)
    since[next_pid] = now
def sched__sched_waking(name, context, cpu, secs, ns, tid, comm, chain, woken, pid, prio, target_cpu):
    since[pid] = nsecs(secs, ns)
def trace_end():
    for pid, (least, most, mean, count) in stats.items(): print(pid, least, most, count)
