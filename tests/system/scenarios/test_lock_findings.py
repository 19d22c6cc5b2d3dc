"""Recorded waits for the program's own locks."""

import re

from pytest import approx
from replaying import diagnosed, finding_of, replay, scenarios
from support import kinds, tids


@scenarios("mutex", "mutex-timed", "mutex-robust", "mutex-pi", "mutex-recursive")
def test_a_busy_mutex(name):
    data, finding = diagnosed(name, "lock_contention")
    lock = data["locks"][0]
    workers = set(tids(data, "mutex") + tids(data, "timed"))
    assert finding["subject"].endswith("mutex ledger_lock")
    assert set(finding["tids"]) <= workers
    assert finding["threads"] == lock["waiters"] > 2.5
    assert finding["threads"] + data["states"]["runnable"] == approx(3, abs=0.1)
    assert (lock["kind"], lock["name"]) == ("mutex", "ledger_lock")
    assert lock["owner"] in workers
    assert lock["holders"][0]["name"] in finding["summary"]
    assert lock["contended"] > 0.8
    assert lock["peak_waiters"] in (3, 4)
    assert sum(lock["histogram"]) == approx(1, abs=0.01)
    assert sum(holder["share"] for holder in lock["holders"]) == approx(1, abs=0.01)


@scenarios("mutex")
def test_the_holders_function_and_the_waiters_site(name):
    data, finding = diagnosed(name, "lock_contention")
    site = data["locks"][0]["sites"][0]
    assert (site["function"], site["file"]) == ("post_entry", "locks.c")
    assert f"locks.c:{site['line']}" in finding["summary"]
    assert "recompute" in finding["summary"]
    assert data["hotspots"][0]["function"] == "recompute"
    assert data["hotspots"][0]["cpus"] == approx(data["parallelism"], rel=0.15)


@scenarios("mutex-8")
def test_one_runs_and_the_others_wait(name):
    states = replay(name)["states"]
    assert states["running"] == approx(1, abs=0.2)
    assert states["futex"] > 5.5
    assert states["futex"] + states["runnable"] == approx(7, abs=0.2)


@scenarios("sleepy")
def test_the_holder_sleeps(name):
    data, finding = diagnosed(name, "lock_contention")
    lock, = data["locks"]
    assert sorted(finding["tids"]) == tids(data, "sleepy")
    assert [lock["owner"]] == tids(data, "holder")
    assert lock["holders"][0]["state"] == "sleep"
    assert lock["longest_wait"] == approx(data["seconds"], abs=0.3)


@scenarios("abandoned")
def test_the_holder_has_exited(name):
    data, finding = diagnosed(name, "lock_abandoned")
    assert kinds(data) == ["lock_abandoned"]
    assert sorted(finding["tids"]) == tids(data, "abandoned")


@scenarios(("deadlock-1", "deadlock"), ("deadlock-2", "deadlock"), ("deadlock-3", "deadlock"),
           ("joinlock", "join"), columns=["threads"])
def test_a_deadlock_has_exactly_its_threads(name, threads):
    data, finding = diagnosed(name, "deadlock")
    assert sorted(finding["tids"]) == tids(data, threads)
    assert kinds(data).count("deadlock") == 1


@scenarios("joinlock")
def test_a_deadlock_says_where_a_join_is_too(name):
    _, finding = diagnosed(name, "deadlock")
    assert re.search(r", in thread_main \(\S+\), joins joined-0", finding["summary"])


@scenarios("deadlock-8")
def test_a_cycle_that_is_too_long_to_spell_out_names_its_function(name):
    _, finding = diagnosed(name, "deadlock")
    assert finding["summary"].startswith("Deadlock of 8 threads in transfer: ")
    assert finding["summary"].endswith("; and so on")


@scenarios("wal")
def test_a_wait_that_causes_another(name):
    data, finding = diagnosed(name, "lock_contention")
    lock, cause = data["locks"][0], finding_of(data, "disk_io")
    assert lock["name"] == "wal_lock"
    assert lock["owner"] in tids(data, "wal")
    assert cause["subject"] == "/srv/db/wal"
    assert cause["subject"] in finding["summary"]
    assert lock["name"] in cause["summary"]


@scenarios(("rwlock", "lock_contention", "rwlock", 4, True),
           ("readlock", "lock_contention", "rwlock", 2, False),
           ("stdio", "lock_contention", "stdio lock", 3, False),
           ("barrier", "barrier_wait", "barrier", 1, False),
           columns=["finding", "kind", "waiters", "has_owner"])
def test_other_locks(name, finding, kind, waiters, has_owner):
    data, _ = diagnosed(name, finding)
    lock, = [lock for lock in data["locks"] if lock["waiters"] > 0.1]
    assert lock["kind"] == kind
    assert (lock["owner"] is not None) == has_owner
    assert lock["waiters"] == approx(waiters, abs=0.3)


@scenarios(("heap", "heap, in post_entry"), ("continued", "ledger_lock"), columns=["lock"])
def test_the_locks_name(name, lock):
    data, _ = diagnosed(name, "lock_contention")
    assert data["locks"][0]["name"] == lock


@scenarios("malloc")
def test_the_malloc_lock(name):
    assert "malloc lock" in [lock["kind"] for lock in replay(name)["locks"]]
