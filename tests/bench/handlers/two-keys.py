import collections
calls = collections.Counter()
def raw_syscalls__sys_enter(name, context, cpu, s, ns, tid, comm, chain, id, args): calls[comm, id] += 1
def raw_syscalls__sys_exit(name, context, cpu, s, ns, tid, comm, chain, id, ret): calls[comm, id] += 1
def trace_end():
    for (comm, id), count in calls.items(): print(comm, id, count)
