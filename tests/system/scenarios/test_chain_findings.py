"""Chains of waits, followed to their root, and cycles of different kinds of wait."""

from pytest import approx
from replaying import diagnosed, replay, scenarios
from support import kinds, named


def tid_of(data, name):
    thread, = named(data, name)
    return thread["tid"]


@scenarios(("chain", 199), ("star", 200), columns=["waiters"])
def test_many_locks_with_one_root_are_one_finding(name, waiters):
    data, finding = diagnosed(name, "lock_contention")
    assert kinds(data) == ["lock_contention"]
    assert finding["threads"] == approx(waiters, abs=1)
    assert "sleep_with_lock" in finding["summary"]


@scenarios("ownerless-cycle")
def test_a_cycle_with_inferred_holders_is_no_proved_deadlock(name):
    data, finding = diagnosed(name, "stuck")
    assert kinds(data) == ["stuck"]
    assert [step["certain"] for step in finding["chain"]] == [True, False, False]
    assert "log_then_trace" in finding["summary"] and "trace_then_log" in finding["summary"]


@scenarios("handler")
def test_a_signal_handler_that_takes_its_own_threads_lock(name):
    _, finding = diagnosed(name, "stuck")
    assert "on_alarm" in finding["summary"]


@scenarios("own-peer")
def test_a_write_that_only_a_waiter_could_read(name):
    _, finding = diagnosed(name, "stuck")
    assert finding["chain"][1]["resource"].startswith("socket write")


@scenarios("slow-reader")
def test_the_reader_of_a_rwlock_is_inferred(name):
    data, finding = diagnosed(name, "lock_contention")
    assert finding["chain"][1] == {"tasks": [tid_of(data, "backup")], "resource": "timer",
                                   "certain": False}
    assert "for reading" in finding["summary"]
    assert data["locks"][0]["owner"] is None


@scenarios("file-cycle")
def test_a_cycle_of_file_locks_is_a_deadlock(name):
    data, finding = diagnosed(name, "deadlock")
    assert kinds(data) == ["deadlock"]
    assert set(finding["tids"]) == {tid_of(data, "debit"), tid_of(data, "credit")}
    assert "debits" in finding["summary"] and "credits" in finding["summary"]


@scenarios("file-chain")
def test_a_file_lock_leads_to_its_holder(name):
    data, finding = diagnosed(name, "file_lock")
    assert finding["chain"][-1]["tasks"] == [tid_of(data, "credit")]


@scenarios("pipe-cycle")
def test_a_parent_that_waits_for_a_child_whose_pipe_is_full(name):
    data, finding = diagnosed(name, "deadlock")
    assert kinds(data) == ["deadlock"]
    assert {step["resource"].split()[0] for step in finding["chain"]} == {"pipe", "child"}


@scenarios("pipe-shared")
def test_it_is_no_deadlock_if_another_process_could_read(name):
    assert kinds(replay(name)) == ["pipe_full"]
