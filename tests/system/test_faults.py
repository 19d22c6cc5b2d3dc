"""Targets that misbehave, and hosts that lack something."""

import itertools
import json
import os
import pathlib
import resource
import signal
import subprocess
import threading

import pytest
from metering import after, metered, seconds_in
from pytest import approx
from support import (ENV, THREADTOP, WORKLOAD, checked, end_starvation, has_sites, kernel_without,
                     kinds, lock_named, missing, named, need, output, parked, preloaded, refreshes,
                     report, report_when, run, state_of, threads_of, wait_until)
from tolerance import measured, near

# LeakSanitizer stops every thread at exit, so it would wait for one that is stuck on the target.
NO_LEAK_CHECK = {"ASAN_OPTIONS": "detect_leaks=0"}


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


@pytest.mark.threaded
def test_2100_threads_with_64_descriptors(workload):
    pid = workload("pool:2090 mutex:4 tcp:5")
    data = report_when(pid, lambda data: lock_named(data, "ledger_lock") and "network_wait"
                       in kinds(data), interval=2, preexec_fn=few_descriptors)
    assert len(data["threads"]) == 2100 and data["states"]["unknown"] < 0.1


@pytest.mark.threaded
def test_more_processes_than_descriptors(spawn):
    shell = spawn("sh", "-c", "for i in $(seq 100); do sleep 60 & done; echo ready; wait",
                  ready=True, start_new_session=True)
    try:
        data = report_when(shell.pid, lambda data: data["states"]["sleep"] == approx(101, abs=1),
                           "--children", interval=1, preexec_fn=few_descriptors)
    finally:
        os.killpg(shell.pid, signal.SIGKILL)
    assert len(data["processes"]) == 101


def test_thousands_of_threads_a_second(workload):
    data, truth = metered(workload("pool:20 storm:2"), lambda watch: watch.until(after(2)))
    assert data["parallelism"] * data["seconds"] == approx(truth["process"], rel=0.1)
    assert [thread["alive"] for thread in named(data, "pool")] == approx([1] * 20, abs=0.01)
    assert len(data["threads"]) < 100


def watch_closely(spawn, target):
    return spawn(THREADTOP, "-p", target.pid, "--json", "--rate", 1000, "--max-overhead", 100,
                 "--duration", 50, stderr=subprocess.PIPE)


def check_its_end(watcher, target):
    target.wait()
    text, errors = watcher.communicate()
    if watcher.returncode:
        assert watcher.returncode == 1 and str(target.pid) in errors
    else:
        data = checked(json.loads(text))
        assert data["processes"][0]["exited"]
        assert not {"deadlock", "lock_abandoned"} & set(kinds(data))


@pytest.mark.parametrize("delay", [0, 3, 20, 130, 400])
@pytest.mark.threaded
def test_a_target_that_exits_while_it_is_read(spawn, delay):
    target = spawn(WORKLOAD, "pool:500", "tick:50", "mutex", "storm", f"exit:{300 + delay}",
                   ready=True)
    check_its_end(watch_closely(spawn, target), target)


@pytest.mark.parametrize("held", [20, 600])
@pytest.mark.threaded
def test_a_target_that_is_killed_while_it_is_read(spawn, held):
    target = spawn(WORKLOAD, "pool:500", "tick:50", "mutex", "storm", ready=True)
    watcher = watch_closely(spawn, target)
    wait_until(lambda: len(os.listdir(f"/proc/{watcher.pid}/fd")) >= held)
    target.kill()
    check_its_end(watcher, target)


@pytest.mark.parametrize("reaped", [0, 1])
def test_a_target_that_is_killed_at_each_step_of_the_first_samples(spawn, reaped):
    env = preloaded("kill_midway.c", REAPED=str(reaped))
    for step in itertools.count(1):
        target = spawn(WORKLOAD, "pool:2", ready=True)
        if reaped:
            threading.Thread(target=target.wait).start()
        result = run("-p", target.pid, "--json", "--rate", 200, "--max-overhead", 100,
                     env={**env, "VICTIM": str(target.pid), "KILL_AT": str(step)})
        if result.returncode:
            assert result.returncode == 1 and str(target.pid) in result.stderr
            assert "has exited" in result.stderr or "no process has" in result.stderr
            continue
        data = checked(json.loads(result.stdout))
        assert data["processes"] == [{"pid": target.pid, "name": "workload", "exited": True,
                                      "dropped": False, "gc_pause": None}]
        samples = data["seconds"] and data["sample_hz"] * data["seconds"]
        assert samples < 50, step
        assert samples or "time for 0 samples" in data["findings"][0]["evidence"]
        if samples > 3:
            break


def test_a_target_under_a_debugger(spawn, workload):
    need("gdb")
    pid = workload("spin pool:2")
    gdb = spawn("gdb", "-q", "-nx", "-iex", "set debuginfod enabled off", "-p", pid,
                stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    wait_until(lambda: state_of(pid) == "t", "the debugger")
    data = report_when(pid, lambda data: data["states"]["stopped"] > 3.9)
    assert data["waits"][0]["reason"] == "stopped by a tracer"
    gdb.communicate("quit\n")
    assert "stopped" not in kinds(report(pid, 1))


def test_a_target_that_is_frozen_meanwhile(workload, cgroup):
    pid = workload("spin pool:3 sleep")
    with refreshes(pid) as until:
        until(lambda data: named(data, "pool"))
        cgroup("freezer", pid, {"freezer.state": "FROZEN", "cgroup.freeze": "1"})
        until(lambda data: data["states"]["stopped"] > 5.9)
    data = report(pid, 0.5)
    assert kinds(data)[0] == "stopped"
    assert data["waits"][0]["reason"] == "frozen"


def test_threadtop_itself_is_stopped_and_continued(workload):
    pid = workload("sleepy:2 duty")

    def pause(watch):
        watch.until(has_sites)
        watch.until.watcher.send_signal(signal.SIGSTOP)
        output("-p", pid, "--duration", 2)
        watch.until.watcher.send_signal(signal.SIGCONT)
        slow = watch.until(lambda data: data["seconds"] > 1.5)
        assert slow["sample_hz"] < 12
        assert "samples" in missing(slow)
        assert slow["locks"][0]["waiters"] == approx(2, abs=0.2)

    def measure():
        data, truth = metered(pid, pause)
        duty, = named(data, "duty")
        near("running", seconds_in(data, duty, "running"), truth[duty["tid"], "running"], 0.05)
    measured(measure)


@pytest.mark.threaded
def test_the_screen_stays_live_while_mmap_lock_is_held(request, workload, terminal):
    pid = workload("sleepy:1 hogmap")
    request.addfinalizer(lambda: end_starvation(pid))
    wait_until(lambda: len(threads_of(pid)) == 8)
    report_when(pid, lambda data: {"memory", "stacks"} & set(missing(data)),
                env={**ENV, **NO_LEAK_CHECK})
    screen = terminal([THREADTOP, "-p", pid], **NO_LEAK_CHECK)
    screen.until(" Hz")
    screen.press("2")
    screen.until("mmap_lock")
    clock = screen.lines()[0][-8:]
    screen.until(lambda text: clock not in text)
    screen.press("q")
    screen.until("status=0")
    assert report(pid, 1, env={**ENV, **NO_LEAK_CHECK})["seconds"] < 2


@pytest.mark.parametrize("source", ["wchan", "schedstat", "perf"])
def test_a_kernel_that_lacks_a_source_still_gives_locks(workload, source):
    data = report_when(workload("sleepy:3 pool duty"),
                       lambda data: has_sites(data) and source in missing(data),
                       env=kernel_without(source))
    assert set(missing(data)) - {"perf"} <= {source}
    assert data["locks"][0]["sites"][0]["function"] == "post_entry"
    assert any(wait["wchan"] for wait in data["waits"]) == (source != "wchan")


def test_kernel_stacks_give_root_the_wait_channels_that_a_kernel_lacks(workload):
    pid = parked(workload("pool:2 pipefull:1 flock:1 sleep"))
    try:
        pathlib.Path(f"/proc/{pid}/stack").read_text()
    except OSError:
        pytest.skip("kernel stacks cannot be read")

    def channels(data):
        return {thread["tid"]: thread["wchan"] for thread in data["threads"]}
    truth = channels(report_when(pid, lambda data: all(channels(data).values())))
    data = report_when(pid, lambda data: channels(data) == truth,
                       env={**kernel_without("wchan"), "KERNEL_STACKS": "1"})
    assert "wchan" not in missing(data)


def test_a_kernel_without_schedstat_gives_cpu_time_in_ticks(workload):
    data, truth = metered(workload("pin spin:2"), env=kernel_without("schedstat"))
    for thread in named(data, "spin"):
        assert thread["cpu_seconds"] == approx(truth[thread["tid"], "running"], abs=0.05)


def test_a_kernel_without_the_syscall_file(workload):
    data = report(parked(workload("sleepy:3 pool:4 pipefull:2")), 0.5,
                  env=kernel_without("syscall"))
    assert "syscall" in missing(data)
    assert data["states"]["futex"] == approx(7, abs=0.1)
