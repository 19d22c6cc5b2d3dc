"""A command's orphans, and the ways in which a target ends."""

import json
import os
import pathlib
import signal
import subprocess

import pytest
from pytest import approx
from support import (THREADTOP, WORKLOAD, checked, kinds, named, need, need_root, refreshes, report,
                     run, state_of)


def of_script(work, script, *args):
    result = run("--json", "--output", "report", *args, "--", "sh", "-c", script, cwd=work)
    return checked(json.loads((work / "report").read_text())), result


def cpu_seconds(data):
    return data["parallelism"] * data["seconds"]


def test_a_daemon_belongs_to_the_command(work):
    data, _ = of_script(work, f"{WORKLOAD} daemon:600 | cat")
    assert named(data, "daemon")[0]["cpu_seconds"] > 0
    assert cpu_seconds(data) == approx(0.6, abs=0.06)
    assert "idle" not in kinds(data)
    assert {process["name"] for process in data["processes"]} <= {"sh", "cat", "workload", "daemon"}


def test_an_orphan_counts_though_process_ids_have_wrapped_around(work):
    """Only one that starts in the same clock tick as the command is judged by its id."""
    need_root()
    need("unshare")
    last = "/proc/sys/kernel/ns_last_pid"
    script = (f"echo $(($(cat /proc/sys/kernel/pid_max) - 100)) >{last}; "
              f"exec {THREADTOP} --json -- sh -c 'echo 400 >{last}; {WORKLOAD} daemon:600 | cat'")
    result = run("--pid", "--fork", "--mount-proc", "sh", "-c", script, program="unshare")
    daemon, = named(checked(json.loads(result.stderr)), "daemon")
    assert daemon["pid"] < 1000 and daemon["cpu_seconds"] > 0


def test_orphans_that_are_too_brief_to_be_seen_count(work):
    data, _ = of_script(work, f"for i in $(seq 60); do {WORKLOAD} daemon:10 | cat; done; sleep 0.2")
    assert 0.6 < cpu_seconds(data) < 1.1


@pytest.mark.parametrize("args", [[], ["--duration", 0.1]], ids=["watched", "after the watch"])
def test_orphans_are_reaped(work, args):
    script = ("sleep 0.3; sh -c 'sleep 0.2 & echo $! >pid'; "
              "while kill -0 $(cat pid) 2>/dev/null; do sleep 0.02; done")
    assert of_script(work, script, *args)[1].returncode == 0


def test_an_inherited_child_is_not_counted_as_the_commands(work):
    script = f"{WORKLOAD} spin >/dev/null 2>&1 & exec {THREADTOP} --json -- sleep 0.6"
    data = checked(json.loads(run("-c", script, program="sh").stderr))
    assert [process["name"] for process in data["processes"]] == ["sleep"]


@pytest.mark.parametrize("script, status, number", [
    ("exit 0", 0, None), ("exit 139", 139, None), ("kill -SEGV $$", 139, signal.SIGSEGV),
    ("sleep 0.6; kill -KILL $$", 137, signal.SIGKILL)])
def test_the_commands_end_is_reported_and_recorded(work, script, status, number):
    data, result = of_script(work, f"ulimit -c 0; {script}", "--record", "run")
    assert result.returncode == status
    assert data["command"] == {"status": status, "signal": number}
    assert (kinds(data)[0] == "crashed") == bool(number)
    assert json.loads(run("--replay", work / "run", "--json").stdout) == data
    assert not number or number.name in run("--replay", work / "run").stdout.splitlines()[0]


def test_the_last_refresh_shows_the_end_however_soon_that_follows_the_one_before(work):
    of_script(work, "sleep 0.6; kill -KILL $$", "--record", "run", "--rate", 200)
    for interval in range(100, 700, 30):
        lines = run(work / "run", "-b", "--json", "-d", f"{interval}ms").stdout.splitlines()
        last = checked(json.loads(lines[-1]))
        assert kinds(last)[0] == "crashed" and last["command"]["status"] == 137, interval


def test_a_command_that_goes_on_has_no_status_yet(work, workload):
    data, _ = of_script(work, "sleep 0.8", "--duration", 0.1)
    assert data["command"] == {"status": None, "signal": None}
    assert report(workload("pool"), 0.1)["command"] is None


def test_a_command_that_the_user_interrupts_has_not_crashed(spawn):
    watcher = spawn(THREADTOP, "--json", "--", WORKLOAD, "pool", ready=True, stderr=subprocess.PIPE,
                    start_new_session=True,
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    os.killpg(watcher.pid, signal.SIGINT)
    data = checked(json.loads(watcher.stderr.read()))
    assert data["command"] == {"status": 130, "signal": signal.SIGINT}
    assert "crashed" not in kinds(data)


def test_a_core_dump_is_seen_in_a_process_that_was_attached_to(spawn):
    if "/" in pathlib.Path("/proc/sys/kernel/core_pattern").read_text():
        pytest.skip("core dumps do not go to the current directory here")
    target = spawn(WORKLOAD, "pool:2", "ballast:64", "cue", "crash", ready=True)
    # The dump takes some 0.1 s, and must not fall between two samples.
    with refreshes(target.pid, "--rate", 200, "--max-overhead", 100) as until:
        until(lambda data: True)
        target.send_signal(signal.SIGUSR1)
        finding = until(lambda data: kinds(data)[0] == "crashed")["findings"][0]
        until.watcher.communicate()
    assert finding["subject"] == "SIGSEGV"
    assert state_of(target.pid) == "Z"
