"""An idle pool, and as many threads as the argument says that all want the GIL."""

import queue
import sys
import threading


def compute():
    while True:
        sum(range(1000))


jobs = queue.Queue()
for target in [jobs.get] * 8 + [compute] * int(sys.argv[1]):
    threading.Thread(target=target).start()
print("ready", flush=True)
threading.Event().wait(3600)
