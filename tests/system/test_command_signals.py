"""A command under threadtop gets its signals, input and status as under time(1)."""

import fcntl
import os
import pty
import shlex
import signal
import termios
from signal import SIGHUP, SIGINT, SIGTERM, SIGUSR2

import pytest
from support import THREADTOP, TIMEOUT, build, is_running, output, wait_until


@pytest.fixture(scope="module")
def counter(tmp_path_factory):
    return build("gcc", "count_signals.c", tmp_path_factory.mktemp("signals") / "count_signals")


@pytest.fixture
def watched(spawn, counter):
    """threadtop as the leader of a session, with the counter as its command."""
    started = []

    def start(*args, tty=None):
        def prepare():
            os.setsid()
            for number in (SIGINT, SIGHUP):
                signal.signal(number, signal.SIG_DFL)
            if tty:
                fcntl.ioctl(tty, termios.TIOCSCTTY, 0)
        started.append(spawn(THREADTOP, "--output", "report", "--", counter, *args, ready=True,
                             preexec_fn=prepare))
        return started[-1]
    yield start
    for process in started:
        process.send_signal(SIGUSR2)
        process.wait(TIMEOUT)


def next_signal(process):
    return int(process.stdout.readline().split()[0])


def remaining_signals(process):
    """threadtop passes signals on in order, so a duplicate would come no later than this one."""
    process.send_signal(SIGUSR2)
    numbers = [int(line.split()[0]) for line in process.stdout]
    assert process.wait(TIMEOUT) == 0
    numbers.remove(SIGUSR2)
    return numbers


@pytest.mark.parametrize("args", [[], ["own-group"]], ids=["same group", "own group"])
@pytest.mark.parametrize("number", [SIGTERM, SIGHUP])
def test_a_signal_to_the_group_arrives_once(watched, number, args):
    process = watched(*args)
    os.killpg(process.pid, number)
    assert next_signal(process) == number
    assert remaining_signals(process) == []


def test_a_signal_to_threadtop_and_then_the_group_arrives_once(watched):
    """That is what timeout(1) sends."""
    process = watched()
    os.kill(process.pid, SIGTERM)
    os.killpg(process.pid, SIGTERM)
    assert next_signal(process) == SIGTERM
    assert remaining_signals(process) == []


def test_a_signal_to_threadtop_arrives_after_one_to_the_group(watched):
    process = watched()
    os.killpg(process.pid, SIGTERM)
    assert next_signal(process) == SIGTERM
    process.send_signal(SIGINT)
    assert next_signal(process) == SIGINT
    process.send_signal(SIGTERM)
    assert next_signal(process) == SIGTERM
    assert remaining_signals(process) == []


def test_ctrl_c_and_a_hangup_arrive_once(watched):
    ours, theirs = pty.openpty()
    process = watched(tty=theirs)
    os.write(ours, b"\x03")
    assert next_signal(process) == SIGINT
    os.close(theirs)
    os.close(ours)
    assert next_signal(process) == SIGHUP
    assert remaining_signals(process) == []


def test_no_process_is_left_behind(watched):
    process = watched()
    children = output("-P", process.pid, program="pgrep").split()
    assert remaining_signals(process) == []
    assert not any(map(is_running, children))


def test_a_command_is_suspended_and_reads_the_terminal(terminal):
    screen = terminal(["sh", "-i"], PS1="prompt> ")
    screen.until("prompt>")
    screen.type(f"{THREADTOP} --output /dev/null -- sh -c 'echo ask$?; read n; exit $n'\n")
    screen.until("ask0")
    screen.press("C-z")
    screen.until("Stopped")
    screen.type("fg; echo got $?\n")
    screen.type("7\n")
    screen.until("got 7")


def test_a_live_command_gets_its_input_and_is_waited_for(terminal, work):
    os.mkfifo(work / "input")
    feed = os.open(work / "input", os.O_RDWR)
    line = f"{THREADTOP} --live -- sh -c 'read n; exit $n' <{work}/input"
    screen = terminal(f"sh -c {shlex.quote(line)}", TMPDIR=work)
    screen.until("Parallelism")
    screen.press("q")
    assert "status=" not in screen.until("waiting for the command")
    os.write(feed, b"7\n")
    screen.until("status=7")
    os.close(feed)


def test_a_signal_to_a_live_view_reaches_the_command(terminal, work):
    script = f"echo $PPID >{work}/pid; exec sleep 600"
    screen = terminal([THREADTOP, "--live", "--", "sh", "-c", script], TMPDIR=work)
    screen.until("Parallelism")
    os.kill(int(wait_until(lambda: (work / "pid").exists() and (work / "pid").read_text())),
            SIGTERM)
    screen.until(f"status={128 + SIGTERM}")
