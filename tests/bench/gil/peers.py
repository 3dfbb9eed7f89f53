"""What watching a Python service costs it, and which of its stalls are found, beside other samplers.

--python-env has python, flask, gunicorn, uvicorn and pandas; and py-spy, or else Python 3.15 with its own sampler.
"""
import json
import os
import selectors
import signal
import socket
import statistics
import subprocess
import sys
import time
from pathlib import Path

from bench import print_heading, print_row

HERE = Path(__file__).resolve().parent
SERVICES = {
    "Flask in gunicorn": "-m gunicorn -b 127.0.0.1:PORT --threads 4 --graceful-timeout 1 services:flask_app()",
    "uvicorn": "-m uvicorn --port PORT --lifespan off --no-access-log services:asgi_app",
    "pandas in threads": "-c __import__('services').serve_pandas(PORT)",
}
RECORD = "PERFSCRIPT record -q -s gil --report gil.json"
WATCHERS = {
    "perfscript, started": RECORD + " --",
    "perfscript, attached": RECORD + " -p PID",
    "py-spy": "BIN/py-spy record -r 1000 -f raw -o out -p PID",
    "py-spy --nonblocking": "BIN/py-spy record --nonblocking -r 1000 -f raw -o out -p PID",
    "profiling.sampling": "BIN/python -m profiling.sampling attach -a -r 1000 --collapsed -o out PID",
}
CONNECTIONS = 4
SECONDS = 3
REQUEST = b"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
QUIET = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def connect(port):
    for _ in range(600):
        try:
            return socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:
            time.sleep(0.05)
    sys.exit("the service did not start")


def load(port, seconds):
    """How many requests are answered in a second."""
    selector, answered = selectors.DefaultSelector(), 0
    for _ in range(CONNECTIONS):
        connection = connect(port)
        connection.sendall(REQUEST)
        selector.register(connection, selectors.EVENT_READ)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        for key, _ in selector.select(1):
            if key.fileobj.recv(65536).endswith(b"]}"):
                answered += 1
                key.fileobj.sendall(REQUEST)
    for key in list(selector.get_map().values()):
        key.fileobj.close()
    return answered / seconds


def own_cpu_seconds(process):
    """Of a process that is ending, without its children's."""
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    process.wait()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def worker_of(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return children[0] if children else str(pid)


def stall_errors(since_ns, until_ns):
    """For each long call that the service timed: by how many ms the report's hold differs, or None if it has none."""
    holds = [hold for hold in json.loads(Path("gil.json").read_text())["longest_holds"] if "export" in (hold["stack"] or "")]
    calls = [tuple(map(int, line.split())) for line in Path("stalls.log").read_text().splitlines()]
    return [next((abs(hold["duration_ms"] - ns / 1e6) for hold in holds
                  if hold["time_ns"] < start + ns / 2 < hold["time_ns"] + hold["duration_ms"] * 1e6), None)
            for start, ns in calls if since_ns < start < until_ns - ns]


def watch(bench, service, watcher):
    """Requests a second, the watcher's CPU seconds, and the errors of the stalls."""
    port, binaries = free_port(), str(bench.args.python_env / "bin")
    words = watcher.replace("PERFSCRIPT", bench.perfscript).replace("BIN", binaries).split()
    command = [f"{binaries}/python", *service.replace("PORT", str(port)).split()]
    starts_it = "--" in words
    env = dict(os.environ, PYTHONPATH=str(HERE), PYTHONDONTWRITEBYTECODE="1")
    server = subprocess.Popen(words * starts_it + command, env=env, **QUIET)
    while not load(port, 0.3):
        pass
    process = server if starts_it else words and subprocess.Popen(
        [word.replace("PID", worker_of(server.pid)) for word in words], **QUIET)
    time.sleep(0.5)
    since = time.monotonic_ns()
    rate = load(port, SECONDS)
    until = time.monotonic_ns()
    if process:
        os.killpg(process.pid, signal.SIGINT)
    cpu = own_cpu_seconds(process) if process else 0
    if not starts_it:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
    return rate, cpu, stall_errors(since, until) if "gil.json" in words else None


def row(results, alone):
    rates, cpus, errors = zip(*results)
    cells = [f"{100 * statistics.median(rates) / alone:.0f}%", f"{statistics.median(cpus):.2f} s"]
    if errors[0] is None:
        return [*cells, "", ""]
    errors = sum(errors, [])
    found = [error for error in errors if error is not None]
    return [*cells, f"{len(found)} of {len(errors)}", f"{statistics.median(found):.1f} ms"]


def run(bench):
    environment = bench.args.python_env
    if not environment:
        return print("\nNot timed: it needs --python-env.")
    peer = "py-spy" if (environment / "bin/py-spy").exists() else "profiling"
    watchers = {name: words for name, words in WATCHERS.items() if name.startswith(("perfscript", peer))}
    print_heading(("Service", "Watched by"), ("Requests kept", "Its CPU time", "Stalls found", "Median error"))
    for title in filter(bench.wants, SERVICES):
        results = {name: [] for name in ("alone", *watchers)}
        for _ in range(bench.args.runs):  # in turns, so that noise meets them all
            for name in results:
                with bench.scratch():
                    results[name].append(watch(bench, SERVICES[title], watchers.get(name, "")))
        alone = statistics.median(rate for rate, _, _ in results["alone"])
        for name in watchers:
            print_row(title, name, *row(results[name], alone))
