"""How long the pages of large recordings take to load, and to answer their slowest key or mouse event."""
import json
import subprocess
from pathlib import Path

from bench import HERE, ROOT, print_heading, print_row

# The script's words, its input, and the widgets of its page that pages.lua drives.
PAGES = [
    ("flamegraph", "fp", "flamegraph"),
    ("flamegraph --diff DATA", "fp", "flamegraph"),
    ("flamegraph", "build", "flamegraph"),
    ("flamegraph", "rust", "flamegraph"),
    ("flamegraph", "processes-100000", "flamegraph"),
    ("timechart", "sched", "timeline table"),
    ("gil", "gil", "timeline flamegraph table"),
    ("hotspots --by line", "rust", "table"),
    ("syscall-counts-by-pid", "calls-30000", "table"),  # half a million rows
]
BROWSERS = "chromium", "firefox"
MOST_MS = {"load": 1000, "answer": 100}


def time_page(bench, browser: str, widgets: str) -> dict:
    """By action, its median in milliseconds."""
    command = ["lua5.4", HERE / "pages.lua", browser, Path("out").resolve(), str(bench.args.runs), *widgets.split()]
    return json.loads(subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout)


def cell(bench, name: str, kind: str, ms: float) -> str:
    return f"{ms:.0f} ms" if ms <= MOST_MS[kind] else bench.fail(f"{name}, {kind}", f"{ms:.0f} ms")


def run(bench) -> None:
    print_heading(("Page", "Input", "Browser"), ("Size", "Load", "Slowest answer", "To"))
    for words, input_name, widgets in PAGES:
        if not bench.wants(words, input_name):
            continue
        job, data = f"`{words.replace(' DATA', '')}`", bench.input(input_name)
        if not (data and bench.run_once(f"perfscript -s {words} --format html -o OUT -i DATA", data)):
            print_row(job, input_name, bench.fail(f"{job} on {input_name}", "failed" if data else "not recorded"))
            continue
        size = f"{Path('out').stat().st_size / 1e6:.1f} MB"
        for browser in BROWSERS:
            name, times = f"{job} on {input_name} in {browser}", time_page(bench, browser, widgets)
            load, slowest = times.pop("load"), max(times, key=times.get)
            print_row(job, input_name, browser, size, cell(bench, name, "load", load),
                      cell(bench, name, "answer", times[slowest]), slowest)
