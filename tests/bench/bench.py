"""What the suites share: their inputs, timing a command, and keeping count of the missed targets."""
import contextlib
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SCALES = {"usual": 1, "tiny": 0.002, "large": 10}
MOST_RUNS = 7
ENOUGH_SECONDS = 2


class Result(NamedTuple):
    seconds: float
    megabytes: int
    command: str


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_heading(labels, figures):
    print()
    print_row(*labels, *figures)
    print("|" + "---|" * len(labels) + "--:|" * len(figures))


def enter(folder):
    """The cache of build-ids moves too, so that no tool finds or fills the user's."""
    os.chdir(folder)
    os.environ["PERF_BUILDID_DIR"] = f"{folder}/.debug"


def cache_of_kernel():
    """A cache of build-ids with the kernel's names alone, which `perf record` saves unless it is told not to."""
    folder = tempfile.TemporaryDirectory()
    subprocess.run(["perf", "--buildid-dir", f"{folder.name}/.debug", "record", "-q", "-e", "cpu-clock:k", "-o", "perf.data",
                    "--", "head", "-c", "100000000", "/dev/urandom"], cwd=folder.name, stdout=subprocess.DEVNULL, check=True)
    return folder


class Bench:
    def __init__(self, args):
        self.args = args
        self.perfscript = str(args.build / "perfscript")
        self.perfs = ["perf", str(args.peers / "bin/perf-new")] if args.peers else ["perf"]
        self.misses = []
        self.kernel_cache = None if args.no_kallsyms else cache_of_kernel()
        core = subprocess.run(["perf", "--exec-path"], capture_output=True, text=True, check=True).stdout.strip()
        gecko = next(args.peers.glob("unstable/usr/lib/perf-core/**/gecko.py"), "") if args.peers else ""
        self.places = {"HERE": HERE, "GECKO": gecko, "BUILD": args.build, "SCRIPTS": Path(core, "scripts")}

    def wants(self, *names):
        return not self.args.only or any(word in name for word in self.args.only for name in names)

    def hold(self, name, ratio, target):
        """The ratio as a table's cell, in bold if it misses its target."""
        if ratio >= target:
            return f"{ratio:.1f}"
        self.misses.append(f"{name}: {ratio:.2f}, for a target of {target:g}")
        return f"**{ratio:.1f}**"

    def fail(self, name, reason):
        self.misses.append(f"{name}: {reason}")
        return f"**{reason}**"

    @contextlib.contextmanager
    def scratch(self):
        """Works in a new folder."""
        before = os.getcwd()
        with tempfile.TemporaryDirectory() as folder:
            enter(folder)
            if self.kernel_cache:
                shutil.copytree(f"{self.kernel_cache.name}/.debug", ".debug", symlinks=True)
            try:
                yield
            finally:
                enter(before)

    def input(self, name, size="usual"):
        """The recording, now in the page cache; None if it cannot be made here."""
        data = self.args.inputs / size / f"{name}.data"
        if not data.exists():
            subprocess.run([HERE / "record-workloads", data.parent, str(SCALES[size]), name], stdout=sys.stderr,
                           env=dict(os.environ, PERFSCRIPT=self.perfscript))
        if not data.exists():
            return None
        subprocess.run(["find", data, "-type", "f", "-exec", "cat", "{}", "+"], stdout=subprocess.DEVNULL, check=True)
        return data

    def words(self, command, data):
        """Fills in the paths that the words in capitals stand for."""
        places = dict(self.places, DATA=data, OUT=Path("out").resolve())
        words = [re.sub("|".join(places), lambda name: str(places[name[0]]), word) for word in shlex.split(command)]
        return [self.perfscript if words[0] == "perfscript" else words[0], *words[1:]]

    def start(self, command, data, stdout=subprocess.DEVNULL):
        # perf's embedded Python takes its modules from the first python3 on the PATH.
        env = dict(os.environ, PATH="/usr/bin:" + os.environ["PATH"], HOME=os.getcwd(), DEBUGINFOD_URLS="",
                   PYTHONDONTWRITEBYTECODE="1", PERF_EXEC_PATH=str(self.places["SCRIPTS"].parent),
                   LUA_CPATH=f"{self.args.build}/.libs/?.so;;", LUA_PATH=f"{ROOT}/lua/?.lua;{ROOT}/lua/?/init.lua;;")
        return subprocess.Popen(self.words(command, data), env=env, stdin=subprocess.DEVNULL, stdout=stdout,
                                stderr=subprocess.DEVNULL)

    def run_once(self, command, data):
        """None if the command fails."""
        subprocess.run(["rm", "-rf", "out"], check=True)
        start = time.perf_counter()
        child = self.start(command, data)
        _, status, usage = os.wait4(child.pid, 0)
        return None if status else Result(time.perf_counter() - start, usage.ru_maxrss // 1024, command)

    def best_run(self, command, data):
        results = [self.run_once(command, data)]
        while all(results) and len(results) < MOST_RUNS and sum(each.seconds for each in results) < ENOUGH_SECONDS:
            results.append(self.run_once(command, data))
        return min(results) if all(results) else None

    def medians(self, commands, measure):
        """Of each figure that measure() gives. The commands take turns, so that a drift in speed falls on all alike."""
        results = {name: [] for name in commands}
        for _ in range(self.args.runs):
            for name, command in commands.items():
                results[name].append(measure(command))
                for leftover in Path().glob("perf.data*"):
                    leftover.unlink()
        return {name: [statistics.median(column) for column in zip(*rows)] for name, rows in results.items()}
