"""A toy server: one thread answers requests while two others work in the background."""
import json
import threading
import time

DOCUMENT = "[" + ",".join(['{"id": 1, "price": 2.5}'] * 300_000) + "]"
done = threading.Event()


def handle_requests():
    for _ in range(80):
        time.sleep(0.002)  # stands for a socket
    done.set()


def render_report():
    total = 0
    while not done.is_set():
        for n in range(20_000):
            total += n * n


def load_catalog():
    time.sleep(0.3)
    return json.loads(DOCUMENT)  # a single call into C, which keeps the GIL throughout


threading.Thread(target=handle_requests, name="requests").start()
threading.Thread(target=render_report, name="reports").start()
threading.Thread(target=load_catalog, name="catalog").start()
