"""Findings on Python programs, and none on those that only wait for work."""

from pytest import approx
from replaying import diagnosed, replay, scenarios
from support import kinds, named, tids


@scenarios("python-deadlock")
def test_rlocks_in_opposite_order(name):
    data, finding = diagnosed(name, "deadlock")
    assert sorted(finding["tids"]) == sorted(tids(data, "left") + tids(data, "right"))
    assert {lock["kind"] for lock in data["locks"]} == {"RLock"}


@scenarios("python-abandoned")
def test_an_rlock_whose_owner_has_exited(name):
    data, finding = diagnosed(name, "lock_abandoned")
    assert finding["tids"] == tids(data, "waiter")


@scenarios("python-contended")
def test_a_lock_has_its_variable_and_site(name):
    data, _ = diagnosed(name, "lock_contention")
    lock = data["locks"][0]
    assert (lock["kind"], lock["name"]) == ("Lock", "cache_lock")
    assert lock["waiters"] == approx(3, abs=0.4)
    assert lock["sites"][0]["function"] == "refresh"


@scenarios("python-signal")
def test_a_lock_that_wakes_one_thread_raises_no_warning(name):
    data = replay(name)
    assert named(data, "sleeper")[0]["reason"] == "Lock.acquire"
    assert not data["locks"]
    assert not any(finding["warning"] for finding in data["findings"])


@scenarios("python-slow-consumer")
def test_producers_behind_a_slow_consumer(name):
    data, finding = diagnosed(name, "queue_full")
    assert sorted(finding["tids"]) == tids(data, "producer")
    assert finding["chain"][1]["tasks"] == tids(data, "consumer")


@scenarios("python-blocked-loop")
def test_a_sleep_in_a_coroutine(name):
    data, finding = diagnosed(name, "resource_wait")
    assert finding["warning"]
    assert data["waits"][0]["reason"] == "blocked event loop"
    assert data["waits"][0]["site"]["function"] == "look_up"


@scenarios("python-idle-loop", "python-idle-pools")
def test_waits_for_work_are_idle(name):
    data = replay(name)
    assert kinds(data) == ["idle"]
    assert all(wait["idle"] for wait in data["waits"] if wait["threads"] > 0.1)
    assert "py-spy" not in data["findings"][0]["advice"]


@scenarios("python-idle")
def test_an_interpreter_that_was_not_read_has_a_blind_spot(name):
    assert "py-spy" in replay(name)["findings"][0]["advice"]
