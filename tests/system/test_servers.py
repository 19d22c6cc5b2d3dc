"""Following descendants by default, process titles, and the options that go with them."""

import gzip
import itertools
import json
import os
import pathlib
import shutil
import signal
import subprocess
import time

import pytest
from support import (FIXTURE, THREADTOP, TIMEOUT, WORKLOAD, built, lines_of, named, output,
                     refreshes, report, run, state_of, wait_until)


@pytest.fixture(scope="module")
def server():
    return built("gcc", "titled_server.c", "-g", "-D_GNU_SOURCE", "-pthread")


def children_of(pid):
    return [int(word) for word in output("-P", pid, program="pgrep").split()]


def await_text(lines, text):
    end = time.monotonic() + TIMEOUT
    assert any(text.encode() in line
               for line in itertools.takewhile(lambda _: time.monotonic() < end, lines))


def test_a_master_is_followed_unless_the_user_says_no(server, spawn):
    master = spawn(server, 3, "idle", ready=True).pid
    processes = report(master, 0.1)["processes"]
    assert sorted(process["pid"] for process in processes) == sorted([master, *children_of(master)])
    assert len(report(master, 0.1, "--no-children")["processes"]) == 1


def test_a_server_that_forks_on_demand_is_followed_from_then(server, spawn):
    master = spawn(server, 0, "idle", ready=True)
    with refreshes(master.pid) as until:
        assert len(until(lambda data: True)["processes"]) == 1
        master.send_signal(signal.SIGUSR1)
        until(lambda data: len(data["processes"]) == 2)


def test_the_watch_ends_with_a_script_that_leaves_a_child_behind(spawn):
    shell = spawn("sh", "-c", f"{WORKLOAD} pool:2 & read cue", ready=True, stdin=subprocess.PIPE,
                  start_new_session=True)
    try:
        watcher = spawn(THREADTOP, "-p", shell.pid, "-b", "-d", 0.1)
        lines = lines_of(watcher.stdout)
        await_text(lines, "pool-")
        print(file=shell.stdin, flush=True)
        list(lines)
        assert watcher.wait() == 0
    finally:
        os.killpg(shell.pid, signal.SIGKILL)


def test_the_shell_that_runs_threadtop_is_watched_alone():
    script = f"{THREADTOP} -p $$ --json --duration 0.1 | cat"
    assert len(json.loads(output("-c", script, program="sh"))["processes"]) == 1


def test_a_command_without_its_children_still_has_its_orphans_reaped(spawn, work):
    script = "(sh -c 'echo $$' &); read cue; sleep 0.1; :"
    watcher = spawn(THREADTOP, "--no-children", "--json", "--output", work / "report", "--",
                    "sh", "-c", script, stdin=subprocess.PIPE)
    orphan = int(watcher.stdout.readline())
    wait_until(lambda: state_of(orphan) is None, "the orphan's reaping")
    watcher.communicate("\n")
    assert len(json.loads((work / "report").read_text())["processes"]) == 1


def test_a_name_chooses_the_master_of_all_its_matches(server, spawn, work):
    name = f"shop{os.getpid()}"
    shutil.copy(server, work / name)
    master = spawn(work / name, 2, "idle", ready=True).pid
    processes = json.loads(output(name, "--json", "--duration", 0.1))["processes"]
    assert processes[0]["pid"] == master
    assert len(processes) == 3
    spawn(work / name, 0, "idle", ready=True)
    assert "4 processes are called" in run(name, "--json").stderr


def test_a_threaded_service_is_watched_without_the_helpers_that_it_has_forked(workload):
    assert len(report(workload("pool pipefull flock"), 1.2)["processes"]) == 1


@pytest.mark.threaded
def test_a_title_follows_its_process_and_arguments_stay_out(server, spawn, work):
    master = spawn(server, 1, "idle", "hunter2", ready=True).pid
    plain = spawn(server, 0, "helper", "note: hunter2", ready=True).pid
    assert b"hunter2" in pathlib.Path(f"/proc/{master}/cmdline").read_bytes()
    watcher = spawn(THREADTOP, "-p", f"{master},{plain}", "-b", "-d", 0.1, "--record", work / "run")
    lines = lines_of(watcher.stdout)
    await_text(lines, "(40000) idle ")
    os.kill(children_of(master)[0], signal.SIGUSR1)
    await_text(lines, "idle in transaction")
    watcher.terminate()
    list(lines)
    recorded = gzip.decompress((work / "run").read_bytes()).decode()
    assert "hunter2" not in recorded
    entries = [json.loads(line) for line in recorded.splitlines()]
    assert {entry["title"] for entry in entries if entry.get("title")} == {
        "shop: master process", "shop: app orders 127.0.0.1(40000) idle",
        "shop: app orders 127.0.0.1(40000) idle in transaction"}
    assert master in {entry.get("parent") for entry in entries}
    data = json.loads(output("--replay", work / "run", "--json"))
    assert len(named(data, "titled_server")) == len(data["threads"])


def test_the_screen_filters_by_title_and_shows_all_of_it_in_the_detail(server, spawn, terminal):
    screen = terminal([THREADTOP, "-p", spawn(server, 3, "locked", ready=True).pid])
    screen.until("UPDATE waiting")
    screen.type("/(40000)\n")
    screen.until(lambda text: "UPDATE waiting" not in text.partition("TID")[2]
                 and "idle in transaction" in text.partition("TID")[2])
    screen.press("Enter")
    screen.until("title      shop: app orders 127.0.0.1(40000) idle in transaction")


@pytest.mark.parametrize("args", [("--idle-in", ""), ("--held-in=",), ("--held-in", "--json"),
                                  ("--children", "--no-children")])
def test_a_wrong_use_of_the_options_is_refused(args):
    result = run("--replay", FIXTURE, *args)
    assert result.returncode == 2
    assert args[0].rstrip("=") in result.stderr


def test_rules_that_match_nothing_leave_a_replay_as_it_is():
    rules = ["--idle-in", "no_such_*", "--held-in", "nor_this", "--idle-in=[x]?z"]
    assert output("--replay", FIXTURE, *rules) == output("--replay", FIXTURE)
