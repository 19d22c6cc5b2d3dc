"""Recorded programs that are easy to misdiagnose."""

import json

from replaying import diagnosed, recording, replay, scenarios
from support import checked, kinds, output


@scenarios("nested", "nested-pinned", "mutex-storm")
def test_ordinary_contention_is_not_a_deadlock(name):
    found = kinds(replay(name))
    assert "lock_contention" in found
    assert not {"deadlock", "lock_abandoned"} & set(found)


@scenarios("turns")
def test_long_turns_among_many_active_threads_are_no_deadlock(name):
    lines = output("--replay", recording(name), "-b", "--json").splitlines()
    found = {kind for line in lines for kind in kinds(checked(json.loads(line)))}
    assert "lock_contention" in found
    assert "deadlock" not in found


@scenarios(("brieflock-2", "count_up"), ("brieflock-8", "count_up"), ("spinlock", "spin_for_lock"),
           columns=["site"])
def test_a_lock_that_nobody_sleeps_on_is_still_contended(name, site):
    _, finding = diagnosed(name, "lock_contention")
    assert site in finding["summary"]


@scenarios("brieflock-handover")
def test_a_brief_lock_is_seen_beside_threads_that_switch_very_often(name):
    """The finding's subject is the call site. For a lock with sleeping waiters it is the lock."""
    assert any(finding["kind"] == "lock_contention" and finding["subject"].startswith("count_up (")
               for finding in replay(name)["findings"] if finding["subject"])


@scenarios("brieflock-1")
def test_a_lock_that_one_thread_takes_often_is_not_contended(name):
    assert kinds(replay(name)) == ["serial"]


@scenarios("ownlock")
def test_a_hand_written_lock_is_not_idle(name):
    assert kinds(replay(name)) == ["futex_wait"]


@scenarios("forked")
def test_a_lock_held_across_a_fork_is_not_abandoned(name):
    assert kinds(replay(name)) == ["lock_contention"]


@scenarios("twolocks")
def test_two_locks_in_one_function_have_their_own_lines(name):
    locks = {lock["name"].partition(".")[0]: lock for lock in replay(name)["locks"]}
    assert set(locks) == {"first_lock", "second_lock"}
    first, = locks["first_lock"]["sites"]
    second, = locks["second_lock"]["sites"]
    assert first["line"] < second["line"]


@scenarios("jobs")
def test_time_in_brief_threads_is_marked_as_not_sampled(name):
    data = replay(name)
    assert data["hotspots"][0]["function"] == "[not sampled]"
    assert "condvar" not in [wait["reason"] for wait in data["waits"]]
