"""The static program on Debian's own kernels, with no libraries and no locale. cases.sh has the
cases; emulation is too uneven for close figures."""

import json

import pytest
from pytest import approx
from storage_waits import has_wchan
from support import checked, kinds, missing, named
from test_wakers import first_wakers


@pytest.fixture(scope="module")
def outputs(run_cases, tmp_path_factory):
    return run_cases(tmp_path_factory.mktemp("cases"), "cases.sh")


@pytest.fixture
def report(outputs):
    def report(name):
        assert outputs[name].startswith("{"), outputs[name]
        return checked(json.loads(outputs[name]))
    return report


STATE_OF = {"pool": "futex", "sem": "futex", "sleep-": "sleep", "epoll": "sleep", "select": "sleep",
            "accept": "sleep", "pipefull": "io", "pipeempty": "io", "tcp": "io", "unix": "io",
            "flock": "kernel", "fcntl": "kernel"}


@pytest.mark.parametrize("case, watcher", [("waits", "root"), ("owner", "owner"), ("yama", "yama")])
def test_each_wait_has_its_state_and_channel(report, kernel, case, watcher):
    data = report(case)
    assert ("wchan" not in missing(data)) == has_wchan(kernel, watcher)
    if watcher == "yama" and not has_wchan(kernel, watcher):
        assert kinds(data) == ["unknown_wait"]
        assert not any(wait["idle"] for wait in data["waits"])
        return
    for part, state in STATE_OF.items():
        thread = named(data, part)[0]
        assert thread["state"] == state, thread
        assert bool(thread["wchan"]) == has_wchan(kernel, watcher), thread
    assert {"pipe_full", "file_lock"} <= set(kinds(data))


@pytest.mark.parametrize("case, kind", [
    ("idle", "idle"), ("contention", "lock_contention"), ("deadlock", "deadlock"),
    ("abandoned", "lock_abandoned"), ("affinity", "cpu_affinity"), ("mmap", "mmap_lock"),
    ("quota", "cpu_quota"), ("frozen", "stopped"), ("memory-high", "memory_pressure"),
    ("owner-idle", "idle"), ("owner-deadlock", "deadlock"), ("owner-mmap", "mmap_lock"),
    ("yama-command", "deadlock")])
def test_the_first_finding(report, case, kind):
    data = report(case)
    assert kinds(data)[0] == kind, data["findings"]


@pytest.mark.parametrize("case, kind", [("yama-mmap", "mmap_lock"), ("hidepid-own", "pipe_full")])
def test_a_finding_that_rests_on_wait_channels(report, kernel, case, kind):
    data = report(case)
    if has_wchan(kernel, "yama"):
        assert kinds(data)[0] == kind, data["findings"]
    else:
        assert "unknown_wait" in kinds(data) and not any(wait["idle"] for wait in data["waits"])


@pytest.mark.parametrize("call, since", [("futex_waitv", (5, 16)), ("futex_wait", (6, 7))])
def test_a_deadlock_in_a_futex2_call(report, kernel, call, since):
    if tuple(map(int, kernel.split("."))) < since:
        pytest.skip(f"Linux {kernel} has no {call}")
    data = report(call)
    assert kinds(data)[0] == "deadlock"
    assert named(data, "cross")[0]["syscall"] == call


def test_wake_ups_are_traced(report):
    assert first_wakers(report("wakers")) == [1, 2, "timer", 2, 3]


def test_locks_have_names_holders_and_lines(report):
    lock = report("contention")["locks"][0]
    assert lock["name"] == "ledger_lock" and lock["owner"]
    assert 1 < lock["waiters"] <= 4 and lock["sites"][0]["file"] == "locks.c"


def test_a_quota_sets_the_cpus(report):
    data = report("quota")
    assert data["cpus"] == 0.5 and data["parallelism"] == approx(0.5, abs=0.15)


def test_under_yama_futexes_are_neither_idle_nor_contended(report, outputs, kernel):
    data = report("yama")
    assert ("futex_wait" in kinds(data)) == has_wchan(kernel, "yama") and not data["locks"]
    assert "threadtop -- CMD" in missing(data)["syscall"]
    assert named(data, "pool")[0]["idle"] is None and named(data, "sleepy")[0]["idle"] is None
    assert int(outputs["yama-denials"]) == 1


def test_a_command_is_inspected_under_yama(report):
    assert "syscall" not in missing(report("yama-command"))


def test_another_users_process(report):
    data = report("other-user")
    assert data["states"]["running"] + data["states"]["runnable"] == approx(2, abs=0.2)
    assert {"syscall", "wchan"} <= set(missing(data)) and "unknown_wait" in kinds(data)


def test_hidepid_is_named_as_the_cause(outputs):
    assert "hidepid; use sudo" in outputs["hidepid-other"]


def test_names_survive_a_host_without_locales(report):
    names = [thread["name"] for thread in report("names")["threads"]]
    assert len(names) == 10 and {"a) R 1 (b", "日本語の名", "ab日本語の\ufffd"} <= set(names)
