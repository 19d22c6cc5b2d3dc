"""The static program on Debian's own kernel, with no libraries and no locale. cases.sh has the
cases; emulation is too uneven for close figures."""

import json
import shutil

import pytest
from guest import boot
from pytest import approx
from support import BUILD, ROOT, checked, kinds, named


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    files = {"bin/busybox": shutil.which("busybox"), "bin/threadtop": BUILD / "threadtop-static",
             "bin/workload": BUILD / "workload-static"}
    return boot(tmp_path_factory.mktemp("vm"), ["qemu-system-x86_64", "-m", "768"],
                BUILD / "vmlinuz", ROOT / "tests/vm/cases.sh", files)


@pytest.fixture
def report(outputs):
    def report(name):
        assert outputs[name].startswith("{"), outputs[name]
        return checked(json.loads(outputs[name]))
    return report


def sources(data):
    return [missing["source"] for missing in data["missing"]]


STATE_OF = {"pool": "futex", "sem": "futex", "sleep-": "sleep", "epoll": "sleep", "select": "sleep",
            "accept": "sleep", "pipefull": "io", "pipeempty": "io", "tcp": "io", "unix": "io",
            "flock": "kernel", "fcntl": "kernel"}


@pytest.mark.parametrize("case", ["waits", "yama"])
def test_each_wait_has_its_state_and_channel(report, case):
    data = report(case)
    for part, state in STATE_OF.items():
        thread = named(data, part)[0]
        assert thread["state"] == state and thread["wchan"], thread
    assert {"pipe_full", "file_lock"} <= set(kinds(data))


@pytest.mark.parametrize("case, kind", [
    ("idle", "idle"), ("contention", "lock_contention"), ("deadlock", "deadlock"),
    ("abandoned", "lock_abandoned"), ("affinity", "cpu_affinity"), ("mmap", "mmap_lock"),
    ("quota", "cpu_quota"), ("frozen", "stopped"), ("memory-high", "memory_pressure"),
    ("yama-mmap", "mmap_lock"), ("yama-command", "deadlock"), ("hidepid-own", "pipe_full")])
def test_the_first_finding(report, case, kind):
    data = report(case)
    assert kinds(data)[0] == kind, data["findings"]


def test_locks_have_names_holders_and_lines(report):
    lock = report("contention")["locks"][0]
    assert lock["name"] == "ledger_lock" and lock["owner"]
    assert lock["waiters"] == approx(3, abs=1) and lock["sites"][0]["file"] == "locks.c"


def test_a_quota_sets_the_cpus(report):
    data = report("quota")
    assert data["cpus"] == 0.5 and data["parallelism"] == approx(0.5, abs=0.15)


def test_under_yama_futexes_are_neither_idle_nor_contended(report, outputs):
    data = report("yama")
    assert "futex_wait" in kinds(data) and not data["locks"]
    assert "threadtop -- CMD" in data["missing"][0]["why"] and "wchan" not in sources(data)
    assert named(data, "pool")[0]["idle"] is None and named(data, "sleepy")[0]["idle"] is None
    assert int(outputs["yama-denials"]) == 1


def test_a_command_is_inspected_under_yama(report):
    assert "syscall" not in sources(report("yama-command"))


def test_another_users_process(report):
    data = report("other-user")
    assert data["states"]["running"] + data["states"]["runnable"] == approx(2, abs=0.2)
    assert {"syscall", "wchan"} <= set(sources(data)) and "unknown_wait" in kinds(data)


def test_hidepid_is_named_as_the_cause(outputs):
    assert "hidepid; use sudo" in outputs["hidepid-other"]


def test_names_survive_a_host_without_locales(report):
    names = [thread["name"] for thread in report("names")["threads"]]
    assert len(names) == 10 and {"a) R 1 (b", "日本語の名", "ab日本語の\ufffd"} <= set(names)
