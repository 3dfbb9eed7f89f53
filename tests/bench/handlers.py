"""Handlers as people write and port them, beside their twins in perf's Python. Both must print the same lines.

The first line of each script in handlers/ is "-- INPUT: what it does".
"""
import statistics
import subprocess

from bench import HERE, print_heading, print_row

LEAST, MEDIAN = 5, 8
HIGHER_TARGETS = {"two-keys": 20}


def digest(bench, command, data):
    """Of the lines in any order; 0 if there are none. Holding them would add to each child's peak memory."""
    with bench.start(command, data, subprocess.PIPE) as child:
        return sum(map(hash, child.stdout))


def compare(bench, script, input_name):
    """The cells from our time on, and the ratio."""
    commands = (f"perfscript --no-inline -i DATA -s HERE/handlers/{script.stem}.lua",
                f"perf script --no-inline -i DATA -s HERE/handlers/{script.stem}.py")
    data = bench.input(input_name)
    if not data:
        return [bench.fail(script.stem, "not recorded")], 0
    printed = digest(bench, commands[0], data)
    if not printed or printed != digest(bench, commands[1], data):
        return [bench.fail(script.stem, "the results differ")], 0
    ours, theirs = (bench.best_run(command, data) for command in commands)
    if not (ours and theirs):
        return [bench.fail(script.stem, "failed")], 0
    ratio = theirs.seconds / ours.seconds
    target = HIGHER_TARGETS.get(script.stem, LEAST)
    return [f"{ours.seconds:.3f} s", f"{theirs.seconds:.3f} s", bench.hold(script.stem, ratio, target), str(target)], ratio


def run(bench):
    ratios = []
    print_heading(("Handler", "Input"), ("Time", "perf's time", "Ratio", "Target"))
    for script in sorted(HERE.glob("handlers/*.lua")):
        input_name, _, purpose = script.read_text().splitlines()[0].removeprefix("-- ").partition(": ")
        if bench.wants(script.stem, input_name):
            cells, ratio = compare(bench, script, input_name)
            ratios.append(ratio)
            print_row(f"`{script.stem}`: {purpose}", input_name, *cells)
    if ratios and not bench.args.only:
        print_row("Median", "", "", "", bench.hold("the median handler", statistics.median(ratios), MEDIAN), str(MEDIAN))
