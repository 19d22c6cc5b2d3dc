import ctypes
import os
import pathlib
import shutil
import signal
import subprocess
import sys
import tempfile

import crashes
import pytest
import tolerance
from support import (BUILD, THREADTOP, WORKLOAD, Process, Screen, Session, built, need, need_root,
                     wait_until)

LIBC = ctypes.CDLL(None)
PR_SET_PTRACER, ANYONE = 0x59616d61, ctypes.c_long(-1)


@pytest.hookimpl(trylast=True)
def pytest_runtest_call():
    """Runs after the test's body has passed, before the fixtures kill what it started."""
    crashes.check()


@pytest.fixture(autouse=True)
def strict(request):
    """Reports repeated measurements, and fails on a sanitizer report that came late."""
    crashes.expected.clear()
    tolerance.repeats.clear()
    yield
    request.node.user_properties += [("measured again", why) for why in tolerance.repeats]
    crashes.check()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_teardown():
    """From here on, it is the fixtures that end processes and close terminals."""
    crashes.sources.clear()


def pytest_terminal_summary(terminalreporter):
    for reports in terminalreporter.stats.values():
        for report in reports:
            if getattr(report, "when", None) == "teardown":
                for name, why in report.user_properties:
                    terminalreporter.line(f"{name.upper()} {report.nodeid}: {why}")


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
    errors = tempfile.TemporaryFile("a+b")
    crashes.sources.append(lambda: crashes.deaths_in_text(os.pread(errors.fileno(), 1 << 20, 0)))

    def start(*command, ready=False, preexec_fn=lambda: None, **options):
        def prepare():
            LIBC.prctl(PR_SET_PTRACER, ANYONE, 0, 0, 0)  # or Yama would hide it from threadtop
            preexec_fn()
        options = {"preexec_fn": prepare, "cwd": work, "stdin": subprocess.DEVNULL,
                   "stdout": subprocess.PIPE, "text": True, **options}
        if crashes.runs_threadtop(map(str, command[1:])):
            options.setdefault("stderr", errors)  # where a shell reports a crash in a pipeline
        process = Process(command, **options)
        started.append(process)
        if ready:
            assert process.stdout.readline() == "ready\n"
        return process

    def kill_all():
        for process in started:
            process.kill()

    start.kill_all = kill_all
    yield start
    kill_all()
    for process in started:
        process.wait()
    with errors:
        errors.seek(0)
        sys.stderr.write(errors.read().decode(errors="replace"))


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
def session(spawn):
    """Runs threadtop with these arguments on a pty."""
    sessions = []

    def start(*args, **options):
        sessions.append(Session(spawn, args, **options))
        return sessions[-1]
    yield start
    for started in sessions:
        started.close()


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

    def move(controller, pid, limits=None):
        """`limits` has a value for each version's control file; those that exist are written."""
        v1 = pathlib.Path("/sys/fs/cgroup", controller)
        top = v1 if v1.is_dir() else v1.parent
        group = top / f"threadtop-test-{os.getpid()}"
        try:
            for path in (group, group / "inner"):
                path.mkdir()
                made.append(path)
            files = [name for name in limits or () if (group / name).exists()]
            if limits and not files:
                pytest.skip(f"cgroups have no {' or '.join(limits)} here")
            (group / "inner/cgroup.procs").write_text(str(pid))
        except OSError as error:
            pytest.skip(f"cannot make a cgroup: {error}")
        moved.append(pid)
        for name in files:
            (group / name).write_text(limits[name])
        return group

    yield move
    for pid in moved:
        os.kill(pid, signal.SIGKILL)
        for switch in made[0].glob("freezer.state"):  # under version 1, the frozen cannot die
            switch.write_text("THAWED")
        wait_until(lambda: not (made[-1] / "cgroup.procs").read_text())
    for path in reversed(made):
        path.rmdir()


@pytest.fixture(scope="session")
def stalling_fs():
    """The program that mounts a FUSE file system which stalls on request."""
    need_root()
    need("unshare", "nsenter")
    if not os.path.exists("/dev/fuse") or not os.path.exists("/usr/include/fuse3/fuse.h"):
        pytest.skip("it takes /dev/fuse and libfuse3's headers")
    return built("gcc", "stalling_fs.c", "-D_FILE_OFFSET_BITS=64", "-Wl,--no-as-needed", "-lfuse3")
