"""Watches that last until a condition holds, and the kernel's own counters to compare them with."""

import contextlib
import ctypes
import json
import os
import pathlib
import signal
import tempfile
import time

from support import checked, output, refreshes, run, threads_of, wait_until


def after(seconds):
    """Returns a condition that holds once the refreshes have covered this much time."""
    lengths = []
    return lambda data: lengths.append(data["seconds"]) or sum(lengths) >= seconds


class Watch:
    """`until` reads refreshes; the other methods replay all that has been recorded so far."""

    def __init__(self, path, until):
        self.path, self.until = path, until

    def report(self):
        return checked(json.loads(output("--replay", self.path, "--json")))

    def until_output(self, form, condition):
        def met(_):
            result = run("--replay", self.path, form)  # fails until a sample has been flushed
            return result.returncode == 0 and condition(result.stdout)
        self.until(met)


@contextlib.contextmanager
def watching(pid, path, *args, **options):
    """Yields a Watch after its first refresh. The recording is complete when the block ends."""
    with refreshes(pid, "--record", path, *args, **options) as until:
        until(lambda data: True)
        yield Watch(path, until)


def parse_folded(text):
    """{frames from the root on: seconds}"""
    lines = [line.rpartition(" ") for line in text.splitlines()]
    stacks = {tuple(frames.split(";")): int(weight) / 1e6 for frames, _, weight in lines}
    assert len(stacks) == len(lines)
    return stacks


def folded(pid, condition, **options):
    """The folded stacks of a watch that lasts until their text meets the condition."""
    with tempfile.TemporaryDirectory() as place:
        os.chmod(place, 0o777)  # threadtop may run as another user
        with watching(pid, f"{place}/run", **options) as watch:
            watch.until_output("--folded", condition)
        return parse_folded(output("--replay", watch.path, "--folded"))


def stop(pid):
    def stopped():
        with contextlib.suppress(OSError):  # a thread has just exited
            return all(") T " in (task / "stat").read_text() for task in threads_of(pid))
    os.kill(pid, signal.SIGSTOP)
    wait_until(stopped, "the stop")


def counters(pid):
    """In seconds: the process's CPU time, and each thread's time running and runnable."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    values = {"process": time.clock_gettime(clock.value)}
    for task in threads_of(pid):
        running, runnable, _ = pathlib.Path(task, "schedstat").read_text().split()
        values[int(task.name), "running"] = int(running) / 1e9
        values[int(task.name), "runnable"] = int(runnable) / 1e9
    return values


def metered(pid, during=lambda watch: watch.until(after(1.5)), **options):
    """The report, and the growth of `counters`. The target is stopped at both ends of the watch,
    so the two cover the same work however busy the machine is."""
    stop(pid)
    before = counters(pid)
    with tempfile.TemporaryDirectory() as place:
        with watching(pid, f"{place}/run", **options) as watch:
            os.kill(pid, signal.SIGCONT)
            watch.until(lambda data: data["parallelism"] > 0)
            during(watch)
            stop(pid)
            watch.until(lambda data: data["states"]["running"] + data["states"]["runnable"] == 0
                        and data["states"]["stopped"] > 0)
        data = watch.report()
    return data, {key: value - before.get(key, 0) for key, value in counters(pid).items()}


def seconds_in(data, thread, *states):
    return sum(thread["states"][state] for state in states) * thread["alive"] * data["seconds"]
