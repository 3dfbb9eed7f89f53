"""The wait from a recorded command's exit to its profile, beside perf and samply.

All sample cpu-clock 999 times a second. perfscript finishes a flame graph, with inlined functions. The others are given
less to do: perf stops at the text of `perf script --no-inline`, which still has to be folded and drawn, and samply at a
profile that has no names yet, unless it is asked for them.
"""
import os
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from bench import HERE, print_heading, print_row

TARGET = 4  # against perf
WORKLOADS = {
    "rust": ("rustc", "-O", "--crate-type", "lib", "-o", "crate.rlib", HERE / "crate.rs"),
    "python": ("/usr/bin/python3", "-B", HERE / "interp.py", "4000"),
    "db": (HERE / "database", "FOLDER", "1000"),
}


def recorders(bench) -> dict:
    """Shell commands, in which "$@" is the command to record."""
    ours = shlex.quote(bench.perfscript)
    commands = {"perfscript": f'{ours} record -e cpu-clock -s flamegraph --report graph.html -- "$@"'}
    for perf in bench.perfs:
        for label, flags in ("", ""), (" at its fastest", "-B -N --no-bpf-event"):
            record = f"{shlex.quote(perf)} record {flags} -e cpu-clock -F 999 --call-graph dwarf -o perf.data"
            script = f"{shlex.quote(perf)} script -i perf.data --no-inline >script.txt"
            commands[Path(perf).name + label] = f'{record} -- "$@" && {script}'
    if bench.args.peers:
        record = f"{shlex.quote(str(bench.args.peers))}/bin/samply record --rate 999 --save-only -o profile.json"
        commands["samply"] = f'{record} -- "$@"'
        commands["samply, with names"] = f'{record} --unstable-presymbolicate -- "$@"'
    return commands


def measure(recorder: str, workload: list) -> tuple:
    """The milliseconds that the command ran and that passed after it, and the megabytes of the recording."""
    # A recorder may add to the environment.
    unchanged = "/usr/bin/env", "-i", *(f"{name}={os.environ[name]}" for name in ("PATH", "HOME"))
    timed = *unchanged, "sh", "-c", 'date +%s%N >times && "$@" && date +%s%N >>times', "sh", *workload
    done = subprocess.run(["sh", "-c", recorder, "sh", *timed], capture_output=True, text=True)
    finished = time.time_ns()
    times = Path("times").read_text().split() if not done.returncode else []
    if len(times) != 2:
        raise ChildProcessError(done.stderr.strip().partition("\n")[0])
    started, exited = map(int, times)
    recording = next(Path(name) for name in ("perf.data", "profile.json") if Path(name).exists())
    size = recording.stat().st_size
    recording.unlink()
    return (exited - started) / 1e6, (finished - exited) / 1e6, size / 1e6


def working(bench, name: str, workload: list) -> dict:
    """The recorders that run here. Trying them also fills the caches of build-ids."""
    commands = recorders(bench)
    for label, command in list(commands.items()):
        try:
            measure(command, workload)
        except ChildProcessError as error:
            del commands[label]
            reason = f"not timed: {error}"  # samply needs kernel.perf_event_paranoid of 1 or less, even as root
            print_row(name, label, reason if label.startswith("samply") else bench.fail(f"{label} on {name}", reason))
    return commands


def compare(bench, name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        workload = [folder if word == "FOLDER" else word for word in WORKLOADS[name]]
        if name == "db":
            subprocess.run(["chown", "nobody", folder], check=True)
            subprocess.run(workload[:2], capture_output=True)  # a failure shows in the runs
        commands = working(bench, name, workload)
        if "perfscript" not in commands:
            return
        results = bench.medians(commands, lambda command: measure(command, workload))
    for label, (ran, waited, size) in results.items():
        target = 0 if label.startswith(("perfscript", "samply")) else TARGET
        ratio = bench.hold(f"exit to graph on {name}, against {label}", waited / results["perfscript"][1], target)
        print_row(name, label, f"{ran:.0f} ms", f"{waited:.0f} ms", ratio, f"{size:.1f} MB")


def run(bench) -> None:
    print_heading(("Workload", "Recorded by"), ("Command", "After its exit", "Ratio", "Recording"))
    for name in filter(bench.wants, WORKLOADS):
        compare(bench, name)
