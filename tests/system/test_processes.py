"""Several processes, and the picker."""

import json
import os
import pathlib
import re
import shutil
import signal
import subprocess

import pytest
from metering import watching
from pytest import approx
from support import (THREADTOP, WORKLOAD, checked, named, output, report, report_when,
                     run)
from tolerance import measured, near


def of_command(work, *command):
    result = run("--json", "--output", work / "report", "--", *command, cwd=work)
    assert result.returncode == 0, result.stderr
    return checked(json.loads((work / "report").read_text())), result


def test_two_processes_by_id(workload):
    first, second = workload("spin"), workload("sleepy:2")
    data = report_when(f"{first},{second}", lambda data: data["locks"] and named(data, "spin"))
    assert [process["pid"] for process in data["processes"]] == [first, second]
    assert named(data, "spin")[0]["pid"] == first and data["locks"][0]["pid"] == second
    assert re.search(rf"{second} +\d+ sleepy-0", output("-p", first, "-p", second, "-n", 1))


def test_existing_and_new_children_are_followed(spawn, work):
    shell = spawn("sh", "-c", f"sh -c '{WORKLOAD} pool:2; :' & read cue; {WORKLOAD} spin; :",
                  ready=True, stdin=subprocess.PIPE, start_new_session=True)
    try:
        assert len(report(shell.pid, 0.2, "--no-children")["processes"]) == 1
        with watching(shell.pid, work / "run", "--children", interval=0.5) as watch:
            print(file=shell.stdin, flush=True)
            watch.until(lambda data: any(t["alive"] > 0.99 for t in named(data, "spin")))
    finally:
        os.killpg(shell.pid, signal.SIGKILL)
    data = watch.report()
    assert named(data, "pool")[0]["alive"] == approx(1, abs=0.01)
    assert 0.4 < named(data, "spin")[0]["alive"] * data["seconds"] < data["seconds"] - 0.4


def test_the_time_of_short_lived_children_counts_once(work):
    brief = "i=0; while [ $i -lt 500 ]; do /bin/true; i=$((i+1)); done"
    script = f"{brief}; sh -c '{WORKLOAD} spin exit:400; {WORKLOAD} spin exit:300; :'; {brief}"

    def measure():
        data, result = of_command(work, "time", "-f", "%U %S", "sh", "-c", script)
        cpu = sum(map(float, result.stderr.split()))
        assert data["short_lived"]["running"] > 0.2 * data["parallelism"]
        near("CPU time over time's", data["parallelism"] * data["seconds"] / cpu, 1, 0.05)
    measured(measure)


@pytest.mark.threaded
def test_the_picker(spawn, terminal, work):
    name = f"pick{os.getpid()}"
    shutil.copy(WORKLOAD, work / name)
    idle = spawn(work / name, "pool:30", ready=True)
    busy = spawn(work / name, "spin", ready=True)

    def listed(text):
        return [int(pid) for pid in re.findall(rf"^ *(\d+) .* {name}$", text, re.M)]
    screen = terminal([THREADTOP])
    screen.until("Choose a process")
    screen.type(f"/{name}\n")
    screen.until(lambda text: listed(text) == [busy.pid, idle.pid] and text.count("\n ") <= 3)
    screen.press(">")
    screen.until(lambda text: listed(text) == [idle.pid, busy.pid] and "THREADS▼" in text)
    screen.press("Enter")
    screen.until(f"{name} {idle.pid}  31 threads")
    screen.press("Escape")
    screen.until(lambda text: listed(text) == [idle.pid, busy.pid])
    screen.press("Down", "Enter")
    screen.until(f"{name} {busy.pid}  2 threads")
    screen.press("q")
    screen.until("status=0")

    by_name = terminal([THREADTOP, name])
    by_name.until(lambda text: len(listed(text)) == 2 and len(text.strip().split("\n\n")[0].split(
        "\n")) == 4)


def test_a_live_command_writes_to_a_file_that_is_named(terminal, work):
    screen = terminal([THREADTOP, "--live", "--", "sh", "-c",
                       f"{WORKLOAD} sleepy:2 & echo $! >{work}/pid; wait; exit 4"],
                      width=120, TMPDIR=work)
    assert "ready" not in screen.until("wait for mutex ledger_lock")
    os.kill(int((work / "pid").read_text()), signal.SIGKILL)
    screen.until("EXITED")
    screen.press("q")
    log = re.search(r"output is in (\S+)", screen.until("status=4"))[1]
    assert pathlib.Path(log).read_text() == "ready\n"
