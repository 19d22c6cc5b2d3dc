"""Parks one named thread in each kind of wait. For each line of input it prints what Python itself
says of its threads, as JSON. Each value that a recording must not hold has SECRET in it."""

import concurrent.futures
import ctypes
import importlib
import json
import multiprocessing
import os
import queue
import select
import sys
import threading
import time

SECRET = "s3cr3t" + str(os.getpid())
never = threading.Event()
ledger_lock, explicit_lock, orphan_lock = threading.Lock(), threading.Lock(), threading.RLock()
globals()[SECRET] = threading.Lock()


class Account:
    def __init__(self):
        self.number = SECRET
        self.guard = threading.RLock()

    def hold(self, held):
        with self.guard:
            held.set()
            never.wait()

    def withdraw(self):
        with self.guard:
            pass


class Made:
    def __init__(self, parks):
        if parks:
            never.wait()


def construct():
    """The interpreter specialises a call that it has made often."""
    for count in range(2000):
        Made(count == 1999)


def take(lock, password=SECRET):
    with lock:
        pass


def post():
    with ledger_lock:
        pass


def call_acquire(lock):
    lock.acquire()


def naïve_函数_𠀀():
    time.sleep(3600)


def numbers():
    yield 1
    never.wait()


def generate():
    return [number
            for number in numbers()]


async def inner():
    never.wait()


async def outer():
    await inner()


def recurse(depth):
    return recurse(depth - 1) if depth else never.wait()


def compare(left, right):
    never.wait()


def sort_in_c():
    comparison = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, comparison)


def far_lines():
    """Long steps in lines and in bytecode, forwards and back."""
    source = "def far():\n" + "\n" * 700 + " x = [" + "len, " * 300 + "]\n"
    source += " never.wait(\n" + "\n" * 300 + " None)\n"
    scope = {"never": never}
    exec(compile(source, "<générée>", "exec"), scope)
    scope["far"]()


def import_slowly():
    importlib.import_module("slow_module")


def start(name, target, *args):
    thread = threading.Thread(target=target, args=args, name=name, daemon=True)
    thread.start()
    return thread


def start_lock_waiters():
    account, held = Account(), threading.Event()
    start("rlock-holder", account.hold, held)
    held.wait()
    own, shared = threading.Lock(), multiprocessing.get_context("fork").Lock()
    for lock in (ledger_lock, explicit_lock, own, shared, globals()[SECRET]):
        lock.acquire()
    for number in (1, 2):
        start(f"rlock-{number}", account.withdraw)
        start(f"lock-{number}", post)
        start(f"explicit-{number}", call_acquire, explicit_lock)
    start("signal", call_acquire, own)
    start("unnamed-lock", take, globals()[SECRET])
    start("process-lock", take, shared)

    with open("slow_module.py", "w") as module:
        module.write("import __main__\n__main__.importing.set()\n__main__.never.wait()\n")
    sys.path.insert(0, os.getcwd())
    start("importer", import_slowly)
    importing.wait()
    start("import", import_slowly)


def say(file):
    print(SECRET * 100000, file=file, flush=True)


def start_printers():
    """Nothing reads the pipe. Once it has data, the first thread is inside its write."""
    reader, writer = os.pipe()
    file = open(writer, "w")
    start("printer", say, file)
    select.select([reader], [], [])
    start("print", say, file)


def start_other_waiters():
    full, condition = queue.Queue(1), threading.Condition()
    full.put(SECRET)
    start("put", full.put, SECRET)
    start("queue-join", full.join)
    start("get", queue.Queue().get)
    start("simple-get", queue.SimpleQueue().get)
    start("get-from-c", list, iter(queue.SimpleQueue().get, None))
    start("process-get", multiprocessing.get_context("fork").Queue().get)
    start("condition", lambda: condition.acquire() and condition.wait())
    start("semaphore", threading.Semaphore(0).acquire)
    start("barrier", threading.Barrier(2).wait)
    start("future", concurrent.futures.Future().result)
    start("join", start("event", never.wait).join)
    pool = concurrent.futures.ThreadPoolExecutor(1, "executor")
    pool.submit(int).result()
    return pool


def start_unusual_stacks():
    start("wörker-名前-🧵", naïve_函数_𠀀)
    start("latin-é", generate)
    start("coroutine", outer().send, None)
    start("deep", recurse, 600)
    start("callback", sort_in_c)
    start("far", far_lines)
    start("constructor", construct)
    vars(start("with-dict", never.wait))["extra"] = SECRET


def abandon_lock():
    """Its waiter exists first. A later thread could get the ident of the one that has exited."""
    gone = threading.Event()
    start("orphan", lambda: gone.wait() and take(orphan_lock))
    start("quitter", orphan_lock.acquire).join()
    gone.set()


def describe(thread, frame):
    frames = []
    while frame:
        code = frame.f_code
        frames.append([getattr(code, "co_qualname", code.co_name), code.co_filename,
                       frame.f_lineno])
        frame = frame.f_back
    return {"tid": thread.native_id, "frames": frames}


importing = threading.Event()
start_lock_waiters()
start_printers()
executor = start_other_waiters()
start_unusual_stacks()
abandon_lock()
print("ready", flush=True)
for line in sys.stdin:
    current = sys._current_frames()
    print(json.dumps({thread.name: describe(thread, current[thread.ident])
                      for thread in threading.enumerate()
                      if thread is not threading.main_thread()}), flush=True)
os._exit(0)
