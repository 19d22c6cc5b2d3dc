"""Real threads in each kind of wait give the right figures."""

import json
import os
import random
import signal

import pytest
from pytest import approx
from support import THREADTOP, WORKLOAD, checked, named, report, retried, run, wait_until


def test_spinners_pinned_to_one_cpu(workload):
    pid = workload("pin spin:4")

    def check():
        data = report(pid)
        assert data["cpus"] == 1
        assert data["states"]["running"] == approx(1, abs=0.15)
        assert data["states"]["runnable"] == approx(3, abs=0.15)
    retried(check)


def test_threads_sharing_a_busy_mutex(workload):
    pid = workload("mutex:8")

    def check():
        states = report(pid)["states"]
        assert states["running"] == approx(1, abs=0.2)
        # A waiter that has been woken queues for as long as other programs have the CPUs.
        assert states["futex"] > 5.5 and states["futex"] + states["runnable"] == approx(7, abs=0.2)
    retried(check)


@pytest.mark.parametrize("part, state, syscall", [
    ("pipefull", "io", "write"), ("pipeempty", "io", "read"), ("tcp", "io", "read"),
    ("flock", "kernel", "flock"), ("fcntl", "kernel", "fcntl"), ("pool", "futex", "futex"),
    ("sleep", "sleep", "clock_nanosleep"), ("accept", "sleep", "accept"),
    ("epoll", "sleep", "epoll_"), ("select", "sleep", "pselect6")])
def test_parked_threads(workload, part, state, syscall):
    threads = named(report(workload(f"{part}:4 wait:100"), 0.5), part)
    assert len(threads) == 4
    for thread in threads:
        assert thread["state"] == state and thread["states"][state] > 0.9
        assert thread["syscall"].startswith(syscall) and thread["wchan"]


def test_fsync_is_io(workload):
    pid = workload("fsync:4")

    def check():
        states = report(pid)["states"]
        blocked = 4 - states["running"] - states["runnable"]
        assert blocked > 0.5 and states["io"] > 0.85 * blocked
    retried(check)


def test_mmap_lock_is_not_io(workload):
    states = report(workload("mmap:8"))["states"]
    assert states["io"] == 0
    assert states["kernel"] > 2


def test_a_thread_busy_for_30_ms_of_every_100(workload):
    pid = workload("duty")

    def check():
        thread, = named(report(pid, 2), "duty")
        assert thread["states"]["running"] == approx(0.3, abs=0.02)
    retried(check)


def test_threads_too_brief_to_be_seen_count(workload):
    pid = workload("churn")

    def check():
        data = report(pid)
        assert data["parallelism"] == approx(1, abs=0.2)
        assert data["short_lived"]["running"] > 0.6
    retried(check)


def test_a_starved_thread_is_counted_once(workload):
    thread, = named(report(workload("pin spin starved wait:100"), 2), "starved")
    assert thread["states"]["runnable"] > 0.95
    assert thread["alive"] == approx(1, abs=0.01)


def test_a_pool_that_wakes_is_noticed(spawn):
    process = spawn(WORKLOAD, "pool:300", "wait:1500", "work:1000", "exit:500")
    wait_until(lambda: len(os.listdir(f"/proc/{process.pid}/task")) > 300)
    main, = named(report(process.pid, 10), "workload")
    busy = (main["states"]["running"] + main["states"]["runnable"]) * main["alive"]
    assert 0.25 < busy < 0.5


def test_the_main_thread_exits_first(workload):
    data = report(workload("spin mainexit"), 1)
    assert data["seconds"] == approx(1, abs=0.2)
    assert named(data, "workload")[0]["state"] == "stopped"
    assert data["states"]["running"] + data["states"]["runnable"] == approx(1, abs=0.1)


def test_exec_by_a_thread(workload):
    data = report(workload("exec pool:3"), 2)
    assert not named(data, "spin")[0]["exited"]
    assert all(t["exited"] and t["alive"] < 0.5 for t in named(data, "pool"))
    assert 0.2 < data["parallelism"] < 0.9


def test_the_targets_exit_ends_the_report(spawn):
    process = spawn(WORKLOAD, "spin", "exit:1000")
    data = report(process.pid, 30)
    assert data["seconds"] < 2 and data["processes"][0]["exited"]
    assert data["parallelism"] > 0.3


def test_a_stopped_process(workload):
    pid = workload("spin pool:2")
    os.kill(pid, signal.SIGSTOP)
    assert report(pid, 1)["states"]["stopped"] == approx(4, abs=0.2)


def test_a_thread_id_stands_for_its_process(workload):
    pid = workload("pool:2")
    tid = max(map(int, os.listdir(f"/proc/{pid}/task")))
    assert report(tid, 0.2)["processes"][0]["pid"] == pid


def test_parallelism_agrees_with_time(work):
    words = [random.Random(i).randbytes(6).hex() for i in range(5000)]
    (work / "text").write_text(" ".join(random.Random(1).choices(words, k=1_500_000)))

    def check():
        result = run("-f", "%e %U %S", THREADTOP, "--json", "--output", "report", "--",
                     "xz", "-T4", "-2", "-kf", "text", program="time", cwd=work)
        wall, user, system = map(float, result.stderr.split())
        data = checked(json.loads((work / "report").read_text()))
        assert data["parallelism"] == approx((user + system) / wall, rel=0.05)
    retried(check)
