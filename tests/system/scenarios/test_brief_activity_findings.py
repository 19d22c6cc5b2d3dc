"""Recorded work and waits that sampling can miss."""

from pytest import approx
from replaying import diagnosed, replay, scenarios
from support import kinds, named, tids


@scenarios("rows")
def test_waits_for_many_mutexes_add_up_however_long_the_watch(name):
    for seconds in (1, 4, 15):
        data = replay(name, "--to", seconds)
        assert kinds(data)[0] == "lock_contention"
        assert data["findings"][0]["threads"] == approx(1, abs=0.1)
        assert named(data, "rows-1")[0]["reason"] == "mutex"


@scenarios("brief-waits")
def test_brief_waits_do_not_lose_their_time_to_a_longer_one(name):
    thread, = named(replay(name), "briefslee")
    assert thread["states"]["futex"] == approx(0.25, abs=0.08)
    assert thread["reason"] == "timer"


@scenarios("forks-reaped", "forks-ignored", "forks-nocldwait")
def test_brief_children_count_whoever_reaps_them(name):
    data = replay(name)
    assert data["parallelism"] == approx(0.8, abs=0.15)
    assert not {"idle", "unknown_wait"} & set(kinds(data))


@scenarios("core-dump")
def test_a_process_that_is_dumping_core(name):
    data, finding = diagnosed(name, "crashed")
    assert kinds(data) == ["crashed"]
    assert finding["subject"] == "SIGSEGV"
    assert sorted(finding["tids"]) == tids(data, "")
    assert not any(wait["idle"] for wait in data["waits"])
