"""Programs in which the collector could miss a change, or count one twice."""

import json
import os
import subprocess

import pytest
from metering import after, watching
from pytest import approx
from support import THREADTOP, WORKLOAD, named, need_cpus, report, state_of, wait_until


def test_threads_that_move_while_the_parked_ones_are_searched_are_all_found(spawn, workload):
    watcher = spawn(THREADTOP, "-p", workload("drift:3000"), "-b", "--json", "-d", 1, "-n", 15,
                    "--max-overhead", 100)
    for line in watcher.stdout:
        calls = [thread["syscall"] for thread in named(json.loads(line), "drift")]
        if calls == ["pause"] * 2940:
            return
    pytest.fail(f"{len(calls) - calls.count('pause')} threads are still shown in their old wait")


def test_two_processes_pinned_to_different_cpus_have_two_cpus(spawn):
    need_cpus(2)
    pids = [spawn("taskset", "-c", cpu, WORKLOAD, "pool", ready=True).pid
            for cpu in sorted(os.sched_getaffinity(0))[:2]]
    assert report(",".join(map(str, pids)), 0.5)["cpus"] == 2


def test_a_child_that_was_already_a_zombie_adds_no_cpu_time(spawn, work):
    script = (f"import subprocess; child = subprocess.Popen(['{WORKLOAD}', 'work:1000', 'exit:0'], "
              "stdout=subprocess.DEVNULL); print(child.pid, flush=True); input(); child.wait(); "
              "input()")
    parent = spawn("/usr/bin/python3", "-c", script, stdin=subprocess.PIPE)
    child = int(parent.stdout.readline())
    wait_until(lambda: state_of(child) == "Z")
    with watching(parent.pid, work / "run", "--children") as watch:
        watch.until(after(0.3))
        print(file=parent.stdin, flush=True)
        wait_until(lambda: state_of(child) is None)
        watch.until(after(1))
    data = watch.report()
    assert data["parallelism"] * data["seconds"] == approx(0, abs=0.03)
