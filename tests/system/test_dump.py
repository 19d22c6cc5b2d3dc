"""--dump, of live processes and of recordings."""

import os
import re
import shutil
import signal

import pytest
from dumps import dump, entries_of, entry_with
from support import (ENV, ROOT, THREADTOP, WORKLOAD, need_perf, output, parked, report, run,
                     threads_of)

FIXTURES = ROOT / "tests/fixtures"


def replayed(name, *args):
    return output(FIXTURES / f"{name}.jsonl.gz", "--dump", *args, env={**ENV, "TZ": "UTC"})


def tid_of(pid, name):
    return next(int(task.name) for task in threads_of(pid)
                if (task / "comm").read_text() == f"{name}\n")


def test_a_deadlock_comes_first_with_its_holders(workload):
    pid = parked(workload("deadlock pool:3"))
    text = dump("-p", pid)
    assert text.split("\n\n")[1].startswith("! Deadlock of 2 threads")
    first, second = entries_of(text)[:2]
    assert first.heading == f'"deadlock-0" tid {tid_of(pid, "deadlock-0")}: held up (futex)'
    assert first.details[0].startswith("waiting on mutex ring+0x")
    assert first.details[1] == f'held by "deadlock-1" tid {tid_of(pid, "deadlock-1")}'
    assert first.details[2] == "holds mutex ring"
    assert first.has_frame("transfer (locks.c:")
    assert second.details[1].startswith('held by "deadlock-0"')


def ids_in(lines):
    ranges = re.findall(r"(\d+)(?:-(\d+))?", " ".join(lines).partition(" tids ")[2])
    return [tid for first, last in ranges for tid in range(int(first), int(last or first) + 1)]


def test_a_thousand_like_threads_are_one_entry_with_every_id(workload):
    pid = parked(workload("pool:1000"))
    pool = entry_with(dump("-p", pid), "await_job")
    assert pool.heading == "1000 threads: idle (futex)"
    assert pool.details[0].startswith('"pool-*" (1000) tids ')
    assert ids_in(pool.details[:-1]) == sorted(
        int(task.name) for task in threads_of(pid) if int(task.name) != pid)


def test_threads_that_wait_for_different_locks_are_not_grouped():
    entries = entries_of(replayed("scenarios/deadlock-3"))
    assert len([entry for entry in entries if entry.has_frame("transfer")]) == 3


def test_a_running_thread_has_a_sample_and_lies_between_held_up_and_idle_ones(workload):
    pid = workload("pool:2 spin sleepy:2")
    need_perf(report(pid, 0.2))
    text = dump("-p", pid)
    running = entry_with(text, '"spin-0"')
    assert running.details == ["commonest CPU sample:"]
    assert running.has_frame("spin (cpu.c:")
    assert text.index('"sleepy-0"') < text.index('"spin-0"') < text.index('"pool-0"')


def test_a_join_names_its_thread():
    assert re.search(r'\n  until "\S+" tid \d+ exits\n', replayed("scenarios/joinlock"))


def test_to_chooses_the_moment():
    assert "for at least 1.0 s" in replayed("scenarios/deadlock-2", "--to", 1.04)
    assert "Deadlock" not in replayed("scenarios/deadlock-2", "--to", 0.15)


def test_a_recorded_dump_replays_the_same(workload, work):
    live = output("-p", workload("deadlock pool"), "--dump", "--record", work / "run")
    assert output(work / "run", "--dump", "--output", work / "dump") == ""
    assert (work / "dump").read_text() == live


def test_a_target_that_was_killed_is_dumped_as_it_was_before(workload, spawn, work):
    pid = parked(workload("deadlock"))
    watcher = spawn(THREADTOP, "-p", pid, "-b", "--record", work / "run")
    next(line for line in watcher.stdout if "Deadlock" in line)
    os.kill(pid, signal.SIGKILL)
    watcher.communicate()
    text = output(work / "run", "--dump")
    assert "just before it exited" in text
    assert "Deadlock" in text


def test_by_name_and_with_children(spawn, work):
    name = f"dump{os.getpid()}"
    shutil.copy("/bin/sh", work / name)
    script = spawn(work / name, "-c", f"setpriv --pdeathsig KILL {WORKLOAD} pool:2; exit",
                   ready=True)
    text = output(name, "--dump")
    assert text.startswith(f"Thread dump of {name} (pid {script.pid}) and 1 more process\n")
    assert re.search(r'"pool-1" tid \d+ in pid \d+', text)


def test_a_command_is_dumped_after_the_duration():
    result = run("--dump", "--duration", 0.3, "--", "sh", "-c", "sleep 1; echo done; exit 3")
    assert (result.returncode, result.stdout) == (3, "done\n")
    assert result.stderr.startswith("Thread dump of ")


def test_without_permission_it_says_what_is_lacking_and_why():
    text = replayed("scenarios/no-permission")
    assert entries_of(text)[0].heading == "8 threads: waiting (unknown)"
    assert "No stack is known for 8 of 8 threads." in text
    assert "Missing syscall" in text


def test_idle_threads_can_be_hidden_and_frames_are_never_cut():
    entries = entries_of(replayed("scenarios/mixed", "-i", "-w", 20))
    whole = entries_of(replayed("scenarios/mixed"))
    assert [entry.frames for entry in entries] == [
        entry.frames for entry in whole if ": idle" not in entry.heading]
    assert 0 < len(entries) < len(whole)


def test_names_stay_text(workload):
    pid = parked(workload("names"))
    assert any(b"\x1b" in (task / "comm").read_bytes() for task in threads_of(pid))
    assert all(line.isprintable() for line in dump("-p", pid).split("\n"))


@pytest.mark.parametrize("args", ["--json", "--folded", "--trace", "--report", "-b", "-n 2",
                                  "--live", "--quiet --record x"])
def test_other_outputs_are_refused(args):
    result = run("-p", os.getpid(), "--dump", *args.split())
    assert result.returncode == 2
    assert "exclude" in result.stderr


def test_a_command_needs_a_duration():
    result = run("--dump", "--", "true")
    assert result.returncode == 2
    assert "--duration" in result.stderr
