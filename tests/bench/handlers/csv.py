import sys
def sched__sched_switch(name, context, cpu, s, ns, tid, comm, chain, prev_comm, prev_pid, a, b, next_comm, next_pid, c):
    sys.stdout.write(f"{s * 10**9 + ns},{cpu},{prev_comm},{prev_pid},{next_comm},{next_pid}\n")
def sched__sched_waking(name, context, cpu, s, ns, tid, comm, chain, woken, pid, prio, target_cpu): pass
