"""Attaching to a process of many threads, and what recording costs its target, beside perf record."""
import subprocess
import time
from pathlib import Path

from bench import ROOT, print_heading, print_row

THREADS = 2000
ATTACHED = {"cpu-clock": "cpu-clock", "three tracepoints": "sched:sched_switch,sched:sched_waking,sched:sched_process_exit"}
PERF = "record", "-q", "-B", "-N", "--no-bpf-event", "-o", "perf.data"  # at its fastest: no build-ids, no BPF

# What is recorded, and of which workload.
COSTS = {
    "cpu-clock, frame pointers": (("-e", "cpu-clock", "-g"), ("work", "500")),
    "cpu-clock, DWARF": (("-e", "cpu-clock", "--call-graph", "dwarf"), ("work", "500")),
    "system calls": (("-e", "raw_syscalls:sys_enter,raw_syscalls:sys_exit"), ("calls", "1000000")),
}


def time_to_start(command: list) -> tuple:
    """Both recorders start the command after `--` once they are recording. Also gives the time of the whole run."""
    start = time.time_ns()
    output = subprocess.run([*command, "--", "date", "+%s%N"], check=True, stdout=subprocess.PIPE).stdout
    return (int(output) - start) / 1e6, (time.time_ns() - start) / 1e6


def time_of_target(command: list) -> tuple:
    """The workload times itself."""
    return (int(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) / 1e6,)


def recorders(bench, *flags) -> dict:
    theirs = {Path(perf).name: [perf, *PERF, *flags] for perf in bench.perfs}
    return {"perfscript": [bench.perfscript, "record", "-q", *flags], **theirs}


def attach(bench, title: str, events: str) -> None:
    with subprocess.Popen(["./workload", "idle", str(THREADS)], stdout=subprocess.PIPE, text=True) as target:
        try:
            commands = recorders(bench, "-e", events, "-p", target.stdout.readline().strip())
            commands["perfscript --open-jobs 1"] = [*commands["perfscript"], "--open-jobs", "1"]
            results = bench.medians(commands, time_to_start)
        finally:
            target.kill()
    for name, (started, whole) in results.items():
        print_row(title, name, f"{started:.0f} ms", f"{whole:.0f} ms")


def cost(bench, title: str, flags: tuple, workload: tuple) -> None:
    target = "./workload", *workload
    results = bench.medians({"nothing": target, **recorders(bench, *flags, "--", *target)}, time_of_target)
    for name, (elapsed,) in results.items():
        print_row(title, name, f"{elapsed:.0f} ms", f"{elapsed / results['nothing'][0]:.2f}")


def run(bench) -> None:
    source = ROOT / "tests/data/record/workload.c"
    subprocess.run(["cc", "-O1", "-fno-omit-frame-pointer", "-pthread", source, "-o", "workload"], check=True)
    print_heading((f"Attaching to {THREADS} threads", "Recorded by"), ("Recording after", "Whole run"))
    for title in filter(bench.wants, ATTACHED):
        attach(bench, title, ATTACHED[title])
    print_heading(("Events", "Recorded by"), ("The target's own time", "Slowdown"))
    for title in filter(bench.wants, COSTS):
        cost(bench, title, *COSTS[title])
