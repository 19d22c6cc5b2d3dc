"""Terminals that vanish, stall, shrink or are not known."""

import json
import os
import re
import select
import signal
import subprocess
import termios

import pytest
from crashes import expect_signal
from metering import after, metered, seconds_in
from support import (ENV, FIXTURE, THREADTOP, TIMEOUT, checked, is_running, named, need, output,
                     run, threads_of, wait_until)
from tolerance import measured, near, within

LEAVE_SCREEN, SHOW_CURSOR, MOUSE_OFF = b"\x1b[?1049l", b"\x1b[?25h", b"1000l"


@pytest.mark.parametrize("hangup", [signal.SIG_DFL, signal.SIG_IGN], ids=["default", "ignored"])
@pytest.mark.parametrize("mode", ["live", "replay", "batch"])
def test_a_dropped_session_ends_it(session, workload, hangup, mode):
    args = ["--replay", FIXTURE] if mode == "replay" else ["-p", workload("tick")]
    ssh = session(*args, *["-b"] * (mode == "batch"), hangup=hangup)
    ssh.until(b"Parallelism")
    expect_signal(signal.SIGHUP)
    ssh.close()
    wait_until(lambda: ssh.process.poll() is not None, "its exit")
    assert ssh.process.returncode in (0, 1, -signal.SIGHUP)


@pytest.mark.parametrize("way", ["q", "\x03", "\x1c", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGALRM",
                                 "SIGXCPU", "SIGABRT", "SIGSEGV", "SIGBUS"], ids=repr)
def test_the_terminal_is_restored_on_every_way_out(session, workload, way):
    ssh = session("-p", workload("sleepy"))
    ssh.until(b"post_entry")
    assert termios.tcgetattr(ssh.theirs) != ssh.modes
    before = len(ssh.seen)
    if way.startswith("SIG"):
        # The handler of SIGBUS aborts, unless the fault is in a mapped file of the target.
        expect_signal(signal.Signals[way], *[signal.SIGABRT] * (way == "SIGBUS"))
        ssh.process.send_signal(signal.Signals[way])
    else:
        os.write(ssh.ours, way.encode())
    status = ssh.finish()
    assert (status != 0) == (way in ("SIGABRT", "SIGSEGV", "SIGBUS"))
    assert termios.tcgetattr(ssh.theirs) == ssh.modes
    assert all(code in ssh.seen[before:] for code in (LEAVE_SCREEN, SHOW_CURSOR, MOUSE_OFF))


def test_an_error_is_printed_after_the_screen_is_closed(session, workload):
    ssh = session("-p", workload("pool"), "--record", "/dev/full")
    ssh.until(b"No space left")
    os.write(ssh.ours, b"q")
    assert ssh.finish() == 1 and termios.tcgetattr(ssh.theirs) == ssh.modes
    assert b"No space left" in ssh.seen.rpartition(LEAVE_SCREEN)[2]


def test_resizing_through_every_small_size(watch):
    screen = watch("mutex pool names", width=1, height=1, sign="")
    for step, size in enumerate([(1, 1), (2, 2), (1, 30), (200, 1), (5, 5), (19, 7), (40, 12)] * 2):
        screen.resize(*size)
        screen.press(str(step % 6 + 1), "Down", "Enter", "End")
    screen.resize(80, 24)
    screen.press("1")
    screen.until(lambda text: "WAITING ON" in text and text.splitlines()[23].endswith("q Quit"))


def test_suspending_and_resuming(terminal, workload):
    screen = terminal(["sh", "-i"], PS1="prompt> ")
    screen.until("prompt>")
    screen.type(f"{THREADTOP} -p {workload('spin')}\n")
    screen.until("spin-0")
    screen.press("C-z")
    assert "Parallelism" not in screen.until("Stopped")
    screen.resize(100, 30)
    screen.type("echo $((6 * 7))\n")
    screen.until("prompt> echo $((6 * 7))\n42")
    screen.type("fg\n")
    screen.until(lambda text: "spin-0" in text and text.splitlines()[29].endswith("q Quit"))
    screen.press("2")
    screen.until("WHY")
    screen.press("q")
    screen.type("echo done $?\n")
    screen.until("done 0")


@pytest.mark.parametrize("term", ["xterm-kitty-not-here", "vt100", "rxvt", "screen", "xterm-mono",
                                  "xterm-direct"])
def test_other_terminals(session, workload, term):
    # ncurses leaks memory when it looks up a terminal name that it does not find.
    ssh = session("-p", workload("pool"), TERM=term, ASAN_OPTIONS="detect_leaks=0")
    ssh.until(b"Quit")
    os.write(ssh.ours, b"q")
    assert ssh.finish() == 0 and b"nknown" not in ssh.seen


@pytest.mark.parametrize("term", ["dumb", "", None])
def test_a_terminal_without_a_cursor_gets_plain_text(session, workload, term):
    ssh = session("-p", workload("pool"), "--duration", 0.3, TERM=term)
    assert ssh.finish() == 0 and b"Parallelism" in ssh.seen and b"\x1b" not in ssh.seen


@pytest.mark.parametrize("args, env", [(["--no-color"], {}), ([], {"NO_COLOR": "1"})])
def test_no_colour(session, workload, args, env):
    ssh = session("-p", workload("sleepy"), *args, **env)
    ssh.until(b"ledger_lock")
    assert not re.search(rb"\x1b\[(\d+;)*3[0-8][;m]", ssh.seen)


def test_the_c_locale_gets_ascii(session, workload):
    pid = workload("names spin")
    ssh = session("-p", pid, LC_ALL="C")
    for key, sign in zip(b"1245", [b"spin-0", b"WHY", b"bottom-up", b"a cell"]):
        os.write(ssh.ours, bytes([key]))
        ssh.until(sign)
    assert ssh.seen.isascii()
    assert output("-p", pid, "-n", 1, env={**ENV, "LC_ALL": "C"}).isascii()


def test_a_decimal_comma_locale(workload, work):
    need("localedef")
    if run("-i", "de_DE", "-f", "UTF-8", work / "de_DE.UTF-8", program="localedef").returncode:
        pytest.skip("the locale's source is not installed")
    env = {**ENV, "LOCPATH": str(work), "LC_ALL": "de_DE.UTF-8"}
    assert output("%.1f", 1, program="/usr/bin/printf", env=env) == "1,0"
    args = ["-p", workload("tick"), "-b", "--json", "-n", 1, "-d", "0.5"]
    measured(lambda: near("the interval", checked(json.loads(output(*args, env=env)))["seconds"],
                          0.55, 0.15))


def test_a_stalled_terminal_does_not_delay_sampling(session, workload, work):
    pid = workload("duty")

    def measure():
        (work / "run").unlink(missing_ok=True)
        ssh = session("-p", pid, "--record", work / "run", "-d", 0.1, "--max-overhead", 100)
        ssh.until(b"duty-0")
        os.write(ssh.ours, b"\x13")  # Ctrl-S
        ssh.resize(300, 100)
        size = (work / "run").stat().st_size
        wait_until(lambda: (work / "run").stat().st_size > size + 4000, "more samples")
        os.write(ssh.ours, b"q")
        assert ssh.finish() == 0
        within("the rate", json.loads(output("--replay", work / "run", "--json"))["sample_hz"], 14)
    measured(measure)


def test_a_stalled_connection_does_not_delay_sampling(session, workload, work):
    ssh = session("-p", workload("seconds:60 random:40"), "--record", work / "run", "-d", 0.1,
                  "--max-overhead", 100)
    ssh.resize(300, 100)
    wait_until(lambda: not select.select([], [ssh.theirs], [], 0)[1], "a full terminal")
    size = (work / "run").stat().st_size
    wait_until(lambda: (work / "run").stat().st_size > size + 50000, "more samples")
    ssh.process.terminate()
    ssh.process.wait(TIMEOUT)
    assert ssh.finish() == 0 and termios.tcgetattr(ssh.theirs) == ssh.modes


def test_a_stalled_pipe_leaves_the_figures_right(workload):
    pid = workload("pool:400 duty")

    def stall(watch):
        wait_until(lambda: any("pipe_write" in (task / "wchan").read_text()
                               for task in threads_of(watch.until.watcher.pid)))
        output("-p", pid, "--duration", 2)
        watch.until(after(2.5))

    def measure():
        data, truth = metered(pid, stall)
        duty, = named(data, "duty")
        near("running", seconds_in(data, duty, "running"), truth[duty["tid"], "running"], 0.05)
    measured(measure)


def test_a_closed_pipe_ends_it_quietly(spawn, workload):
    watcher = spawn(THREADTOP, "-p", workload("pool"), "-b", "-d", 0.1, stderr=subprocess.PIPE)
    watcher.stdout.readline()
    expect_signal(signal.SIGPIPE)
    watcher.stdout.close()
    assert watcher.wait(TIMEOUT) == -signal.SIGPIPE and watcher.stderr.read() == ""
    assert not is_running(watcher.pid)
