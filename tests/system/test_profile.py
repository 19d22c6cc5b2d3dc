"""Hot functions where there are more busy threads than perf rings."""

import gzip
import json
import os
import pathlib
import shutil
import tempfile

import pytest
from support import THREADTOP, TIMEOUT, build, checked, need, need_perf, need_root, output

# The kernel's allowance for rings is for each user, so each test has a user of its own.
FIRST_USER = 62000


@pytest.fixture(scope="module")
def public():
    """Programs that anyone may run."""
    need_root()
    need("setpriv", "prlimit")
    with tempfile.TemporaryDirectory() as place:
        os.chmod(place, 0o755)
        os.chmod(shutil.copy(THREADTOP, place), 0o755)
        spinners = build("gcc", "many_spinners.c", f"{place}/spinners", "-O2",
                         "-D_GNU_SOURCE", "-pthread")
        os.chmod(spinners, 0o755)
        yield pathlib.Path(place)


@pytest.fixture
def watch_spinners(public, spawn):
    """Starts many_spinners.c, and then threadtop on it under a limit on locked memory."""
    def start(user, locked_kb, target_args, *args):
        as_user = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
        pid = spawn(*as_user, public / "spinners", *target_args, ready=True, cwd=public).pid
        need_perf(json.loads(output(*as_user[1:], public / "threadtop", "-p", pid, "--json",
                                    "--duration", 0.5, program="setpriv", cwd=public)))
        return spawn("prlimit", f"--memlock={locked_kb * 1024}", *as_user, public / "threadtop",
                     "-p", pid, *args, cwd=public)
    return start


@pytest.mark.parametrize("user, target_args",
                         [(FIRST_USER, [2, "hoard"]), (FIRST_USER + 1, [26])],
                         ids=["one small ring", "more threads than rings"])
def test_every_busy_thread_is_profiled(watch_spinners, user, target_args):
    watcher = watch_spinners(user, 64, target_args, "--quiet", "--record", "-",
                             "--duration", TIMEOUT)
    sampled, busy = set(), target_args[0] + 1
    for line in gzip.open(watcher.stdout.buffer.raw):
        if tid := json.loads(line).get("cpu_sample"):
            sampled.add(tid)
        if len(sampled) == busy:
            break
    assert len(sampled) == busy
    watcher.terminate()
    watcher.stdout.buffer.read()
    assert watcher.wait() == 0


def test_without_a_ring_no_function_is_named_and_the_report_says_why(watch_spinners):
    watcher = watch_spinners(FIRST_USER + 2, 0, [1, "hoard"], "--json", "--duration", 2)
    data = checked(json.loads(watcher.communicate()[0]))
    assert watcher.returncode == 0
    assert {hotspot["function"] for hotspot in data["hotspots"]} <= {"[not sampled]", "[kernel]"}
    assert "perf_rings" in [missing["source"] for missing in data["missing"]]
