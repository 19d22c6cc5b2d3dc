"""Cost must scale with the active threads. These tests count reads; the benchmarks time them."""

import json
import pathlib
import re

import pytest
from pytest import approx
from support import THREADTOP, WORKLOAD, checked, lock_named, output, report_when
from tolerance import measured, near, within


def reads_of(pid):
    path = pathlib.Path(f"/proc/{pid}/task/{pid}/io")
    if not path.exists():
        pytest.skip("this kernel does not count reads")
    return int(re.search(r"syscr: (\d+)", path.read_text())[1])


@pytest.mark.parametrize("parts", ["pool:1980 tick:20", "pool:1700 sem:300 post"])
def test_most_parked_threads_are_not_read(spawn, workload, parts):
    watcher = spawn(THREADTOP, "-p", workload(parts), "-b", "--json", "-d", 1,
                    "--max-overhead", 100)
    for _ in range(3):  # every thread is read until it has been seen to be parked
        watcher.stdout.readline()

    def measure():
        before = reads_of(watcher.pid)
        data = json.loads(watcher.stdout.readline())
        samples = data["sample_hz"] * data["seconds"]
        within("reads a sample", (reads_of(watcher.pid) - before) / samples, high=400)
    measured(measure)


def test_every_turn_of_a_large_pool_is_seen(work):
    """Fifty requests a second each wait for 50 ms on average. The workload times those waits."""
    def measure():
        words = output("--json", "--output", work / "report", "--max-overhead", 100, "--",
                       WORKLOAD, "seconds:4", "pool:500", "requests:200").split()
        data = checked(json.loads((work / "report").read_text()))
        # Not all of io: before they start their clocks, the threads may block in open.
        seen = data["seconds"] * sum(wait["threads"] for wait in data["waits"]
                                     if wait["syscall"] == "recvfrom" and wait["state"] == "io")
        near("time in sockets over the workload's", seen / float(words[words.index("socket") + 1]),
             1, 0.2)
    measured(measure)


def test_long_waits_get_their_stacks_while_mmap_lock_is_contended(workload):
    def all_have_stacks(data):
        lock = lock_named(data, "ledger_lock")
        return lock and lock["sites"] and lock["sites"][0]["waiters"] == approx(3, abs=0.1)
    data = report_when(workload("sleepy:3 mmap:8"), all_have_stacks)
    assert lock_named(data, "ledger_lock")["sites"][0]["function"] == "post_entry"
