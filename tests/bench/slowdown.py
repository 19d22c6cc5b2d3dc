"""How much slower the target is while it is watched.

A virtual CPU's speed drifts by far more than is to be measured, so progress by the wall clock says
nothing. A target can lose in two ways, and each is measured so that the speed cancels out: its work
takes more CPU time than that of a twin on the same CPU, or, alone there, it leaves the CPU unused.
"""

import os
import signal
import time

from harness import THREADTOP, monitor, row, spread, table, workload

ROUNDS, SECONDS = 8, 2


def gains(processes, wait):
    """For each process: the work done, the CPU time and the wall time."""
    def ask(process):
        process.stdin.write("?")
        process.stdin.flush()
        return map(float, process.stdout.readline().split())
    before = [list(ask(process)) for process in processes]
    wait(SECONDS)
    return [[last - first for first, last in zip(start, ask(process))]
            for process, start in zip(processes, before)]


def measure(target, twin, wait):
    """Its work per CPU second against the twin's, its use of the CPU when alone, and its work per
    second against the twin's."""
    (work, cpu, wall), (twin_work, twin_cpu, twin_wall) = gains([target, twin], wait)
    twin.send_signal(signal.SIGSTOP)
    (_, cpu_alone, wall_alone), = gains([target], wait)
    twin.send_signal(signal.SIGCONT)
    return (work / cpu / (twin_work / twin_cpu), cpu_alone / wall_alone,
            work / wall / (twin_work / twin_wall))


def losses(target, twin):
    """Stopping threadtop would leave its perf events open, so each round starts it anew."""
    unwatched = measure(target, twin, time.sleep)
    with monitor(THREADTOP, "-p", target.pid) as screen:
        screen.read(1)
        watched = measure(target, twin, screen.read)
    return [100 * (1 - after / before) for before, after in zip(unwatched, watched)]


def slowdown():
    busy = max(os.sched_getaffinity(0))
    table(f"Slowdown of the target, in percent: mean and standard error of {ROUNDS} rounds",
          "workload", "more CPU time", "kept off its CPU", "together", "in a race with its twin")
    for name, part in [("CPU-bound", "compute"), ("lock-bound", "handover"),
                       ("mmap-bound", "mapping")]:
        with workload(f"tell {part}") as target, workload(f"tell {part}") as twin:
            for process in (target, twin):
                for tid in os.listdir(f"/proc/{process.pid}/task"):
                    os.sched_setaffinity(int(tid), [busy])
            dearer, kept_off, race = zip(*(losses(target, twin) for _ in range(ROUNDS)))
        row(name, spread(dearer), spread(kept_off), spread(list(map(sum, zip(dearer, kept_off)))),
            spread(race))
