"""Usage: service.py [compute|deadlock]. Service.java in Python."""

import queue
import random
import sys
import threading
import time

ledger, jobs, work = threading.RLock(), queue.Queue(), 0


def handle(depth):
    if depth:
        return handle(depth - 1)
    with ledger:
        sum(range(100))
    time.sleep(0.02)


def serve():
    while True:
        handle(random.randrange(20, 40))


def compute():
    global work
    while True:
        sum(range(1000))
        work += 1


def cross(first, second):
    with first:
        time.sleep(0.1)
        second.acquire()


def start(function, *args):
    threading.Thread(target=function, args=args, daemon=True).start()


for task in [jobs.get] * 449 + [serve] * 50:
    start(task)
if "compute" in sys.argv:
    start(compute)
if "deadlock" in sys.argv:
    left, right = threading.RLock(), threading.RLock()
    start(cross, left, right)
    start(cross, right, left)
time.sleep(1)
print("ready", flush=True)
while sys.stdin.read(1):
    print(work, time.monotonic(), flush=True)
