"""Recorded JVMs whose frames and objects were read."""

from pytest import approx
from replaying import diagnosed, replay, scenarios
from support import kinds, named, tids


def sites_of(data):
    return {site["function"] for lock in data["locks"] for site in lock["sites"]}


@scenarios("java-read-deadlock")
def test_a_deadlock_of_a_monitor_and_a_lock(name):
    data, finding = diagnosed(name, "deadlock")
    assert sorted(finding["tids"]) == sorted(tids(data, "deposit") + tids(data, "audit"))
    owners = {lock["name"].partition("@")[0]: lock["owner"] for lock in data["locks"]}
    assert owners == {"Trouble$Account": tids(data, "deposit")[0],
                      "ReentrantLock": tids(data, "audit")[0]}
    assert sites_of(data) == {"Trouble.deposit", "Trouble.audit"}


@scenarios("java-read-upgrade")
def test_a_reader_that_asks_for_the_write_lock_is_deadlocked(name):
    data, finding = diagnosed(name, "deadlock")
    assert finding["tids"] == tids(data, "loader")


@scenarios("java-read-leaked")
def test_requests_that_wait_for_good_on_a_semaphore_are_held_up(name):
    _, finding = diagnosed(name, "resource_wait")
    assert finding["threads"] == approx(4, abs=0.1)
    assert finding["subject"] == "Trouble.sem_convert"


@scenarios("java-read-abandoned")
def test_a_lock_whose_owner_has_exited(name):
    data, finding = diagnosed(name, "lock_abandoned")
    assert sorted(finding["tids"]) == tids(data, "teller")
    assert sites_of(data) == {"Trouble.update"}


@scenarios("java-read-contention", "java-read-moving")
def test_a_contended_lock_is_one_lock_and_no_deadlock(name):
    data, _ = diagnosed(name, "lock_contention")
    assert "deadlock" not in kinds(data)
    [lock] = [lock for lock in data["locks"] if lock["kind"] == "Java lock"]
    assert lock["waiters"] == approx(4, abs=0.5)
    assert {holder["tid"] for holder in lock["holders"]} <= set(tids(data, "teller"))
    assert lock["holders"]
    assert [site["function"] for site in lock["sites"]] == ["Trouble.update"]


@scenarios("java-read-starved")
def test_a_pool_that_waits_for_its_own_queue(name):
    data, finding = diagnosed(name, "resource_wait")
    assert sorted(finding["tids"]) == tids(data, "pool-1-thread")
    assert data["waits"][0]["site"]["function"] == "Trouble.render"


@scenarios("java-read-queue")
def test_producers_behind_a_slow_consumer(name):
    data, finding = diagnosed(name, "queue_full")
    assert sorted(finding["tids"]) == tids(data, "producer")
    assert data["waits"][0]["site"]["function"] == "Trouble.emit"


@scenarios("java-read-gc")
def test_a_heap_that_is_nearly_full(name):
    data, _ = diagnosed(name, "gc")
    assert data["processes"][0]["gc_pause"] > 0.5


@scenarios("java-read-moving")
def test_brief_collections_are_no_finding(name):
    data = replay(name)
    assert 0 < data["processes"][0]["gc_pause"] < 0.1
    assert "gc" not in kinds(data)


@scenarios("java-read-idle")
def test_idle_pools_of_each_kind(name):
    data = replay(name)
    assert kinds(data) == ["idle"]
    for prefix in ("pool-1", "pool-2", "pool-3", "ForkJoinPool-1", "Timer-0", "listener",
                   "Reference Handler", "Finalizer"):
        assert {thread["idle"] for thread in named(data, prefix)} == {True}, prefix
    assert "jstack" not in str(data["findings"])


@scenarios("java-idle")
def test_a_jvm_that_was_not_read_is_not_plainly_idle(name):
    assert "jstack" in str(replay(name)["findings"])
