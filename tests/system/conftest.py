import ctypes
import os
import pathlib
import shutil
import signal
import subprocess
import tempfile

import pytest
from support import BUILD, ENV, THREADTOP, WORKLOAD, Screen, wait_until

LIBC = ctypes.CDLL(None)
PR_SET_PTRACER, ANYONE = 0x59616d61, ctypes.c_long(-1)


@pytest.fixture
def work():
    """A directory on the build's file system: /tmp may be in memory, where fsync never waits."""
    path = pathlib.Path(tempfile.mkdtemp(prefix="work.", dir=BUILD))
    yield path
    shutil.rmtree(path)


@pytest.fixture
def spawn(work):
    """Starts a program, and kills it when the test ends. `ready` waits for its first line."""
    started = []

    def start(*command, ready=False, preexec_fn=lambda: None, **options):
        def prepare():
            LIBC.prctl(PR_SET_PTRACER, ANYONE, 0, 0, 0)  # or Yama would hide it from threadtop
            preexec_fn()
        options = {"preexec_fn": prepare, "cwd": work, "env": ENV, "stdin": subprocess.DEVNULL,
                   "stdout": subprocess.PIPE, "text": True, **options}
        process = subprocess.Popen(list(map(str, command)), **options)
        started.append(process)
        if ready:
            assert process.stdout.readline() == "ready\n"
        return process

    yield start
    for process in started:
        process.kill()
    for process in started:
        process.wait()


@pytest.fixture
def workload(spawn):
    """Starts the bundled workload with these parts, and returns its id."""
    return lambda parts, **options: spawn(WORKLOAD, *parts.split(), ready=True, **options).pid


@pytest.fixture
def terminal():
    """Runs a command in a terminal of its own."""
    screens = []
    with tempfile.TemporaryDirectory() as sockets:
        def start(command, width=80, height=24, **env):
            screens.append(Screen(f"{sockets}/{len(screens)}", command, width, height, env))
            return screens[-1]

        yield start
        for screen in screens:
            screen.close()


@pytest.fixture
def watch(terminal, workload):
    """Opens threadtop's screen on a workload."""
    def start(parts, *args, sign=" Hz", **options):
        pid = workload(parts)
        screen = terminal([THREADTOP, "-p", pid, *args], **options)
        screen.target = pid
        screen.until(sign)
        return screen
    return start


@pytest.fixture
def cgroup():
    """Moves a process into a cgroup of the test's own, and returns that group's parent."""
    made, moved = [], []

    def move(controller, pid):
        v1 = pathlib.Path("/sys/fs/cgroup", controller)
        top = v1 if v1.is_dir() else v1.parent
        group = top / f"threadtop-test-{os.getpid()}"
        try:
            for path in (group, group / "inner"):
                path.mkdir()
                made.append(path)
            (group / "inner/cgroup.procs").write_text(str(pid))
        except OSError as error:
            pytest.skip(f"cannot make a cgroup: {error}")
        moved.append(pid)
        return group

    yield move
    for pid in moved:
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: not (made[-1] / "cgroup.procs").read_text())
    for path in reversed(made):
        path.rmdir()
