"""Far more processes, threads, maps and rows than usual. A linear job takes up to ten times as long on the larger."""
from bench import print_heading, print_row

SAMPLED = "processes-10000", "processes-100000", "threads-1000", "threads-10000", "maps-6500", "maps-65000"
JOBS = [
    *[(data, script) for data in SAMPLED for script in ("count-by-comm", "", "stackcollapse")],
    ("calls-3000", "syscall-counts-by-pid"),
    ("calls-30000", "syscall-counts-by-pid"),  # a report of half a million rows
]
MOST_MEGABYTES = 300


def measure(bench, name, input_name, script):
    data = bench.input(input_name)
    result = data and bench.best_run(f"perfscript -i DATA {script and '-s ' + script}", data)
    if not result:
        return [bench.fail(name, "failed" if data else "not recorded")]
    memory = f"{result.megabytes} MB"
    if result.megabytes > MOST_MEGABYTES:
        memory = bench.fail(name, f"{memory}, over {MOST_MEGABYTES}")
    return [f"{result.seconds:.2f} s", memory]


def run(bench):
    print_heading(("Job", "Input"), ("Time", "Memory"))
    for input_name, script in JOBS:
        job = f"`{script}`" if script else "Text"
        if bench.wants(job, input_name):
            print_row(job, input_name, *measure(bench, f"{job} on {input_name}", input_name, script))
