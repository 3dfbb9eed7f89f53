"""Every script and front end beside its fastest peer. A ratio is the peer's time over ours."""
import functools
import shlex
from pathlib import Path

from bench import SCALES, print_heading, print_row
from jobs import JOBS


def peer_commands(job, peers):
    commands = [command for command in job.peers if not command.startswith("samply")]
    for command in job.peers if peers else ():
        if not command.startswith("perfscript") and "SCRIPTS" not in command:
            commands.append(f"{peers}/bin/" + command.replace("perf ", "perf-new ", 1))
    return commands


def describe(command):
    words = shlex.split(command.replace(" -i DATA", "").replace("GECKO", "gecko.py"))
    scripts = [Path(word).name for word in words if word.endswith((".py", ".pl"))]
    return " ".join([Path(words[0]).name, *(scripts or [word for word in words[1:3] if word.isalpha()])])


def compare(bench, job, size, peers, time_peer):
    """The cells from our time on, and the command of the fastest peer."""
    name, data = f"{job.name} on {job.data}, {size}", bench.input(job.data, size)
    if not data:
        return [bench.fail(name, "not recorded")], None
    if job.prepare:
        bench.run_once(job.prepare, data)
    ours = bench.best_run(job.ours, data)
    if not ours:
        return [bench.fail(name, "failed")], None
    cells = [f"{ours.seconds:.3f} s", f"{ours.megabytes} MB"]
    theirs = min(filter(None, (time_peer(peer, data) for peer in peers)), default=None)
    if not theirs:
        return [*cells, bench.fail(name, "no peer ran") if job.peers else ""], None
    target = job.tiny_target if size == "tiny" else job.target
    ratio = bench.hold(name, theirs.seconds / ours.seconds, target)
    return [*cells, f"{theirs.seconds:.3f} s", ratio, f"{target:g}", describe(theirs.command)], theirs.command


def run(bench):
    time_peer = functools.cache(bench.best_run)  # several jobs have the same peer
    print_heading(("Job", "Input", "Size"), ("Time", "Memory", "Peer's time", "Ratio", "Target", "Fastest peer"))
    for job in filter(lambda job: bench.wants(job.name, job.data), JOBS):
        peers, winners = peer_commands(job, bench.args.peers), {}
        for size in filter(bench.args.sizes.count, SCALES):
            # The large inputs take minutes, so only the peer that won on the usual one gets them.
            rivals = [winners["usual"]] if size == "large" and winners.get("usual") else peers
            with bench.scratch():
                cells, winners[size] = compare(bench, job, size, rivals, time_peer)
            print_row(job.name, job.data, size, *cells)
