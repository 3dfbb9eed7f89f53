"""What the specs' Python programs are made of. Each scene times itself."""
import ctypes
import json
import threading
import time

keeping_the_gil = ctypes.PyDLL(None)


def culprit(ms=150):
    keeping_the_gil.usleep(ms * 1000)  # CULPRIT


def parse(): culprit()


def handler(): parse()


def stall(work=handler):
    """Runs `work` while another thread wants the GIL. The hold is no shorter than the call, and lies between two naps."""
    done, facts = threading.Event(), {"longest_nap_ms": 0}

    def heartbeat():
        last = time.monotonic()
        while not done.is_set():
            time.sleep(0.001)
            now = time.monotonic()
            facts["longest_nap_ms"], last = max(facts["longest_nap_ms"], (now - last) * 1e3), now

    thread = threading.Thread(target=heartbeat, name="heartbeat")
    thread.start()
    time.sleep(0.1)
    before = time.monotonic()
    time.sleep(0.001)
    work()
    time.sleep(0.001)
    facts["between_naps_ms"] = (time.monotonic() - before) * 1e3
    done.set()
    thread.join()
    return facts


def crunch(seconds, clock=time.monotonic):
    end = clock() + seconds
    while clock() < end:
        pass


def together(*functions):
    threads = [threading.Thread(target=function) for function in functions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def contend(seconds, count=3):
    together(*[lambda: crunch(seconds)] * count)


def tell(facts):
    print(json.dumps(facts), flush=True)


if __name__ == "__main__":
    tell(stall())
