import pathlib
import shutil
import subprocess
import tempfile

import pytest
from support import BUILD, ENV, THREADTOP, WORKLOAD, Screen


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

    def start(*command, ready=False, **options):
        options = {"cwd": work, "env": ENV, "stdin": subprocess.DEVNULL,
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
    def start(parts, *args, **options):
        pid = workload(parts)
        screen = terminal([THREADTOP, "-p", pid, *args], **options)
        screen.target = pid
        screen.until(" Hz")
        return screen
    return start
