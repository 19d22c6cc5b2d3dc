"""Each kind of trouble, on real threads, gives the right first finding."""

import os
import pathlib
import re
import signal

import pytest
from pytest import approx
from support import (CPUS, WORKLOAD, first_finding, kinds, named, need_cpus, need_perf, report,
                     retried)

IDLE = "pool:6 sem:3 epoll select join accept accepted"


def tids(data, prefix):
    return sorted(thread["tid"] for thread in named(data, prefix))


def test_parked_pools_are_idle(workload):
    data = first_finding(workload(IDLE), "idle")
    assert kinds(data) == ["idle"] and not data["findings"][0]["warning"]
    reasons = {wait["reason"] for wait in data["waits"] if wait["idle"]}
    assert {"condvar", "semaphore", "epoll", "select", "join", "client request"} <= reasons


def test_one_busy_thread_is_serial(workload):
    need_cpus(2)
    data = first_finding(workload(f"{IDLE} spin"), "serial")
    assert "spin-0" in data["findings"][0]["summary"]
    assert data["findings"][0]["tids"] == tids(data, "spin")


@pytest.mark.parametrize("parts", ["mutex:4 pool:220", "timed:4", "robust mutex:4", "pi mutex:4",
                                   "recursive mutex:4"])
def test_a_busy_mutex(workload, parts):
    pid = workload(parts)

    def check():
        data = first_finding(pid, "lock_contention")
        finding, lock = data["findings"][0], data["locks"][0]
        workers = tids(data, "mutex") + tids(data, "timed")
        # A waiter that has been woken queues for as long as other programs have the CPUs.
        assert finding["threads"] + data["states"]["runnable"] == approx(3, abs=0.4)
        assert lock["waiters"] == finding["threads"] > 1.5
        assert re.match(r".{0,40}mutex ledger_lock, held by (mutex|timed)-\d", finding["summary"])
        assert set(finding["tids"]) <= set(workers) and lock["owner"] in workers
        assert lock["kind"] == "mutex" and lock["contended"] > 0.8
        assert sum(lock["histogram"]) == approx(1, abs=0.01) and lock["peak_waiters"] in (3, 4)
        assert sum(holder["share"] for holder in lock["holders"]) == approx(1, abs=0.01)
    retried(check)


def test_the_holders_function_and_the_waiters_line(workload):
    pid = workload("mutex:4")
    data = first_finding(pid, "lock_contention", 2)
    site = data["locks"][0]["sites"][0]
    assert (site["function"], site["file"]) == ("post_entry", "locks.c")
    assert "pthread_mutex_lock" in pathlib.Path(site["path"]).read_text().split("\n")[
        site["line"] - 1]
    need_perf(data)

    def check():
        data = report(pid, 2)
        assert "busy in recompute" in data["findings"][0]["summary"]
        assert data["hotspots"][0]["function"] == "recompute"
        assert data["hotspots"][0]["cpus"] == approx(data["parallelism"], rel=0.15)
    retried(check)


def test_the_holder_sleeps(workload):
    data = first_finding(workload("sleepy:3"), "lock_contention")
    lock = data["locks"][0]
    assert [lock["owner"]] == tids(data, "holder") and lock["holders"][0]["state"] == "sleep"
    assert lock["longest_wait"] == approx(data["seconds"], abs=0.3)
    assert "held by holder-0, which is asleep" in data["findings"][0]["summary"]


def test_the_holder_has_exited(workload):
    data = first_finding(workload("abandoned:3"), "lock_abandoned")
    assert kinds(data) == ["lock_abandoned"]
    assert sorted(data["findings"][0]["tids"]) == tids(data, "abandoned")


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.threaded
def test_a_deadlock_has_exactly_its_threads(workload, count):
    data = first_finding(workload(f"deadlock:{count} mutex:8 pool"), "deadlock")
    assert sorted(data["findings"][0]["tids"]) == tids(data, "deadlock")
    assert kinds(data).count("deadlock") == 1


def test_a_deadlock_through_a_join(workload):
    data = first_finding(workload("joinlock"), "deadlock")
    assert sorted(data["findings"][0]["tids"]) == tids(data, "join")


@pytest.mark.parametrize("parts", ["nested:24", "pin nested:24 spin:2", "mutex:32 storm"])
@pytest.mark.threaded
def test_honest_contention_is_no_deadlock(workload, parts):
    found = kinds(report(workload(parts), 3, "--rate", 100, "--max-overhead", 50))
    assert "lock_contention" in found and not {"deadlock", "lock_abandoned"} & set(found)


def test_a_wait_that_causes_another(workload):
    pid = workload("wal:4")

    def check():
        data = first_finding(pid, "lock_contention", 2)
        # On a fast disk, running comes first.
        assert re.search(r"held by wal-\d.* (which|the holder|of the time) is blocked in fsync on "
                         r"/\S+/wal", data["findings"][0]["summary"])
        assert "holds up" in data["findings"][kinds(data).index("disk_io")]["summary"]
    retried(check)


@pytest.mark.parametrize("parts, kind, waiters, has_owner", [
    ("rwlock:4", "rwlock", 4, True), ("readlock:2", "rwlock", 2, False),
    ("stdio:3", "stdio lock", 3, False), ("barrier:2", "barrier", 1, False)])
def test_other_locks(workload, parts, kind, waiters, has_owner):
    finding = "barrier_wait" if kind == "barrier" else "lock_contention"
    data = first_finding(workload(parts), finding)
    lock, = [lock for lock in data["locks"] if lock["waiters"] > 0.1]
    assert (lock["kind"], lock["owner"] is not None) == (kind, has_owner)
    assert lock["waiters"] == approx(waiters, abs=0.3)


def test_a_lock_on_the_heap_is_named_by_its_site(workload):
    data = first_finding(workload("heap sleepy:2"), "lock_contention")
    assert data["locks"][0]["name"] == "heap, in post_entry"


def test_spinners_on_one_cpu(workload):
    need_cpus(2)
    data = first_finding(workload("pin spin:4"), "cpu_affinity")
    assert data["concurrency"][1] > 0.8 and len(data["concurrency"]) == 2


def test_four_spinners_a_cpu(workload):
    data = first_finding(workload(f"spin:{4 * CPUS}"), "cpu_saturated")
    assert data["findings"][0]["threads"] > 2.5 * CPUS


def test_one_spinner_a_cpu(workload):
    data = first_finding(workload(f"spin:{CPUS} wait:500"), "healthy", 2)
    assert data["concurrency"][CPUS] > 0.6 and sum(data["concurrency"]) == approx(1, abs=0.01)


def test_other_processes_take_the_cpus(workload):
    need_cpus(2)
    workload(f"spin:{3 * CPUS}")
    data = first_finding(workload("spin wait:500"), "cpu_saturated", 2)
    assert "other processes" in data["findings"][0]["summary"]


@pytest.mark.parametrize("parts", ["spin:2", "spin:2 mainexit"])
def test_a_quota_on_an_ancestor(workload, cgroup, parts):
    pid = workload(parts)
    limits = [path for path in cgroup("cpu", pid).iterdir()
              if path.name in ("cpu.cfs_quota_us", "cpu.max")]
    if not limits:
        pytest.skip("the cpu controller is not enabled here")
    limits[0].write_text("50000")
    data = first_finding(pid, "cpu_quota", 2)
    assert data["cpus"] == 0.5 and data["parallelism"] == approx(0.5, abs=0.08)
    assert data["cpu_limits"]["throttled"] > 0.7 and data["concurrency"][0] > 0.4


@pytest.mark.parametrize("parts, kind, target", [
    ("mmap:8", "mmap_lock", None),
    ("fsync:4", "disk_io", r"/.*/data-\d"),
    ("pipefull:4", "pipe_full", r"peer \(pid \d+\)"),
    ("pipeempty", "input_wait", r"peer \(pid \d+\)"),
    ("tcp:4", "network_wait", r"127\.0\.0\.1:\d+"),
    ("tcppoll", "network_wait", r"127\.0\.0\.1:\d+"),
    ("sendpoll", "network_wait", r"127\.0\.0\.1 on port \d+"),
    ("unix", "network_wait", r"socket-0"),
    ("flock:4", "file_lock", r"/.*/lockfile, held by peer \(pid \d+\)"),
    ("fcntl", "file_lock", r"/.*/records, held by peer \(pid \d+\)"),
    (f"yield:{2 * CPUS}", "kernel_cpu", None)])
def test_waits_in_the_kernel(workload, parts, kind, target):
    data = first_finding(workload(parts), kind)
    finding = data["findings"][0]
    assert finding["evidence"] and finding["advice"] and finding["tids"]
    if target:
        assert re.fullmatch(target, finding["subject"]) and finding["subject"] in finding["summary"]
        assert any(w["target"] == finding["subject"] and not w["idle"] for w in data["waits"])


def test_a_stopped_process(workload):
    pid = workload("sleepy:2")
    os.kill(pid, signal.SIGSTOP)
    assert kinds(first_finding(pid, "stopped")) == ["stopped"]


def test_waits_survive_a_stop_and_a_continue(spawn):
    process = spawn(WORKLOAD, "sleepy:0", "timed:3", "wait:100", ready=True)
    os.kill(process.pid, signal.SIGSTOP)
    first_finding(process.pid, "stopped", 0.2)
    os.kill(process.pid, signal.SIGCONT)
    assert first_finding(process.pid, "lock_contention")["locks"][0]["name"] == "ledger_lock"


def test_the_screen_names_the_lock_and_shows_its_chain(watch):
    screen = watch("sleepy:3 pool:220 tcp:1")
    text = screen.until(lambda text: "held by holder-0" in text and "wait for an answer" in text)
    assert text.splitlines()[3].startswith("! 3.0 threads wait for mutex ledger_lock, held by ")
    screen.press("3")
    screen.until(lambda text: re.search(r"3\.00 +3 +\d+ .* mutex +ledger_lock .*holder-0", text))
    screen.press("Enter")
    screen.until("sleepy-0 waits for mutex ledger_lock,\n  held by holder-0, which is asleep")
    screen.press("End")
    screen.until("| pthread_mutex_lock(chosen_lock);")
    screen.press("6")
    screen.until(lambda text: "lock_contention" in text and "Next: " in text)
    screen.press("End")
    screen.until("so many threads running")
