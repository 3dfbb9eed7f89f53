"""Spends known amounts of CPU time in named functions, and prints what the kernel counted, in milliseconds."""
import threading
import time


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass


class App:
    def serve(self):
        burn(0.4)


def worker():
    burn(0.2)


def brief():
    burn(0.005)


App().serve()
time.sleep(0.2)
for target in [worker] + 20 * [brief]:
    thread = threading.Thread(target=target)
    thread.start()
    thread.join()
print(time.process_time() * 1000)
