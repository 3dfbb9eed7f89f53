"""The jobs that comparison.py times. Words in capitals stand for paths: see Bench.words."""
from typing import NamedTuple


class Job(NamedTuple):
    name: str
    data: str
    ours: str
    peers: tuple  # "perf" stands for each perf that is installed
    target: float = 2  # on the usual input and the large one
    tiny_target: float = 2
    prepare: str = ""


def script(name, data, *peers, words="", **targets):
    title = " ".join([name, *words.replace("--no-inline", "").replace("-o OUT", "").split()])
    return Job(f"`{title}`", data, f"perfscript -s {name} {words} -i DATA", peers, **targets)


def perfs(name, words=""):
    """One of the scripts that come with perf 6.1."""
    language = "perl" if name.endswith(".pl") else "python"
    return f"perf script -i DATA -s SCRIPTS/{language}/{name} {words}"


PYTHON = ("perf script -i DATA -s HERE/count-by-comm.py",)
COUNT = "perfscript -s count-by-comm -i DATA"
PLUGIN = "perf script -i DATA --dlfilter BUILD/.libs/dlfilter-lua.so --dlarg count-by-comm"
MODULE = """lua5.4 -e "require('perf').run('count-by-comm', 'DATA')" """
TEXT = "perf script -i DATA"
FOLD = "perf report -i DATA --stdio --no-children -g folded,0,caller,count --sort comm"
FOLDERS = (f"{FOLD} --no-inline", "samply import -s -n -o OUT DATA")
REPORT = "perf report -i DATA --stdio -g none --no-inline"
TIMEHIST = "perf sched -i DATA timehist -s"
TIMECHART = "perf timechart -i DATA -o OUT"
TRACE = "perf trace -s -i DATA"
CONVERT = "perf data convert -i DATA --to-json OUT"

JOBS = [
    Job("Handler", "syscalls", COUNT, PYTHON, 12),
    Job("Handler", "db-calls", COUNT, PYTHON, 12),
    Job("Handler", "fp", COUNT, PYTHON, 80),
    Job("Handler that keeps `e`", "syscalls", "perfscript -s HERE/keep-events.lua -i DATA", PYTHON),
    Job("Handler in perf's form", "syscalls", "perfscript -s HERE/positional.lua -i DATA", PYTHON, 12),
    Job("Plugin", "syscalls", PLUGIN, PYTHON, 5, 1),  # on a tiny file, perf's start is all the time there is
    Job("Plugin", "fp", PLUGIN, PYTHON, 5, 1),
    Job("Plugin in step with perf", "syscalls", f"{PLUGIN} --ns", PYTHON, 5, 1),
    Job("Module", "syscalls", MODULE, PYTHON, 12),
    Job("Text", "fp", "perfscript -i DATA", (TEXT,), 6),
    *[Job("Text", data, "perfscript -i DATA", (TEXT,)) for data in ("syscalls", "sched", "kernel")],
    *[script("stackcollapse", data, *FOLDERS, words="--no-inline", target=target, tiny_target=1)
      for data, target in (("fp", 4), ("build", 4), ("node", 2), ("dwarf", 3), ("cxx", 3), ("rust", 3), ("db", 3))],
    script("stackcollapse", "fp-zstd", FOLDERS[0], words="--no-inline", target=4, tiny_target=1),  # samply reads no zstd
    script("stackcollapse", "dwarf", f"{FOLD} --inline", TEXT, words="--inline", target=4, tiny_target=1),
    *[script("flamegraph", "fp", *FOLDERS, words=f"--no-inline --format {format}", tiny_target=1)
      for format in ("html", "svg")],
    *[script("hotspots", "build", REPORT, words=f"--no-inline --format {format}")
      for format in ("text", "json", "csv", "html")],
    script("symbols", "build", f"{REPORT} --children --sort dso"),  # both count the stacks through each binary
    script("gil", "gil", f"{TEXT} --show-switch-events", target=2.5),
    *[script("timechart", "sched", TIMECHART, words=f"--format {format}", target=target)
      for format, target in (("svg", 4), ("html", 2), ("trace", 2))],
    script("offcpu", "sched", TIMEHIST),
    script("offcpu", "db-sched", "perf sched -i DATA timehist", words="--no-inline"),  # its summary has no stacks
    *[script("task-analyzer", data, TIMEHIST) for data in ("sched", "db-sched")],
    script("wakeup-latency", "sched", "perf sched -i DATA latency", target=1, tiny_target=1),
    script("sched-migration", "sched", TEXT),
    *[script(name, data, TRACE) for name in ("syscall-counts", "syscall-counts-by-pid") for data in ("syscalls", "db-calls")],
    *[script(name, "db-calls", TRACE) for name in ("failed-syscalls", "failed-syscalls-by-pid", "sctop")],
    script("rw-by-file", "io", perfs("rw-by-file.pl", "syscalls")),
    script("rw-by-pid", "io", perfs("rw-by-pid.pl")),
    script("rwtop", "io", perfs("rwtop.pl")),
    script("futex-contention", "futex", perfs("futex-contention.py")),
    *[script(name, "net", TEXT, words="--partial") for name in ("netdev-times", "net_dropmonitor")],
    script("compaction-times", "kernel", perfs("compaction-times.py")),
    script("mem-phys-addr", "faults", perfs("mem-phys-addr.py")),
    script("stat-cpi", "cpi", perfs("stat-cpi.py")),
    script("export-sqlite", "build", perfs("export-to-sqlite.py", "OUT all calls callchains"), words="--no-inline -o OUT",
           target=3),
    script("export-jsonl", "build", CONVERT, words="--no-inline -o OUT", target=3),
    script("export-gecko", "node", "perf script -i DATA --no-inline -s GECKO -- --save-only OUT", words="--no-inline",
           target=3),
    script("export-pprof", "fp", *FOLDERS, words="--no-inline", tiny_target=1),
    script("export-trace", "sched", TEXT),
    script("export-trace", "db-calls", CONVERT, words="-o OUT"),
    Job("`report -j 2`", "many", "perfscript report -j 2 -o OUT DATA", ("perfscript report -j 1 -o OUT DATA",), 1.7, 1),
    Job("`merge`", "many", "sh -c 'BUILD/perfscript merge OUT.all/*/gil.json'", (), prepare="perfscript report -o OUT.all DATA"),
]
