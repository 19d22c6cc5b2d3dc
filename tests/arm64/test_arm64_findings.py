"""States, findings and lock owners. Emulation is too uneven for close figures."""

import gzip
import json

import pytest
from support import ENV, ROOT, kinds, lock_named, named, output, tids

# The first is static, with glibc 2.36; the second dynamic, with glibc 2.41 and signed addresses.
on_each_glibc = pytest.mark.parametrize("workload", ["workload", "/built/workload"])

# aarch64 has only the newer form of each system call.
WAITS = {"pool": ("futex", "futex"), "sem": ("futex", "futex"),
         "sleep-": ("sleep", "clock_nanosleep"), "epoll": ("sleep", "epoll_pwait"),
         "select": ("sleep", "pselect6"), "accept": ("sleep", "accept"),
         "pipefull": ("io", "write"), "pipeempty": ("io", "read"), "tcppoll": ("io", "ppoll"),
         "unix": ("io", "read"), "flock": ("kernel", "flock"), "fcntl": ("kernel", "fcntl")}


def test_each_wait_has_its_state_call_and_channel(guest):
    def waits(data):
        return {part: (thread["state"], thread["syscall"])
                for part in WAITS for thread in named(data, part) if thread["wchan"]}
    parts = ("pool:2 sem:1 sleep epoll select accept pipefull:1 pipeempty tcppoll:1 unix flock:1 "
             "fcntl")
    with guest.target(f"/built/workload {parts}") as (pid, _):
        guest.report_when(pid, lambda data: waits(data) == WAITS and not data["missing"]
                          and {"pipe_full", "file_lock"} <= set(kinds(data)))


def test_pause_is_a_wait_for_a_signal(guest):
    with guest.target("workload pool:1") as (pid, _):
        guest.report_when(pid, lambda data: any(thread["reason"] == "signal"
                                                for thread in named(data, "workload")))


@on_each_glibc
def test_futexes_are_told_apart(guest, workload):
    expected = {"pool": "condvar", "sem": "semaphore", "join": "join", "barrier": "barrier",
                "stdio": "stdio lock", "readlock": "rwlock"}

    def is_told(data):
        return all(any(thread["reason"] == reason for thread in named(data, part))
                   for part, reason in expected.items())
    with guest.target(f"{workload} {' '.join(expected)}") as (pid, _):
        guest.report_when(pid, is_told)


@on_each_glibc
@pytest.mark.parametrize("parts, kind", [
    ("pool sem epoll select join accepted", "idle"), ("abandoned:2", "lock_abandoned"),
    ("joinlock", "deadlock")])
def test_the_first_finding(guest, workload, parts, kind):
    with guest.target(f"{workload} {parts}") as (pid, _):
        guest.report_when(pid, lambda data: kinds(data)[0] == kind)


@on_each_glibc
def test_a_deadlock_has_its_threads(guest, workload):
    with guest.target(f"{workload} deadlock:3 pool") as (pid, _):
        data = guest.report_when(pid, lambda data: kinds(data)[0] == "deadlock")
    assert sorted(data["findings"][0]["tids"]) == tids(data, "deadlock")


@on_each_glibc
@pytest.mark.parametrize("parts, name", [
    ("sleepy:2", "ledger_lock"), ("pi sleepy:2", "ledger_lock"), ("robust sleepy:2", "ledger_lock"),
    ("rwlock:2", "table_lock")])
def test_a_lock_has_its_name_and_owner(guest, workload, parts, name):
    with guest.target(f"{workload} {parts}") as (pid, _):
        data = guest.report_when(pid, lambda data: (lock_named(data, name) or {}).get("owner"))
    [lock] = data["locks"]
    assert [lock["owner"]] == tids(data, "holder")


def test_a_busy_lock_is_found_with_the_code_that_holds_it(guest):
    with guest.target("/built/workload mutex:4 pool:4") as (pid, _):
        guest.report_when(pid, lambda data: "lock_contention" in kinds(data)
                          and lock_named(data, "ledger_lock")
                          and "recompute" in [spot["function"] for spot in data["hotspots"]])


def test_a_spin_loop_is_found(guest):
    with guest.target("/built/busy_loops on_flag") as (pid, _):
        guest.report_when(pid, lambda data: any(
            finding["kind"] == "spinning" and "on_flag" in finding["summary"]
            for finding in data["findings"]))


@pytest.mark.parametrize("name", [
    "v1", "v2", *(f"scenarios/{name}" for name in (
        "mixed", "phases", "chain", "nested-pinned", "deadlock-3", "quota", "wal", "i386-sleepy",
        "spin-gomp", "java-read-contention", "python-contended", "go-mutex"))])
def test_a_recording_from_x86_gives_the_same_report(guest, name):
    theirs = gzip.decompress(
        guest.bytes(f"TZ=UTC threadtop /fixtures/{name}.jsonl.gz --json | gzip"))
    ours = output(ROOT / f"tests/fixtures/{name}.jsonl.gz", "--json", env=ENV | {"TZ": "UTC"})
    assert json.loads(theirs) == json.loads(ours)
