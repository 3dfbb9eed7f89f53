import collections
edges = collections.Counter()
def process_event(d):
    chain = d["callchain"]
    for callee, caller in zip(chain[:4], chain[1:]):
        is_vdso = callee.get("dso") == "[vdso]"
        if "sym" in callee and "sym" in caller and caller["ip"] < 2**63 and callee["ip"] < 2**63 and not is_vdso:
            edges[caller["sym"]["name"], callee["sym"]["name"]] += 1
def trace_end():
    for (caller, callee), count in edges.items():
        if count > 100: print(caller, ">", callee, count)
