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
from pytest import approx
from support import (ENV, THREADTOP, WORKLOAD, build, checked, first_finding, is_parked, kinds,
                     named, need, output, report, retried, run, state_of, wait_until)


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))


@pytest.mark.threaded
def test_2100_threads_with_64_descriptors(workload):
    pid = workload("pool:2090 mutex:4 tcp:5")
    data = first_finding(pid, "network_wait", 2, preexec_fn=few_descriptors)
    assert len(data["threads"]) == 2100 and data["states"]["unknown"] < 0.1
    assert data["locks"][0]["name"] == "ledger_lock"


@pytest.mark.threaded
def test_more_processes_than_descriptors(spawn):
    shell = spawn("sh", "-c", "for i in $(seq 100); do sleep 6 & done; echo ready; wait",
                  ready=True)
    data = report(shell.pid, 1, "--children", preexec_fn=few_descriptors)
    assert len(data["processes"]) == 101 and data["states"]["sleep"] == approx(101, abs=1)
    shell.wait()


def test_thousands_of_threads_a_second(workload):
    pid = workload("storm:2 pool:20")

    def clock():
        fields = pathlib.Path(f"/proc/{pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def check():
        before = clock()
        data = report(pid, 3)
        assert data["parallelism"] * data["seconds"] == approx(clock() - before, rel=0.1)
        assert [thread["alive"] for thread in named(data, "pool")] == approx([1] * 20, abs=0.01)
        assert len(data["threads"]) < 100
    retried(check)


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


def preloaded(source, work):
    shim = build("gcc", source, work / "shim.so", "-shared", "-fPIC")
    return {**ENV, "LD_PRELOAD": str(shim), "ASAN_OPTIONS": "verify_asan_link_order=0"}


@pytest.mark.parametrize("reaped", [0, 1])
def test_a_target_that_is_killed_at_each_step_of_the_first_samples(spawn, work, reaped):
    env = {**preloaded("kill_midway.c", work), "REAPED": str(reaped)}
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
        assert data["processes"] == [{"pid": target.pid, "name": "workload", "exited": True}]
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
    assert "stopped by a debugger" in first_finding(pid, "stopped", 1)["findings"][0]["summary"]
    gdb.communicate("quit\n")
    assert "stopped" not in kinds(report(pid, 1))


def test_a_target_that_is_frozen_meanwhile(workload, spawn, cgroup):
    pid = workload("spin pool:3 sleep")
    group = cgroup("freezer", pid)
    watcher = spawn(THREADTOP, "-p", pid, "-b", "--json")
    watcher.stdout.readline()
    switch = group / ("freezer.state" if "freezer" in group.parts else "cgroup.freeze")
    switch.write_text("FROZEN" if "freezer" in group.parts else "1")
    try:
        wait_until(lambda: json.loads(watcher.stdout.readline())["states"]["stopped"] > 5.9)
        assert "frozen" in first_finding(pid, "stopped", 0.5)["findings"][0]["summary"]
    finally:
        switch.write_text("THAWED" if "freezer" in group.parts else "0")


def test_threadtop_itself_is_stopped_and_continued(workload, spawn, work):
    pid = workload("duty sleepy:2")

    def check():
        watcher = spawn(THREADTOP, "-p", pid, "--json", "--duration", 3.5)
        output("-p", pid, "--duration", 0.7)
        watcher.send_signal(signal.SIGSTOP)
        output("-p", pid, "--duration", 2)
        watcher.send_signal(signal.SIGCONT)
        data = checked(json.loads(watcher.stdout.read()))
        assert named(data, "duty")[0]["states"]["running"] == approx(0.3, abs=0.03)
        assert data["locks"][0]["waiters"] == approx(2, abs=0.2) and data["sample_hz"] < 12
    retried(check)


@pytest.mark.threaded
def test_the_screen_stays_live_while_mmap_lock_is_held(spawn, terminal):
    targets = []

    def start():
        """Now and then the hog starves between two calls, with no lock held."""
        while targets:
            targets.pop().kill()
        targets.append(spawn(WORKLOAD, "sleepy:1", "hogmap", ready=True))
        pid = targets[0].pid
        wait_until(lambda: len(os.listdir(f"/proc/{pid}/task")) == 8)
        screen = terminal([THREADTOP, "-p", pid])
        screen.until("memory-map lock")
        return pid, screen
    pid, screen = retried(start, 5)
    clock = screen.lines()[0][-8:]
    screen.until(lambda text: clock not in text)
    screen.press("2")
    screen.until("mmap_lock")
    screen.press("q")
    screen.until("status=0")
    assert report(pid, 1)["seconds"] < 2


@pytest.fixture
def kernel_without(work):
    """The environment in which a file of /proc looks as it does on a kernel that lacks it."""
    env = preloaded("old_kernel.c", work)
    return lambda what: {**env, "KERNEL_WITHOUT": what}


def test_a_kernel_whose_wchan_is_always_0(workload, kernel_without):
    env = kernel_without("wchan")
    pid = workload("sleepy:3 pool pipefull:2 flock:1 tcp:1 epoll")
    wait_until(lambda: is_parked(pid))
    data = first_finding(pid, "lock_contention", env=env)
    assert {"pipe_full", "file_lock", "network_wait"} <= set(kinds(data))
    assert not any(wait["wchan"] for wait in data["waits"]) and data["states"]["unknown"] == 0
    assert [entry["source"] for entry in data["missing"]] == ["wchan"]
    first_finding(workload("mmap:8"), "mmap_lock", env=env)


def test_a_kernel_without_schedstat(workload, kernel_without):
    env = kernel_without("schedstat")
    pid = workload("pin spin:4 sleepy:2 pool")

    def check():
        data = report(pid, 2, env=env)
        assert data["states"]["running"] == approx(1, abs=0.15)
        assert data["states"]["runnable"] == approx(3, abs=0.3)
        assert data["locks"][0]["sites"][0]["function"] == "post_entry"
        assert "schedstat" in [entry["source"] for entry in data["missing"]]
    retried(check)


def test_a_kernel_without_the_syscall_file(workload, kernel_without):
    data = report(workload("sleepy:3 pool:4 pipefull:2"), env=kernel_without("syscall"))
    assert kinds(data) == ["pipe_full", "futex_wait"]
    assert data["states"]["futex"] == approx(7, abs=0.1)


def test_a_kernel_that_refuses_perf_events(workload, kernel_without):
    data = first_finding(workload("mutex"), "lock_contention", env=kernel_without("perf"))
    assert [entry["source"] for entry in data["missing"]] == ["perf"]
    assert data["locks"][0]["sites"][0]["function"] == "post_entry"
    assert {spot["function"] for spot in data["hotspots"]} <= {"[kernel]"}
