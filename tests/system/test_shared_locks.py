"""Process-shared objects have one identity, wherever each process has mapped them."""

import subprocess

import pytest
from support import built, kinds, named, need, refreshes, report_when, run, tids

WAITERS = 4
NEW_IPC_NAMESPACE = ["unshare", "--map-root-user", "--ipc"]


@pytest.fixture(scope="module")
def program():
    return built("gcc", "shared_locks.c", "-O2", "-g", "-D_GNU_SOURCE", "-pthread")


def resources(data):
    return [thread["resource"] for thread in named(data, "waiter")]


def all_wait_in(data, reason, count=WAITERS):
    waiters = named(data, "waiter")
    return len(waiters) == count and all(t["reason"] == reason and t["resource"] for t in waiters)


def locks_are_complete(data):
    """Whether they count all the waiters, and their owners have been read."""
    return (sum(lock["peak_waiters"] for lock in data["locks"]) >= WAITERS
            and all(lock["holders"] for lock in data["locks"]))


def assert_one_shared_resource(data):
    assert len({thread["pid"] for thread in named(data, "waiter")}) == 2
    assert len(set(resources(data))) == 1
    assert resources(data)[0].startswith("shared:")


@pytest.mark.parametrize("kind, backing", [
    ("mutex", "file"), ("mutex", "anonymous"), ("mutex", "sysv"), ("rwlock", "file")])
def test_a_shared_lock_is_one_lock_with_one_owner(program, spawn, kind, backing):
    pid = spawn(program, kind, backing, ready=True).pid
    data = report_when(pid, lambda data: all_wait_in(data, kind) and locks_are_complete(data),
                       "--children")
    assert_one_shared_resource(data)
    assert len(data["locks"]) == 1
    assert data["locks"][0]["peak_waiters"] == WAITERS
    assert [holder["tid"] for holder in data["locks"][0]["holders"]] == [pid]


@pytest.mark.parametrize("kind", ["condvar", "semaphore", "barrier"])
def test_the_waiters_on_a_shared_object_have_one_resource(program, spawn, kind):
    pid = spawn(program, kind, "file", ready=True).pid
    assert_one_shared_resource(report_when(pid, lambda data: all_wait_in(data, kind), "--children"))


def test_sysv_segments_of_two_namespaces_differ_though_both_have_the_id_0(program, spawn):
    need("unshare")
    if run(*NEW_IPC_NAMESPACE[1:], "true", program="unshare").returncode:
        pytest.skip("namespaces are not allowed here")
    found = []
    for _ in range(2):
        pid = spawn(*NEW_IPC_NAMESPACE, program, "mutex", "sysv", ready=True).pid
        data = report_when(pid, lambda data: all_wait_in(data, "mutex"), "--children")
        assert_one_shared_resource(data)
        found.append(resources(data)[0])
    assert found[0] != found[1]


def test_a_cycle_of_shared_mutexes_across_processes_is_a_deadlock(program, spawn):
    pid = spawn(program, "deadlock", "file", ready=True).pid
    data = report_when(pid, lambda data: "deadlock" in kinds(data), "--children")
    finding = next(finding for finding in data["findings"] if finding["kind"] == "deadlock")
    assert sorted(finding["tids"]) == tids(data, "waiter")
    assert len(set(resources(data))) == 2
    assert len(data["locks"]) == 2


def test_a_lock_that_is_mapped_in_place_of_another_gets_its_own_identity(spawn):
    program = built("gcc", "remapped_lock.c", "-O2", "-g", "-D_GNU_SOURCE", "-pthread")
    process = spawn(program, stdin=subprocess.PIPE, ready=True)
    with refreshes(process.pid) as until:
        first, = resources(until(lambda data: all_wait_in(data, "mutex", 1)))
        process.stdin.write("\n")
        process.stdin.flush()
        data = until(lambda data: all_wait_in(data, "mutex", 1) and resources(data) != [first])
        assert resources(data)[0].startswith("shared:")
