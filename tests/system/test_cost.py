"""The work follows the active threads. These count reads; times are for the benchmarks."""

import json
import pathlib
import re

import pytest
from pytest import approx
from support import THREADTOP, named, report, retried


def reads_of(pid):
    path = pathlib.Path(f"/proc/{pid}/task/{pid}/io")
    if not path.exists():
        pytest.skip("this kernel does not count reads")
    return int(re.search(r"syscr: (\d+)", path.read_text())[1])


@pytest.mark.parametrize("parts", ["pool:1980 tick:20", "pool:1700 sem:300 post"])
def test_most_parked_threads_are_not_read(spawn, workload, parts):
    watcher = spawn(THREADTOP, "-p", workload(parts), "-b", "--json", "-d", 1,
                    "--max-overhead", 100)
    watcher.stdout.readline()

    def check():
        before = reads_of(watcher.pid)
        data = json.loads(watcher.stdout.readline())
        assert (reads_of(watcher.pid) - before) / (data["sample_hz"] * data["seconds"]) < 400
    retried(check, 8)


def test_every_turn_of_a_large_pool_is_seen(workload):
    """Fifty requests a second each wait for 50 ms on average, and for the next tick after that."""
    pid = workload("seconds:60 pool:500 requests:200")

    def check():
        threads = named(report(pid, 3, "--max-overhead", 100), "requests")
        assert sum(thread["states"]["io"] for thread in threads) == approx(2.7, abs=0.6)
    retried(check)


def test_lasting_waits_get_their_stacks_while_mmap_lock_is_fought_over(workload):
    pid = workload("mmap:8 sleepy:3")

    def check():
        lock, = (lock for lock in report(pid, 3)["locks"] if lock["name"] == "ledger_lock")
        assert lock["sites"][0]["function"] == "post_entry"
        assert lock["sites"][0]["waiters"] == approx(3, abs=0.1)
    retried(check)
