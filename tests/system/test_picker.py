"""The picker's counts of running, runnable and uninterruptible threads."""

import collections
import os
import re
import signal
import sys

import pytest
from support import THREADTOP, WORKLOAD

Row = collections.namedtuple("Row", "pid running runnable in_d")

# The parent of a vfork is in state D until its child execs, and this child waits for a FIFO.
UNINTERRUPTIBLE = """import os
os.mkfifo("fifo")
print("ready", flush=True)
os.posix_spawn("/bin/true", ["true"], {},
               file_actions=[(os.POSIX_SPAWN_OPEN, 0, "fifo", os.O_RDONLY, 0)])
"""


@pytest.fixture
def start(spawn, work):
    """Starts a program under a name that only this test's processes have."""
    groups = []

    def start_as_name(program, *args):
        link = work / str(len(groups)) / start_as_name.name
        link.parent.mkdir()
        link.symlink_to(program)
        groups.append(spawn(link, *args, ready=True, start_new_session=True).pid)
        return groups[-1]
    start_as_name.name = f"count{os.getpid()}"
    yield start_as_name
    for group in groups:
        os.killpg(group, signal.SIGKILL)


def rows(text):
    found = re.findall(r"^ *(\d+) .* (\d+\.\d) +(\d+\.\d) +(\d+) count\d+$", text, re.M)
    return [Row(int(pid), *map(float, figures)) for pid, *figures in found]


def test_the_picker_counts_and_sorts_threads_by_state(start, terminal):
    crowded = start(WORKLOAD, "pin", "spin:4")
    idle = start(WORKLOAD, "pool:30")
    blocked = start(sys.executable, "-c", UNINTERRUPTIBLE)
    screen = terminal([THREADTOP, start.name])

    def settled(text):
        by_pid = {row.pid: row for row in rows(text)}
        return (by_pid.get(idle) == (idle, 0, 0, 0) and by_pid.get(blocked) == (blocked, 0, 0, 1)
                and crowded in by_pid and by_pid[crowded].runnable > 2.5
                and by_pid[crowded].running + by_pid[crowded].runnable == pytest.approx(4, abs=0.4))
    screen.until(settled)
    screen.click("IN-D", "RUNNABLE")
    screen.until(lambda text: "IN-D▼" in text and rows(text)[0].pid == blocked)
    screen.press("<")
    screen.until(lambda text: "RUNNABLE▼" in text and rows(text)[0].pid == crowded)
    screen.press("R")
    screen.until(lambda text: "RUNNABLE▲" in text and rows(text)[-1].pid == crowded)
