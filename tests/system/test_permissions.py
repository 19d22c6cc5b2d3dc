"""What a user who is not root gets. tests/vm has Yama, which cannot be switched on here."""

import os
import pathlib
import shutil
import subprocess
import tempfile

import pytest
from metering import folded
from pytest import approx
from support import (ENV, THREADTOP, WORKLOAD, built, has_sites, kinds, missing, named, need,
                     need_root, report_when, run, wait_until)

USER, OTHER = 61001, 61002


def as_user(uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


@pytest.fixture(scope="module")
def public():
    """Copies of the programs that anyone may run: the checkout may be under /root."""
    need_root()
    need("setpriv")
    with tempfile.TemporaryDirectory() as place:
        os.chmod(place, 0o1777)
        for program in (THREADTOP, WORKLOAD):
            os.chmod(shutil.copy(program, place), 0o755)
        yield pathlib.Path(place)


@pytest.fixture
def start(public, spawn):
    return lambda uid, parts: spawn(*as_user(uid), public / "workload", *parts.split(),
                                    ready=True, cwd=public).pid


@pytest.fixture
def attempt(public):
    def attempt(*args, before=(), **options):
        program, *rest = [*before, *as_user(USER), public / "threadtop", *args]
        return run(*rest, program=program, cwd=public, **options)
    return attempt


@pytest.fixture
def unprivileged(public):
    """The options with which a watch runs as USER."""
    return lambda before=(): {"before": [*before, *as_user(USER)], "program": public / "threadtop",
                              "cwd": public}


def test_ones_own_process_needs_no_root(start, unprivileged):
    data = report_when(start(USER, "deadlock sleepy:1 tcp:1 pipefull:1 pool"), lambda data: (
        has_sites(data) and {"deadlock", "network_wait", "pipe_full"} <= set(kinds(data))),
        **unprivileged())
    assert data["locks"][0]["sites"][0]["file"] == "locks.c"
    assert not missing(data)


def test_a_deleted_library_is_read_from_memory(public, spawn, unprivileged):
    """Root can open it through map_files; nobody else can."""
    library, program = public / "late.so", public / "frames"
    shutil.copy(built("g++", "frames.cc", "-O2", "-shared", "-fPIC", "-DLIBRARY"), library)
    shutil.copy(built("g++", "frames.cc", "-pthread", "-O2"), program)
    for path in (library, program):
        path.chmod(0o755)
    process = spawn(*as_user(USER), program, library, ready=True, cwd=public,
                    stdin=subprocess.PIPE)
    process.stdin.close()
    wait_until(lambda: "late.so" in pathlib.Path(f"/proc/{process.pid}/maps").read_text())
    library.unlink()
    folded(process.pid, lambda text: "main;wait_in_library;" in text, **unprivileged())


@pytest.mark.parametrize("owner, parts", [(OTHER, ""), (USER, "nodump")])
def test_a_process_that_may_not_be_inspected(start, unprivileged, owner, parts):
    data = report_when(start(owner, f"{parts} pin sleepy:2 pool:4 spin:2"),
                       lambda data: data["states"]["unknown"] == approx(8, abs=0.1),
                       interval=1, **unprivileged())
    assert data["states"]["running"] + data["states"]["runnable"] == approx(2, abs=0.1)
    assert named(data, "pool")[0]["idle"] is None and not data["locks"]
    assert "sudo" in missing(data)["syscall"] and "sudo" in missing(data)["wchan"]
    assert "unknown_wait" in kinds(data) and not {"idle", "healthy"} & set(kinds(data))


def test_the_screen_says_what_is_missing_and_how_to_see_it(start, public, terminal):
    pid = start(OTHER, "pool")
    screen = terminal([*as_user(USER), public / "threadtop", "-p", pid])
    text = screen.until("permissions hide whether that is idle or held up")
    assert "No wait channels, locks or stacks: not your process, or not dumpable" in text
    assert f"Run: sudo {public}/threadtop -p {pid}\n" in text


def test_a_denied_read_is_not_repeated(start, attempt, work):
    need("strace")
    pid = start(OTHER, "tick:10 spin")
    attempt("-p", pid, "--duration", 1.5,
            before=["strace", "-f", "-o", work / "calls", "-e", "status=failed"],
            env={**ENV, "ASAN_OPTIONS": "detect_leaks=0"})  # the leak check fails under ptrace
    calls = (work / "calls").read_text().splitlines()
    denied = [call for call in calls if ("EACCES" in call or "EPERM" in call)
              and any(word in call for word in ("syscall", "/proc/", "perf_event"))]
    assert 1 <= len(denied) <= 3, denied


@pytest.mark.parametrize("options", ["hidepid=1", "hidepid=2", "hidepid=2,subset=pid"])
def test_hidepid(start, attempt, unprivileged, options):
    need("unshare")
    hidden = ["unshare", "--mount", "sh", "-c",
              f'mount -t proc -o {options} proc /proc && exec "$@"', "sh"]
    if run(*hidden[1:], "true", program="unshare").returncode:
        pytest.skip(f"/proc cannot be mounted with {options} here")
    result = attempt("-p", start(OTHER, "pool"), before=hidden)
    assert result.returncode == 1 and "hidepid; use sudo" in result.stderr
    report_when(start(USER, "sleepy"), lambda data: kinds(data)[0] == "lock_contention",
                **unprivileged(hidden))
