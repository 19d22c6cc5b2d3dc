"""How much slower the target is while it is watched.

It is alone on its CPU, and is compared with itself just before and after. A twin on the same CPU
would cancel the drift of a virtual CPU's speed, but it would also pay for half of each context
switch, and so hide what is added to them.
"""

import os
import pathlib
import time

from harness import THREADTOP, monitor, row, spread, table, workload

ROUNDS = int(os.environ.get("SLOWDOWN_ROUNDS", 8))
UNWATCHED, START, AFTERWARDS = 4, 2, 20  # seconds
# At R switches a second, the profiler's turns come every R / REST_RATE seconds at the latest.
REST_RATE = 2500
HOOKS_LINGER = 1.2  # the kernel leaves perf's hooks in the scheduler for a second


def speed(target, wait, seconds):
    """Its work in a second by the clock."""
    def ask():
        target.stdin.write("?")
        target.stdin.flush()
        return map(float, target.stdout.readline().split())
    work, began = ask()
    wait(seconds)
    more_work, ended = ask()
    return (more_work - work) / (ended - began)


def switch_rate(pid, tids):
    def switches():
        return sum(int(pathlib.Path(f"/proc/{pid}/task/{tid}/schedstat").read_text().split()[2])
                   for tid in tids)
    before = switches()
    time.sleep(1)
    return switches() - before


def rounds(target, span, watched=None):
    """The percent lost at the start of each watch, and afterwards."""
    before = speed(target, time.sleep, UNWATCHED)
    for _ in range(ROUNDS):
        with monitor(THREADTOP, "-p", (watched or target).pid) as screen:
            during = [speed(target, screen.read, seconds) for seconds in (START, span)]
        time.sleep(HOOKS_LINGER)
        after = speed(target, time.sleep, UNWATCHED)
        yield 100 * (1 - during[0] / before), 100 * (1 - 2 * during[1] / (before + after))
        before = after


def slowdown():
    busy = max(os.sched_getaffinity(0))
    table(f"Slowdown of the target, in percent: mean and standard error of {ROUNDS} rounds",
          "workload", "switches a second", f"first {START} s", "afterwards", "for seconds")
    for name, part in [("CPU-bound", "compute"), ("lock-bound", "slowover"),
                       ("lock-bound", "handover"), ("mmap-bound", "mapping")]:
        with workload(f"tell {part}") as target:
            tids = os.listdir(f"/proc/{target.pid}/task")
            for tid in tids:
                os.sched_setaffinity(int(tid), [busy])
            rate = switch_rate(target.pid, tids)
            span = max(AFTERWARDS, rate // REST_RATE)
            row(name, f"{rate:,}", *map(spread, zip(*rounds(target, span))), span)


def wakers():
    """Tracing costs every process the same. One that is not watched pays for nothing else."""
    table(f"Slowdown of a process that is not watched, in percent, over {ROUNDS} rounds, as root",
          "switches a second", f"first {START} s", "the next 5 s")
    with workload("tell handover") as bystander, workload("pool:8") as watched:
        tids = [int(tid) for tid in os.listdir(f"/proc/{bystander.pid}/task")]
        for tid in tids:
            os.sched_setaffinity(tid, {max(os.sched_getaffinity(0))})
        row(switch_rate(bystander.pid, tids), *map(spread, zip(*rounds(bystander, 5, watched))))
