"""What live threads are found to wait for. The resulting findings are tested on recordings."""

import pathlib
import re

import pytest
from pytest import approx
from support import (ENV, PROGRAMS, built, has_names, has_sites, kinds, lock_named, missing, named,
                     need, need_libc, need_perf, parked, report, report_when, tids)

PEER = r"peer \(pid \d+\)"


def reasons(data):
    return {wait["reason"] for wait in data["waits"]}


def has_lock(kind):
    return lambda data: kind in [lock["kind"] for lock in data["locks"]]


def source_line(site):
    return pathlib.Path(site["path"]).read_text().split("\n")[site["line"] - 1]


def test_idle_waits(workload):
    pid = parked(workload("pool:6 sem:3 epoll select join accept accepted"))
    idle = {"condvar", "semaphore", "epoll", "select", "join", "client request"}
    data = report_when(pid, lambda data: idle <= reasons(data))
    assert all(wait["idle"] for wait in data["waits"] if wait["reason"] in idle)


@pytest.mark.parametrize("part, target", [
    ("pipefull", PEER), ("pipeempty", PEER), ("tcp", r"127\.0\.0\.1:\d+"),
    ("tcppoll", r"127\.0\.0\.1:\d+"), ("sendpoll", r"127\.0\.0\.1 on port \d+"),
    ("unix", "socket-0"), ("flock", f"/.*/lockfile, held by {PEER}"),
    ("fcntl", f"/.*/records, held by {PEER}"), ("fsync", "/.*/data-0")])
def test_the_target_of_a_descriptor(workload, part, target):
    report_when(workload(f"{part}:1"), lambda data: any(
        re.fullmatch(target, thread["target"] or "") for thread in named(data, part)))


@pytest.mark.parametrize("kind", ["", "robust", "pi", "recursive"])
@pytest.mark.threaded
def test_a_mutex_has_its_name_holder_and_line(workload, kind):
    data = report_when(parked(workload(f"{kind} sleepy:3 timed:2")), lambda data: has_names(data)
                       and len(data["locks"][0]["sites"]) == 2 and data["locks"][0]["owner"])
    lock, = data["locks"]
    assert lock["name"] == "ledger_lock"
    assert [lock["owner"]] == tids(data, "holder")
    assert lock["waiters"] == approx(5, abs=0.01)
    assert all(re.search("pthread_mutex_(timed)?lock", source_line(site)) for site in lock["sites"])


@pytest.mark.parametrize("parts, kind", [("rwlock:4", "rwlock"), ("readlock:2", "rwlock"),
                                         ("stdio:3", "stdio lock"), ("barrier:2", "barrier"),
                                         ("malloc:4", "malloc lock")])
def test_other_locks(workload, parts, kind):
    report_when(workload(parts, env={**ENV, "MALLOC_ARENA_MAX": "1"}), has_lock(kind))


@pytest.mark.parametrize("parts, kind, threads", [
    ("deadlock:3 mutex:2", "deadlock", "deadlock"), ("joinlock", "deadlock", "join"),
    ("abandoned:3", "lock_abandoned", "abandoned")])
@pytest.mark.threaded
def test_a_hang_is_confirmed_with_its_threads(workload, parts, kind, threads):
    data = report_when(workload(parts), lambda data: kinds(data)[0] == kind)
    assert sorted(data["findings"][0]["tids"]) == tids(data, threads)


@pytest.mark.parametrize("parts", ["nested:24", "mutex:32 storm:1"])
@pytest.mark.threaded
def test_locks_that_change_while_they_are_read_are_no_deadlock(workload, parts):
    found = kinds(report(workload(parts), 2, "--rate", 100, "--max-overhead", 50))
    assert not {"deadlock", "lock_abandoned"} & set(found)


def test_a_lock_held_across_a_fork_has_a_live_holder(workload):
    data = report_when(workload("forked"), has_sites, "--children", interval=1)
    assert kinds(data) == ["lock_contention"]


def test_two_locks_in_one_function_have_their_own_lines(workload):
    data = report_when(workload("twolocks"),
                       lambda data: len(data["locks"]) == 2 and has_names(data), interval=1.5)
    for lock in data["locks"]:
        assert all(lock["name"] in source_line(site) for site in lock["sites"])


@pytest.mark.threaded
def test_the_running_function_is_sampled(workload):
    data = report_when(workload("mutex:2"), lambda data: "perf" in missing(data) or [
        hotspot["function"] for hotspot in data["hotspots"][:1]] == ["recompute"])
    need_perf(data)


def test_a_quota_on_an_ancestor_is_read(workload, cgroup):
    pid = workload("spin mainexit")
    cgroup("cpu", pid, {"cpu.cfs_quota_us": "5000", "cpu.max": "5000"})
    data = report_when(pid, lambda data: (data["cpu_limits"]["throttled"] or 0) > 0.5, interval=1)
    assert data["cpus"] == 0.05


def test_java(spawn):
    need("java")
    java = spawn("java", "-cp", built("javac", "Contend.java"), "Contend", 3, ready=True)
    report_when(java.pid, has_lock("Java monitor"))


def test_python(spawn):
    python = spawn("/usr/bin/python3", PROGRAMS / "contend.py", 3, ready=True)
    report_when(python.pid, has_lock("Python GIL"))


def test_rust(spawn):
    pid = spawn(built("rustc", "contend.rs", "-O", "-g"), 3, ready=True).pid
    data = report_when(pid, lambda data: has_sites(data) and lock_named(data, "contend::LEDGER"))
    assert data["locks"][0]["sites"][0]["function"] == "contend::post_entry"


@pytest.mark.parametrize("where", ["critical", "barrier"])
def test_openmp(spawn, where):
    program = built("g++", "openmp.cc", "-O2", "-fopenmp")
    pid = spawn(program, where, ready=True, env={**ENV, "OMP_WAIT_POLICY": "passive"}).pid
    report_when(pid, has_lock(f"OpenMP {where}"))


@pytest.mark.parametrize("compiler", ["gcc -m32", "musl-gcc", "musl-gcc -static"])
def test_other_c_libraries(spawn, compiler):
    compiler, *flags = compiler.split()
    need_libc(compiler, *flags)
    parts = "pool sem join epoll select accepted recursive abandoned:2 rwlock:4 tcp:1".split()
    pid = spawn(built(compiler, None, "-O2", "-g", *flags), *parts, ready=True).pid
    report_when(parked(pid), lambda data: (
        set(kinds(data)) == {"lock_abandoned", "lock_contention", "network_wait"}
        and all(lock["name"] for lock in data["locks"])
        and {(lock["name"].partition("+")[0], lock["kind"]) for lock in data["locks"]}
        == {("ledger_lock", "mutex"), ("table_lock", "rwlock")}))
