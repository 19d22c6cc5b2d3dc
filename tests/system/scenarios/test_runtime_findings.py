"""Recorded programs in other languages, and on other C libraries."""

from pytest import approx
from replaying import diagnosed, replay, scenarios
from support import kinds, missing
from table import LIBCS


def on_each_libc(name):
    return [f"{libc}-{name}" for libc in LIBCS]


@scenarios("java-idle", "python-idle", "rust-idle", *on_each_libc("idle"))
def test_a_parked_pool_is_idle(name):
    assert kinds(replay(name)) == ["idle"]


@scenarios(("java", "Java monitor"), ("python", "Python GIL"), ("rust", "mutex"), columns=["kind"])
def test_contention_in_a_runtime(name, kind):
    data, finding = diagnosed(name, "lock_contention")
    assert finding["threads"] > 3
    assert finding["threads"] + data["states"]["runnable"] == approx(5, abs=0.8)
    assert data["locks"][0]["kind"] == kind


@scenarios("rust")
def test_a_rust_mutex_has_its_name_and_site(name):
    lock = replay(name)["locks"][0]
    assert lock["name"] == "contend::LEDGER"
    assert lock["sites"][0]["function"] == "contend::post_entry"


@scenarios("rust-receiver")
def test_a_rust_pool_that_shares_a_receiver_is_not_called_contended(name):
    data, _ = diagnosed(name, "idle")
    assert data["locks"][0]["waiters"] == approx(3, abs=0.1)


@scenarios("go")
def test_go_says_what_cannot_be_seen(name):
    assert "goroutines" in missing(replay(name))


@scenarios(("openmp-critical", "lock_contention", "OpenMP critical"),
           ("openmp-barrier", "barrier_wait", "OpenMP barrier"), columns=["finding", "kind"])
def test_openmp(name, finding, kind):
    data, _ = diagnosed(name, finding)
    assert data["locks"][0]["kind"] == kind
    assert data["locks"][0]["waiters"] == approx(3, abs=0.4)


@scenarios(*on_each_libc("sleepy"))
def test_a_mutex(name):
    data, _ = diagnosed(name, "lock_contention")
    assert (data["locks"][0]["name"], data["locks"][0]["kind"]) == ("ledger_lock", "mutex")


@scenarios(*on_each_libc("abandoned"))
def test_an_abandoned_mutex(name):
    assert kinds(replay(name)) == ["lock_abandoned"]


@scenarios(*on_each_libc("rwlock"))
def test_a_rwlock(name):
    data, _ = diagnosed(name, "lock_contention")
    assert data["locks"][0]["kind"] == "rwlock"


@scenarios(*on_each_libc("tcp"))
def test_a_read_from_a_server(name):
    data, _ = diagnosed(name, "network_wait")
    assert data["waits"][0]["syscall"] == "read"
