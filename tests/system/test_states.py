"""Real threads in each kind of wait give the right figures, however busy the machine is."""

import json
import os
import random
import signal

import pytest
from metering import after, metered, seconds_in, stop, watching
from pytest import approx
from support import (TIMEOUT, checked, end_starvation, named, output, parked, refreshes, report,
                     report_when, run)
from tolerance import measured, near


@pytest.mark.parametrize("parts, name, blocked_in", [
    ("pin spin:3", "spin", None), ("mutex:8", "mutex", "futex"), ("duty", "duty", "sleep")])
def test_running_and_runnable_time_are_the_kernels(workload, parts, name, blocked_in):
    pid = workload(parts)

    def measure():
        data, truth = metered(pid)
        assert data["parallelism"] * data["seconds"] == approx(truth["process"], abs=0.01)
        assert named(data, name)
        for thread in named(data, name):
            assert thread["cpu_seconds"] == approx(truth[thread["tid"], "running"], abs=0.01)
            near("share in its own states", 1, sum(thread["states"].get(state, 0) for state in (
                "running", "runnable", "stopped", blocked_in)), 0.02)
            for state in ("running", "runnable"):
                near(state, seconds_in(data, thread, state), truth[thread["tid"], state], 0.04)
    measured(measure)


def test_the_affinity_sets_the_cpus(workload):
    assert report(workload("pin pool:2"), 0.2)["cpus"] == 1


@pytest.mark.parametrize("part, state, syscall", [
    ("pipefull", "io", "write"), ("pipeempty", "io", "read"), ("tcp", "io", "read"),
    ("flock", "kernel", "flock"), ("fcntl", "kernel", "fcntl"), ("pool", "futex", "futex"),
    ("sleep", "sleep", "clock_nanosleep"), ("accept", "sleep", "accept"),
    ("epoll", "sleep", "epoll_"), ("select", "sleep", "pselect6")])
def test_parked_threads(workload, part, state, syscall):
    threads = named(report(parked(workload(f"{part}:4")), 1), part)
    assert len(threads) == 4
    for thread in threads:
        assert thread["state"] == state
        assert thread["states"][state] + thread["states"]["runnable"] > 0.9
        assert thread["syscall"].startswith(syscall) and thread["wchan"]


def test_fsync_is_io(workload):
    def mostly_io(data):
        states = data["states"]
        blocked = 4 - states["running"] - states["runnable"]
        return blocked > 0.5 and states["io"] > 0.85 * blocked
    report_when(workload("fsync:4"), mostly_io, interval=1)


def test_mmap_lock_is_not_io(workload):
    data = report_when(workload("mmap:8"), lambda data: data["states"]["kernel"] > 2, interval=1)
    assert data["states"]["io"] == 0
    assert data["waits"][0]["reason"] == "mmap_lock"


def test_threads_too_brief_to_be_seen_count(workload):
    data, truth = metered(workload("churn"))
    assert data["parallelism"] * data["seconds"] == approx(truth["process"], rel=0.05)
    assert data["short_lived"]["running"] > 0.6 * data["parallelism"]


def test_a_starved_thread_is_counted_once(workload):
    pid = workload("pin spin starved")
    report_when(pid, lambda data: named(data, "starved"))
    thread, = named(report(pid, 2), "starved")
    end_starvation(pid)
    assert thread["states"]["runnable"] > 0.95
    assert thread["alive"] == approx(1, abs=0.01)


def test_a_parked_pool_that_wakes_is_noticed(workload, work):
    pid = parked(workload("pool:300 cue work:1000"))
    with watching(pid, work / "run") as watch:
        watch.until(after(1.5))
        os.kill(pid, signal.SIGUSR1)
        watch.until(lambda data: data["parallelism"] > 0)
        watch.until(lambda data: data["states"]["running"] + data["states"]["runnable"] == 0)
    data = watch.report()
    main, = named(data, "workload")
    assert seconds_in(data, main, "running", "runnable") == approx(1, abs=0.25)


def test_the_main_thread_exits_first(workload):
    data = report(workload("spin mainexit"), 1)
    assert data["seconds"] >= 1
    assert named(data, "workload")[0]["state"] == "stopped"
    assert data["states"]["running"] + data["states"]["runnable"] == approx(1, abs=0.1)


def test_exec_by_a_thread(workload, work):
    pid = workload("pool:3 cue exec")
    with watching(pid, work / "run") as watch:
        os.kill(pid, signal.SIGUSR1)
        watch.until(lambda data: named(data, "spin"))
        watch.until(after(1))
    data = watch.report()
    spinner, = named(data, "spin")
    assert not spinner["exited"]
    assert [thread["exited"] for thread in named(data, "pool")] == [True] * 3
    assert all(thread["alive"] + spinner["alive"] < 1.2 for thread in named(data, "pool"))
    assert data["parallelism"] * data["seconds"] == approx(spinner["cpu_seconds"], abs=0.05)


def test_the_targets_exit_ends_the_watch(workload, work):
    pid = workload("spin cue exit:0")
    with refreshes(pid, "--record", work / "run") as until:
        until(lambda data: data["parallelism"] > 0)
        os.kill(pid, signal.SIGUSR1)
        until.watcher.communicate(timeout=TIMEOUT)
        assert until.watcher.returncode == 0
    data = checked(json.loads(output("--replay", work / "run", "--json")))
    assert data["processes"][0]["exited"]
    assert data["states"]["running"] + data["states"]["runnable"] > 0.7


def test_a_stopped_process(workload):
    pid = workload("spin pool:2")
    stop(pid)
    assert report(pid, 1)["states"]["stopped"] == approx(4, abs=0.2)


def test_a_thread_id_stands_for_its_process(workload):
    pid = workload("pool:2")
    tid = max(map(int, os.listdir(f"/proc/{pid}/task")))
    assert report(tid, 0.2)["processes"][0]["pid"] == pid


def test_parallelism_agrees_with_time(work):
    words = [random.Random(i).randbytes(6).hex() for i in range(5000)]
    (work / "text").write_text(" ".join(random.Random(1).choices(words, k=600_000)))

    def measure():
        result = run("--json", "--output", "report", "--", "time", "-f", "%e %U %S",
                     "xz", "-T4", "--block-size=1M", "-2", "-kf", "text", cwd=work)
        wall, user, system = map(float, result.stderr.split())
        data = checked(json.loads((work / "report").read_text()))
        near("parallelism over time's", data["parallelism"] / ((user + system) / wall), 1, 0.05)
    measured(measure)
