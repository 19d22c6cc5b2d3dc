"""Small Python programs. The argument names one; each prints "ready" once its threads exist."""

import asyncio
import concurrent.futures
import ctypes
import gc
import http.client
import http.server
import logging
import logging.handlers
import multiprocessing
import os
import queue
import socketserver
import sys
import threading
import time
import zlib


def start(name, target, *args):
    threading.Thread(target=target, args=args, name=name, daemon=True).start()


def ready():
    print("ready", flush=True)


def rest():
    ready()
    time.sleep(3600)


# Busy threads

def leaf_a():
    return 1


def leaf_b():
    return 2


def middle_a():
    return leaf_a()


def middle_b():
    return leaf_b()


def alternate():
    while True:
        middle_a()
        middle_b()


def tiny():
    start("tiny", alternate)
    rest()


def squeeze(data):
    zlib.compress(data, 9)


def count():
    total = 0
    for number in range(1000000):
        total += number


def squeeze_and_count():
    data = os.urandom(1 << 22)
    while True:
        squeeze(data)
        count()


def library():
    start("library", squeeze_and_count)
    rest()


def nap():
    time.sleep(0.03)


def work_and_nap():
    while True:
        count()
        nap()


def bursts():
    start("bursts", work_and_nap)
    rest()


def add_up():
    while True:
        sum(range(20000000))


def tick():
    while True:
        time.sleep(0.001)


def gil():
    for number in range(3):
        start(f"ticker-{number}", tick)
    ready()
    start("adder", add_up)
    time.sleep(3600)


def collect():
    """Its only thread never blocks."""
    cycles = [[] for _ in range(500000)]
    ready()
    while cycles:
        gc.collect()


# Processes, interpreters and code that come and go

def in_child():
    print(os.getpid(), flush=True)
    sys.stdin.read()
    os._exit(0)


def fork_and_wait():
    ready()
    if not os.fork():
        in_child()


def fork():
    start("forker", fork_and_wait)
    time.sleep(3600)


def enter_subinterpreter():
    module = "_interpreters" if sys.version_info >= (3, 13) else "_xxsubinterpreters"
    interpreters = __import__(module)
    interpreters.run_string(interpreters.create(),
                            "import time\ndef inside():\n time.sleep(3600)\ninside()")


def subinterpreter():
    start("guest", enter_subinterpreter)
    rest()


def regenerate():
    """Each function is freed before the next is made, which then tends to get its addresses."""
    ready()
    for number in range(10, 100):
        scope = {"read": os.read}
        exec(compile(f"def made_{number}():\n read(0, 1)", "<made>", "exec"), scope)
        scope[f"made_{number}"]()
        scope.clear()


# Programs in trouble, and others that only look so

def transfer(first, second, both_held):
    with first:
        both_held.wait()
        with second:
            pass


def deadlock():
    left, right, both_held = threading.RLock(), threading.RLock(), threading.Barrier(2)
    start("left", transfer, left, right, both_held)
    start("right", transfer, right, left, both_held)
    rest()


def abandoned():
    lock, gone = threading.RLock(), threading.Event()
    start("waiter", lambda: gone.wait() and lock.acquire())
    quitter = threading.Thread(target=lock.acquire)
    quitter.start()
    quitter.join()
    gone.set()
    rest()


cache_lock = threading.Lock()


def refresh():
    while True:
        with cache_lock:
            time.sleep(0.05)
        time.sleep(0.001)


def contended():
    for number in range(4):
        start(f"refresher-{number}", refresh)
    rest()


def await_wakeup(lock):
    while True:
        lock.acquire()


def signal():
    lock = threading.Lock()
    start("sleeper", await_wakeup, lock)
    ready()
    while True:
        time.sleep(0.2)
        lock.release()


def produce(items):
    while True:
        items.put(None)


def store(items):
    while True:
        items.get()
        time.sleep(0.1)


def slow_consumer():
    items = queue.Queue(2)
    for number in range(3):
        start(f"producer-{number}", produce, items)
    start("consumer", store, items)
    rest()


def look_up():
    time.sleep(0.2)


async def answer(blocks):
    ready()
    while True:
        if blocks:
            look_up()
        await asyncio.sleep(0.01 if blocks else 0.2)


def blocked_loop():
    asyncio.run(answer(True))


def idle_loop():
    asyncio.run(answer(False))


def die_with_parent():
    pr_set_pdeathsig, sigkill = 1, 9
    ctypes.CDLL(None).prctl(pr_set_pdeathsig, sigkill, 0, 0, 0)


def idle_pools():
    context = multiprocessing.get_context("fork")
    processes = concurrent.futures.ProcessPoolExecutor(2, context, die_with_parent)
    processes.submit(int).result()
    pool = context.Pool(2, die_with_parent)
    pool.apply(int)
    threads = concurrent.futures.ThreadPoolExecutor(3)
    list(threads.map(time.sleep, [0.01] * 3))
    logging.handlers.QueueListener(queue.Queue(), logging.NullHandler()).start()
    server = socketserver.TCPServer(("127.0.0.1", 0), socketserver.BaseRequestHandler)
    start("server", server.serve_forever)
    rest()


# A server whose handlers wait on one Condition, and are all woken five times a second

class Subscription(http.server.BaseHTTPRequestHandler):
    changed = threading.Condition()

    def do_GET(self):
        if self.path == "/stream":
            self.send_response(200)
            self.end_headers()
        while True:
            with self.changed:
                self.changed.wait()
            if self.path == "/stream":
                self.wfile.write(b"data: news\n\n")

    def log_message(self, *args):
        pass


def serve_clients(path):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Subscription)
    if not os.fork():
        die_with_parent()
        server.socket.close()
        clients = [http.client.HTTPConnection(*server.server_address) for _ in range(4)]
        for client in clients:
            client.request("GET", path)
        time.sleep(3600)
    start("server", server.serve_forever)
    threading.Timer(1.5, ready).start()
    while True:
        time.sleep(0.2)
        with Subscription.changed:
            Subscription.changed.notify_all()


def event_stream():
    serve_clients("/stream")


def queued_requests():
    serve_clients("/unanswered")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
