"""Programs that invite a confident wrong answer."""

import json
import os
import pathlib
import subprocess

import pytest
from pytest import approx
from support import (THREADTOP, WORKLOAD, build, checked, first_finding, kinds, named, need_cpus,
                     need_perf, output, report, retried, run, state_of, wait_until)


@pytest.mark.parametrize("parts, site", [("brieflock:2", "count_up"), ("brieflock:8", "count_up"),
                                         ("spinlock:2", "spin_for_lock")])
def test_a_lock_that_nobody_sleeps_on_is_still_contended(workload, parts, site):
    need_cpus(2)
    pid = workload(parts)
    need_perf(report(pid, 0.5))
    assert site in first_finding(pid, "lock_contention", 2)["findings"][0]["summary"]


def test_a_brief_lock_is_seen_beside_threads_that_switch_very_often(workload):
    need_cpus(2)
    pid = workload("brieflock:8 handover")
    need_perf(report(pid, 0.5))

    def check():
        assert any("fighting over a lock" in finding["summary"] and "count_up" in finding["summary"]
                   for finding in report(pid, 2)["findings"])
    retried(check)


def test_a_lock_that_one_thread_takes_often_is_not(workload):
    assert "lock_contention" not in kinds(report(workload("brieflock:1 pool")))


def test_a_hand_written_lock_is_not_idle(workload):
    assert kinds(report(workload("ownlock"), 0.7)) == ["futex_wait"]


def test_long_turns_among_many_active_threads_are_no_deadlock(workload):
    lines = output("-p", workload("fasttick:50 turns"), "-b", "--json", "--duration", 7)
    found = {kind for line in lines.splitlines() for kind in kinds(json.loads(line))}
    assert "lock_contention" in found and "deadlock" not in found


def test_threads_that_move_while_the_parked_ones_are_searched_are_all_found(spawn, workload):
    watcher = spawn(THREADTOP, "-p", workload("drift:3000"), "-b", "--json", "-d", 1, "-n", 15,
                    "--max-overhead", 100)
    for line in watcher.stdout:
        calls = [thread["syscall"] for thread in named(json.loads(line), "drift")]
        if calls == ["pause"] * 2940:
            return
    pytest.fail(f"{len(calls) - calls.count('pause')} threads are still shown in their old wait")


def test_a_lock_held_across_a_fork_is_not_abandoned(workload):
    assert kinds(report(workload("forked"), 1, "--children")) == ["lock_contention"]


def test_two_locks_in_one_function_have_their_own_lines(workload):
    locks = report(workload("twolocks"), 3)["locks"]
    assert len(locks) == 2
    for lock in locks:
        for site in lock["sites"]:
            line = pathlib.Path(site["path"]).read_text().split("\n")[site["line"] - 1]
            assert lock["name"] in line
    assert locks[0]["sites"]


def test_waiters_that_never_get_through_may_be_deadlocked(workload):
    assert "may be a deadlock" in report(workload("readlock"))["findings"][0]["advice"]


def test_a_rust_pool_that_shares_a_receiver(spawn, work):
    pool = spawn(build("rustc", "receiver.rs", work / "pool", "-O", "-g"), ready=True)
    data = first_finding(pool.pid, "futex_wait", 2)
    assert "idle pool" in data["findings"][0]["summary"]


def test_time_in_brief_threads_is_marked_as_not_sampled(workload):
    data = report(workload("jobs duty"))
    need_perf(data)
    assert data["hotspots"][0]["function"] == "[not sampled]"
    assert "condvar" not in [wait["reason"] for wait in data["waits"]]


def test_a_command_that_ends_at_once_gets_no_verdict():
    assert kinds(checked(json.loads(run("--json", "--", "true").stderr))) == ["too_short"]


def test_processes_with_a_cpu_each_have_both(spawn):
    need_cpus(2)
    pids = [spawn("taskset", "-c", cpu, WORKLOAD, "spin", ready=True).pid
            for cpu in sorted(os.sched_getaffinity(0))[:2]]
    assert report(",".join(map(str, pids)), 0.5)["cpus"] == 2


def test_a_child_that_was_a_zombie_brings_no_cpu_time(spawn):
    script = (f"import subprocess, sys; child = subprocess.Popen(['{WORKLOAD}', 'work:500', "
              "'exit:0'], stdout=subprocess.DEVNULL); print('ready', flush=True); "
              "print(child.pid, flush=True); input(); import time; time.sleep(0.6); child.wait(); "
              "input()")

    def check():
        parent = spawn("/usr/bin/python3", "-c", script, ready=True, stdin=subprocess.PIPE)
        child = int(parent.stdout.readline())
        wait_until(lambda: state_of(child) == "Z")
        parent.stdin.write("\n")
        parent.stdin.flush()
        data = json.loads(output("-p", parent.pid, "--children", "--json", "--duration", 1.5))
        assert state_of(child) is None and data["parallelism"] == approx(0, abs=0.03)
    retried(check)
