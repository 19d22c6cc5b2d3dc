"""Tracing wake-ups, live."""

import json
import pathlib

import pytest
from support import (THREADTOP, built, named, need, need_root, output, report, report_when, run,
                     wait_until)


@pytest.fixture(scope="module")
def stages():
    need_root()
    if "tracefs" not in pathlib.Path("/proc/filesystems").read_text():
        pytest.skip("this kernel has no tracepoints")
    return built("gcc", "stages.c", "-O2", "-s", "-pthread")


def first_wakers(data):
    """Of the five stages, in order; None for one that has none."""
    # Ids wrap around at pid_max.
    threads = sorted(data["threads"], key=lambda row: (row["tid"] < row["pid"], row["tid"]))[-5:]
    index = {thread["tid"]: at for at, thread in enumerate(threads)}
    return [next((index.get(waker["tid"], waker["kind"]) for waker in thread["woken_by"]), None)
            for thread in threads]


@pytest.mark.threaded
def test_threads_are_told_from_timers(stages, spawn):
    pid = spawn(stages, 2, "sleep", ready=True).pid
    report_when(pid, lambda data: first_wakers(data) == [1, 2, "timer", 2, 3], interval=1.5)


def test_a_waker_in_another_process_is_named(stages, spawn):
    writer = spawn("sh", "-c", "while echo; do sleep 0.05; done")
    reader = spawn("cat", stdin=writer.stdout)
    report_when(reader.pid, lambda data: [
        (waker["kind"], waker["pid"], waker["name"]) for waker in named(data, "cat")[0]["woken_by"]
    ] == [("process", writer.pid, "sh")], interval=1.5)


def test_it_works_inside_a_pid_namespace(stages):
    """The first and last stages wake nobody, so their ids are not learnt."""
    need("unshare")
    script = f"{stages} 2 sleep >/dev/null & sleep 0.3; exec {THREADTOP} -p $! --json --duration 2"
    wait_until(lambda: first_wakers(json.loads(output(
        "--pid", "--fork", "--mount-proc", "sh", "-c", script, program="unshare")))[1:4]
        == [2, "timer", 2])


def test_nothing_is_mounted(stages, spawn):
    pid = spawn(stages, 2, "sleep", ready=True).pid
    before = pathlib.Path("/proc/self/mounts").read_text().count("tracefs")
    report_when(pid, lambda data: any(first_wakers(data)) and
                pathlib.Path("/proc/self/mounts").read_text().count("tracefs") == before)


def test_no_wakers_and_no_privilege(stages, spawn):
    need("setpriv")
    pid = spawn(stages, 2, "sleep", ready=True).pid
    assert first_wakers(report(pid, 1, "--no-wakers")) == [None] * 5
    result = run("--bounding-set=-perfmon,-sys_admin", THREADTOP, "-p", pid, "--json",
                 "--duration", 1, program="setpriv")
    assert first_wakers(json.loads(result.stdout)) == [None] * 5 and not result.stderr
