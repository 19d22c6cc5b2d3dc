"""Outputs that are inherited, closed, full or stalled, and arguments as people type them."""

import contextlib
import gzip
import json
import os
import pty
import select
import shutil
import signal
import subprocess
import termios

import pytest
from crashes import expect_signal
from support import (ENV, FIXTURE, THREADTOP, TIMEOUT, WORKLOAD, output, recorded_text, run,
                     wait_until)


def shell(work, line):
    return run("-c", line, program="sh", cwd=work, env={**ENV, "TT": THREADTOP})


def samples(path):
    """The sample lines that have reached the file so far."""
    text = recorded_text(path)
    return [json.loads(line) for line in text.split(b"\n")[:-1] if line.startswith(b'{"sample"')]


def seconds_in(path):
    return sum(line["sample"] for line in samples(path)) / 1e9


def is_whole(path):
    return "end" in json.loads(gzip.decompress(path.read_bytes()).splitlines()[-1])


@pytest.fixture
def full_pipe():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, b"\n" * 4096)
    os.set_blocking(writer, True)
    with open(reader, "rb") as out, open(writer, "wb") as into:
        yield out, into


@pytest.fixture
def stopped_terminal():
    ours, theirs = pty.openpty()
    termios.tcflow(theirs, termios.TCOOFF)
    yield ours, theirs
    os.close(ours)
    os.close(theirs)


def test_a_recording_goes_on_until_it_is_stopped(workload, spawn, work):
    recorder = spawn("nohup", THREADTOP, "-p", workload("pool"), "--record", "run")
    wait_until(lambda: seconds_in(work / "run") > 5.5, "more than a report's five seconds")
    recorder.terminate()
    assert "Parallelism" in recorder.stdout.read()
    assert recorder.wait() == 0
    assert is_whole(work / "run")


@pytest.mark.parametrize("path, redirection", [
    ("/dev/stdout", ">>log"), ("/dev/fd/1", ">>log"), ("/proc/self/fd/1", ">>log"),
    ("log", ">>log"), ("/dev/stderr", ">>log 2>>log"), ("/dev/fd/7", ">>log 7>>log")])
def test_an_inherited_stream_is_appended_to(work, path, redirection):
    (work / "log").write_text("old\n")
    assert shell(work, f"$TT --json --output {path} -- echo new {redirection}").returncode == 0
    old, new, report = (work / "log").read_text().split("\n", 2)
    assert (old, new) == ("old", "new")
    assert json.loads(report)["schema"] == 1


@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "run"])
def test_a_recording_on_standard_output_moves_the_report(workload, work, path):
    result = shell(work, f"$TT -p {workload('pool')} --record {path} --json --duration 0.1 >run")
    assert result.stderr == output("--replay", work / "run", "--json")


@pytest.mark.parametrize("line, status", [
    ("--record /dev/stdout -- true", 2), ("--record - --report -p $$ >run 2>&1", 2),
    ("--record new --output /dev/fd/3 -p $$", 1), ("--report -p $$ >&-", 1)])
def test_a_stream_that_cannot_be_used_is_refused(work, line, status):
    assert shell(work, f"$TT {line}").returncode == status
    assert not (work / "new").exists()


@pytest.mark.parametrize("closed", ["<&-", ">&-", "2>&-", "<&- >&- 2>&-"])
def test_closed_streams_stay_closed(work, closed):
    probe = "sh -c 'for n in 0 1 2; do [ -e /proc/$$/fd/$n ]; s=$((s * 2 + $?)); done; exit $s'"
    expected = shell(work, f"{probe} {closed}").returncode
    assert expected != 0
    assert shell(work, f"$TT --record run -- {probe} {closed}").returncode == expected
    assert is_whole(work / "run")


@pytest.mark.parametrize("status", [0, 7])
def test_a_full_disk_keeps_the_report_and_the_commands_status(work, status):
    result = run("--record", "/dev/full", "--json", "--output", work / "report", "--",
                 "sh", "-c", f"sleep 0.3; exit {status}")
    assert result.returncode == status
    assert result.stderr.count("No space left") == 1
    assert json.loads((work / "report").read_text())["seconds"] >= 0.3


def test_a_full_disk_keeps_the_report_of_a_process(workload):
    result = run("-p", workload("pool"), "--record", "/dev/full", "--json", "--duration", 0.3)
    assert result.returncode == 1
    assert json.loads(result.stdout)["seconds"] >= 0.3


@pytest.mark.parametrize("args", ["--record --quiet", "--output -b", "--replay --json",
                                  "-o -p 1", "--record -- true", "--output -bn1"])
def test_an_option_is_not_taken_as_a_value(work, args):
    assert run(*args.split(), "-p", 1, cwd=work).returncode == 2
    assert not list(work.iterdir())


@pytest.mark.threaded
@pytest.mark.parametrize("form", ["-b", "--trace", "--report"])
def test_a_stopped_terminal_does_not_delay_sampling(workload, spawn, work, stopped_terminal, form):
    ours, theirs = stopped_terminal
    watcher = spawn(THREADTOP, "-p", workload("pool:200"), form, "--record", "run", "-d", 0.1,
                    "--duration", 500, stdout=theirs, stderr=theirs)
    wait_until(lambda: seconds_in(work / "run") > 1.2, "more samples")
    watcher.terminate()
    termios.tcflow(theirs, termios.TCOON)

    def read_until_exit():
        while select.select([ours], [], [], 0.05)[0]:
            os.read(ours, 1 << 16)
        return watcher.poll() is not None
    wait_until(read_until_exit)
    assert watcher.returncode == 0
    assert is_whole(work / "run")


@pytest.mark.threaded
def test_a_stalled_recording_loses_no_sample(workload, spawn, work, full_pipe):
    reader, writer = full_pipe
    watcher = spawn(THREADTOP, "-p", workload("tick"), "--record", "-", "-b", "--json", "-n", 3,
                    "-d", 0.1, stdout=writer, stderr=subprocess.PIPE)
    writer.close()
    live = "".join(watcher.stderr.readline() for _ in range(3))
    (work / "run").write_bytes(reader.read().lstrip(b"\n"))
    assert watcher.wait() == 0
    assert output("--replay", work / "run", "-b", "--json", "-d", 0.1) == live


@pytest.mark.threaded
def test_a_stalled_pipe_does_not_delay_signals(workload, spawn, work, full_pipe):
    watcher = spawn(THREADTOP, "-p", workload("pool"), "-b", "-d", 0.1, "--record", "run",
                    stdout=full_pipe[1], stderr=subprocess.PIPE)
    wait_until(lambda: seconds_in(work / "run") > 0.3, "more samples")
    watcher.terminate()
    assert watcher.wait(TIMEOUT) == 1
    assert "stalled" in watcher.stderr.read()
    assert is_whole(work / "run")


@pytest.mark.parametrize("form", ["--report", "-b", "--json", "--folded", "--trace", "--help"])
@pytest.mark.parametrize("action, status", [(signal.SIG_DFL, -signal.SIGPIPE), (signal.SIG_IGN, 0)],
                         ids=["default", "ignored"])
def test_a_reader_that_has_left_is_no_error(spawn, form, action, status):
    expect_signal(signal.SIGPIPE)
    reader, writer = os.pipe()
    os.close(reader)
    process = spawn(THREADTOP, "--replay", FIXTURE, form, stdout=writer, stderr=subprocess.PIPE,
                    preexec_fn=lambda: signal.signal(signal.SIGPIPE, action))
    os.close(writer)
    assert process.stderr.read() == ""
    assert process.wait() == status


@pytest.mark.parametrize("theirs, ours", [("%CPU", "running"), ("-%cpu", "-running"),
                                          ("TIME+", "time"), ("COMMAND", "name"), ("P", "cpu")])
def test_tops_names_for_columns(theirs, ours):
    assert output(FIXTURE, "-b", "-o", theirs) == output(FIXTURE, "-b", "-o", ours)


@pytest.mark.parametrize("typed", ["0:02.5", "0:00:02.5", "2s500ms", "0m 2,5s", "0h0min2.5sec"])
def test_a_time_as_people_type_it(typed):
    for option in ("--duration", "--from", "--to", "-d"):
        assert output(FIXTURE, "-b", option, typed) == output(FIXTURE, "-b", option, 2.5)


@pytest.mark.parametrize("typed, seconds", [("1m30s", 90), ("1:30", 90), ("1h30m", 5400),
                                            ("1:02:05", 3725), ("1d", 86400)])
def test_the_length_of_a_time(typed, seconds):
    def is_before(start, end):
        return run(FIXTURE, "--from", start, "--to", end).returncode != 2
    assert is_before(typed, seconds + 0.1)
    assert is_before(seconds - 0.1, typed)


@pytest.mark.parametrize("typed", ["1h30", "30s1m", "1:60", "1:", ":30", "1:2:3:4", "m", "1m:30"])
def test_an_ambiguous_time_is_refused(typed):
    assert run(FIXTURE, "--duration", typed).returncode == 2


def test_a_file_is_replayed_unless_a_process_has_its_name(spawn, work):
    name = f"rec{os.getpid()}"
    replay = output("--replay", FIXTURE)
    shutil.copy(FIXTURE, work / name)
    assert output(name, cwd=work) == replay

    (work / "bin").mkdir()
    process = spawn(shutil.copy(WORKLOAD, work / "bin" / name), "pool", ready=True)
    for directory in (work, work / "bin"):
        assert f" {process.pid} " in output(name, "--duration", 0.1, cwd=directory)
    assert output(f"./{name}", cwd=work) == replay
