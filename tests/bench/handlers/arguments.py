import collections, struct
WRITE, written = 1, collections.defaultdict(collections.Counter)
def raw_syscalls__sys_enter(name, context, cpu, s, ns, tid, comm, chain, id, args):
    if id == WRITE:
        fd, _, count = args[:3] if isinstance(args, list) else struct.unpack_from("3Q", args)
        written[comm][fd] += count
def raw_syscalls__sys_exit(name, context, cpu, s, ns, tid, comm, chain, id, ret): pass
def trace_end():
    for comm, by_fd in written.items():
        for fd, total in by_fd.items(): print(comm, fd, total)
