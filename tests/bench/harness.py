"""Starts workloads and monitors, and reads what they cost."""

import contextlib
import ctypes
import fcntl
import os
import pathlib
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import termios
import time

BUILD = pathlib.Path(sys.argv[1]).resolve()
THREADTOP = str(BUILD / "threadtop")
WORKLOAD = str(BUILD / "workload")
ENV = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8", "HOME": "/nonexistent"}


@contextlib.contextmanager
def started(*command, **options):
    process = subprocess.Popen(list(map(str, command)), env=ENV, **options)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def ready(*command):
    """Starts a target, and waits until it says that it is ready."""
    with started(*command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


def workload(parts):
    return ready(WORKLOAD, *parts.split())


class Monitor:
    """A program on a pseudo-terminal of 80x24."""

    def __init__(self, process, terminal, began):
        self.process, self.terminal, self.began = process, terminal, began
        self.seen = b""
        self.clock = ctypes.c_int()
        ctypes.CDLL(None).clock_getcpuclockid(process.pid, ctypes.byref(self.clock))

    def read(self, seconds, until=None):
        """Returns when the pattern `until` showed, or else None after the time is up."""
        end, start = time.monotonic() + seconds, len(self.seen)
        while (left := end - time.monotonic()) > 0:
            if select.select([self.terminal], [], [], left)[0]:
                self.seen += os.read(self.terminal, 1 << 16)
                if until and re.search(until, self.seen[start:]):
                    return time.monotonic()
        return None

    def cpu_share(self, seconds):
        cpu, wall = time.clock_gettime(self.clock.value), time.monotonic()
        self.read(seconds)
        return (time.clock_gettime(self.clock.value) - cpu) / (time.monotonic() - wall)

    def megabytes(self, field):
        with open(f"/proc/{self.process.pid}/status") as status:
            return next(int(line.split()[1]) for line in status if line.startswith(field)) / 1024

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def press(self, key):
        os.write(self.terminal, key)

    def response(self, key, sign):
        pressed = time.monotonic()
        self.press(key)
        return self.read(5, sign) - pressed


@contextlib.contextmanager
def monitor(*command):
    ours, theirs = pty.openpty()
    fcntl.ioctl(ours, termios.TIOCSWINSZ, struct.pack("HHHH", 24, 80, 0, 0))
    began = time.monotonic()
    with started(*command, stdin=theirs, stdout=theirs, stderr=theirs,
                 start_new_session=True) as process:
        yield Monitor(process, ours, began)
    os.close(ours)
    os.close(theirs)


def spread(values, style=".1f"):
    """The mean and its standard error."""
    error = statistics.stdev(values) / len(values) ** .5
    return f"{statistics.mean(values):{style}} ± {error:{style.lstrip('+')}}"


def table(title, *headings):
    print(f"\n### {title}\n")
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
