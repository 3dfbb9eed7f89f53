import collections
KEPT, SILENCE_NS = 8, 1000000
ring, count = collections.deque(maxlen=KEPT), 0
def handle(name, context, cpu, s, ns, tid, comm, chain, id, rest):
    global count
    time = s * 10**9 + ns
    if ring and time - ring[-1][0] > SILENCE_NS:
        for old_time, old_id in ring: print(time, old_time, old_id)
    ring.append((time, id))
    count += 1
raw_syscalls__sys_enter = raw_syscalls__sys_exit = handle
def trace_end(): print(count)
