"""What the system tests share: running threadtop, and driving it in tmux or on a pty."""

import contextlib
import fcntl
import hashlib
import json
import os
import pathlib
import pty
import select
import shlex
import shutil
import signal
import struct
import subprocess
import termios
import time
import zlib

import crashes
import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("THREADTOP_BUILD", "build")
THREADTOP = str(BUILD / "threadtop")
WORKLOAD = str(BUILD / "workload")
PROGRAMS = ROOT / "tests/programs"
FIXTURE = ROOT / "tests/fixtures/v1.jsonl.gz"
CPUS = len(os.sched_getaffinity(0))
STATES = ["running", "runnable", "futex", "io", "kernel", "sleep", "stopped", "unknown"]
ENV = crashes.logging_env({**os.environ, "LC_ALL": "C.UTF-8", "TERM": "xterm-256color"})
for name in ("NO_COLOR", "THREADTOP_DEBUG", "TMUX", "COLUMNS", "LINES"):
    ENV.pop(name, None)
TIMEOUT = 60


def run(*args, program=THREADTOP, env=ENV, **options):
    options.setdefault("text", True)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    command = list(map(str, [program, *args]))
    result = subprocess.run(command, capture_output=True, timeout=TIMEOUT,
                            env=crashes.logging_env(env), **options)
    if crashes.runs_threadtop(command):
        deaths = crashes.deaths_in_status(command, result.returncode)
        if not crashes.is_threadtop(command[0]):
            deaths += crashes.deaths_in_text(result.stderr)
        crashes.sources.append(lambda: deaths)
        crashes.check()
    return result


def inflated(content):
    """The text of gzip data, which may lack its end."""
    return zlib.decompressobj(wbits=31).decompress(content)


def recorded_text(path):
    """What has reached a recording's file so far."""
    return inflated(path.read_bytes()) if path.exists() else b""


class Process(subprocess.Popen):
    """A process whose death counts as a crash if it runs threadtop, unless the test signals it."""

    def __init__(self, command, env=ENV, **options):
        self.sent = set()
        super().__init__(list(map(str, command)), env=crashes.logging_env(env), **options)
        if crashes.runs_threadtop(self.args):
            crashes.sources.append(self.deaths)

    def send_signal(self, number):
        self.sent.add(number)
        super().send_signal(number)

    def deaths(self):
        """Reaps nothing: the test may still want to look at the zombie."""
        status = self.returncode
        if status is None:
            with contextlib.suppress(ChildProcessError):
                if end := os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                    status = end.si_status if end.si_code == os.CLD_EXITED else -end.si_status
        return [death for death in crashes.deaths_in_status(self.args, status)
                if death[0] not in self.sent]


def output(*args, **options):
    result = run(*args, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def report(pid, seconds=1.5, *args, **options):
    """The JSON report on a process, checked for what must hold of every report."""
    return checked(json.loads(output("-p", pid, "--json", "--duration", seconds, *args, **options)))


def checked(data):
    for thread in data["threads"]:
        assert abs(sum(thread["states"].values()) - 1) < 0.001, thread
        assert all(0 <= share <= 1 for share in thread["states"].values()), thread
    for state in STATES:
        rows = sum(t["states"][state] * t["alive"] for t in data["threads"])
        slack = 0.01 + 0.0001 * len(data["threads"])
        assert abs(rows + data["short_lived"][state] - data["states"][state]) < slack, state
    for state in STATES[2:]:
        waits = [wait["threads"] for wait in data["waits"] if wait["state"] == state]
        assert abs(sum(waits) - data["states"][state]) < 0.005 + 0.00005 * len(waits), state
    return data


def named(data, prefix):
    return [t for t in data["threads"] if t["name"].startswith(prefix)]


def kinds(data):
    return [finding["kind"] for finding in data["findings"]]


def lines_of(pipe):
    """Yields the pipe's lines, and fails the test if the writer hangs."""
    rest = b""
    while True:
        assert select.select([pipe], [], [], TIMEOUT)[0], "no more output came"
        if not (chunk := os.read(pipe.fileno(), 1 << 16)):
            return
        *lines, rest = (rest + chunk).split(b"\n")
        yield from lines


@contextlib.contextmanager
def refreshes(pid, *args, interval=0.3, program=THREADTOP, before=(), **options):
    """Watches in batch mode. Yields a function that returns the next refresh to meet a condition,
    and checks the invariants of each one that it reads. Its `watcher` is the process."""
    watcher = Process([*before, program, "-p", pid, "-b", "--json", "-d", interval, *args],
                      stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, **options)
    lines = lines_of(watcher.stdout)

    def until(condition):
        deadline = time.monotonic() + TIMEOUT / 2
        for line in lines:
            data = checked(json.loads(line))
            if condition(data):
                return data
            assert time.monotonic() < deadline, f"no refresh met the condition: {line[:8000]}"
        watcher.wait()
        crashes.check()
        pytest.fail(f"threadtop ended with status {watcher.returncode}")
    until.watcher = watcher
    try:
        yield until
        watcher.terminate()
        watcher.communicate(timeout=TIMEOUT)
        assert watcher.returncode == 0
    finally:
        watcher.kill()
        watcher.wait()


def report_when(pid, condition, *args, **options):
    """The first refresh that meets the condition. Look-ups take longer on a busy machine."""
    with refreshes(pid, *args, **options) as until:
        return until(condition)


def assert_settles(pid, digest, expected, **options):
    """Watches until the digest of a refresh is as expected. A failure shows the last one."""
    deadline = time.monotonic() + TIMEOUT / 3
    data = report_when(pid, lambda data: digest(data) == expected or time.monotonic() > deadline,
                       **options)
    assert digest(data) == expected, f"{digest(data)}\nis not\n{expected}"


def tids(data, prefix):
    return sorted(thread["tid"] for thread in named(data, prefix))


def lock_named(data, name):
    return next((lock for lock in data["locks"] if lock["name"] == name), None)


def has_sites(data):
    """Whether there are locks, and the stacks of their waiters have been read."""
    return data["locks"] and all(lock["sites"] for lock in data["locks"])


def has_names(data):
    """The same, and the locks' names have been read. That look-up is made last."""
    return has_sites(data) and all(lock["name"] for lock in data["locks"])


def missing(data):
    return {entry["source"]: entry["why"] for entry in data["missing"]}


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def need_root():
    if os.geteuid() != 0:
        pytest.skip("it takes root")


def need_cpus(count):
    if CPUS < count:
        pytest.skip(f"it takes {count} CPUs")


def need_perf(data):
    if "perf" in missing(data):
        pytest.skip("perf_event_open is refused here")


def sources_of(source):
    return [PROGRAMS / source] if source else sorted((ROOT / "tests/workload").glob("*.c"))


def build(compiler, source, target, *flags):
    """Compiles one of tests/programs, or with None the workload. Prefer `built`."""
    need(compiler)
    target = pathlib.Path(target)
    if compiler == "javac":
        output(*flags, "-d", target, *sources_of(source), program=compiler)
    elif compiler == "go":
        output("build", *flags, "-o", target, *sources_of(source), program=compiler,
               env={**ENV, "GOCACHE": str(BUILD / "go-cache"), "HOME": str(target.parent),
                    "GOPROXY": "off"})
    else:
        output(*flags, *([] if source else ["-D_GNU_SOURCE", "-pthread"]), "-o", target,
               *sources_of(source), program=compiler)
    return target


def built(compiler, source, *flags):
    """Like `build`, but cached in the build directory. Copy the result before changing it."""
    need(compiler)
    inputs = sources_of(source) + ([] if source else [ROOT / "tests/workload/workload.h"])
    key = [ROOT, compiler, os.stat(shutil.which(compiler)).st_mtime, *flags,
           *(path.read_text() for path in inputs)]
    place = BUILD / "programs" / hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    place.mkdir(parents=True, exist_ok=True)
    target = place / pathlib.Path(source or "workload").stem
    with open(place / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (place / "done").exists():
            build(compiler, source, target, *flags)
            (place / "done").touch()
    return target


def need_libc(compiler, *flags):
    need(compiler)
    if run(*flags, "-x", "c", "-", "-o", os.devnull, program=compiler,
           input="#include <errno.h>\nint main(void) { return 0; }").returncode:
        pytest.skip(f"{compiler} {' '.join(flags)} cannot build here")


def preloaded(source, **settings):
    """The environment that loads one of tests/programs into threadtop."""
    return {**ENV, "LD_PRELOAD": str(built("gcc", source, "-shared", "-fPIC")),
            "ASAN_OPTIONS": "verify_asan_link_order=0", **settings}


def kernel_without(what):
    """The environment in which a file of /proc, "perf" or "sock_diag" looks absent."""
    return preloaded("old_kernel.c", KERNEL_WITHOUT=what)


def threads_of(pid):
    return list(pathlib.Path(f"/proc/{pid}/task").iterdir())


def is_parked(pid):
    """Whether all its threads are asleep."""
    return all(") S " in stat.read_text(errors="replace")
               for stat in pathlib.Path(f"/proc/{pid}/task").glob("*/stat"))


def parked(pid):
    """Waits until all the process's threads are asleep, and returns its id."""
    wait_until(lambda: is_parked(pid), "its threads' sleep")
    return pid


def end_starvation(pid):
    """At the lowest priority, a thread on a busy machine would take a long time to exit."""
    for task in threads_of(pid):
        with contextlib.suppress(PermissionError):
            os.sched_setscheduler(int(task.name), os.SCHED_OTHER, os.sched_param(0))


def wait_until(condition, what="the condition"):
    deadline = time.monotonic() + TIMEOUT / 2
    while not (result := condition()):
        crashes.check()
        assert time.monotonic() < deadline, what() if callable(what) else f"no sign of {what}"
        time.sleep(0.03)
    return result


def state_of(pid):
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return None


def takes_signals(pid):
    with open(f"/proc/{pid}/status") as status:
        mask = next(int(line.split()[1], 16) for line in status if line.startswith("SigBlk"))
    return mask & 1 << signal.SIGTERM - 1


def is_running(pid):
    return state_of(pid) not in (None, "Z")


class Screen:
    """A terminal that runs one command, and then shows its exit status."""

    def __init__(self, socket, command, width, height, env):
        self.socket = socket
        line = command if isinstance(command, str) else shlex.join(map(str, command))
        settings = " ".join(shlex.quote(f"{key}={value}") for key, value
                            in crashes.logging_env({"TERM": ENV["TERM"], **env}).items())
        # The shell's message about a crash may be overwritten, so log all the terminal's output.
        transcript = pathlib.Path(f"{socket}.log")
        transcript.touch()
        self.group = int(self.tmux(
            "-f", "/dev/null", "start-server", ";", "set", "-g", "status", "off", ";",
            "set", "-g", "escape-time", "0", ";",
            "new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", width, "-y", height,
            "sh", "-c", f"trap : INT; env {settings} {line}; echo status=$?; exec cat", ";",
            "pipe-pane", f"exec cat >>{shlex.quote(str(transcript))}"))
        crashes.sources.append(lambda: crashes.deaths_in_text(transcript.read_bytes()))

    def tmux(self, *args):
        return output("-u", "-S", self.socket, *args, program="tmux")

    def text(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def lines(self):
        return self.text().splitlines()

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", text)

    def click(self, text, line):
        """Clicks on the first `text` in the first line that holds `line`."""
        y, found = next((y, row) for y, row in enumerate(self.lines()) if line in row)
        place = f"{found.index(text) + 1};{y + 1}"
        self.type(f"\x1b[<0;{place}M\x1b[<0;{place}m")

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def selected(self):
        """The last line that begins in reverse video."""
        lines = [self.text("-e", "-S", y, "-E", y) for y in range(len(self.lines()))]
        return next((line for line in reversed(lines) if line.startswith("\x1b[7m")), "")

    def until(self, condition):
        """Waits for a text, or for a test of the whole screen to pass; returns the screen. A frame
        reaches tmux in pieces, so it counts only once a second capture is identical."""
        def stable_match():
            text = self.text()
            met = condition in text if isinstance(condition, str) else condition(text)
            return met and text == self.text() and text
        return wait_until(stable_match, lambda: f"never saw {condition!r} in:\n{self.text()}")

    def close(self):
        """A hangup is not enough. Its SIGCONT can cancel the stop that LeakSanitizer waits for at
        exit, and the program then spins for ever, on a CPU that later tests need."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.group, signal.SIGKILL)
        run("-S", self.socket, "kill-server", program="tmux")


class Session:
    """threadtop on a bare pseudo-terminal, as sshd gives it."""

    def __init__(self, spawn, args, hangup=signal.SIG_DFL, **env):
        self.ours, self.theirs = pty.openpty()
        self.resize(80, 24)
        self.modes = termios.tcgetattr(self.theirs)
        self.seen = b""

        def take_terminal():
            os.setsid()
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            for number in (signal.SIGINT, signal.SIGQUIT):
                signal.signal(number, signal.SIG_DFL)
            signal.signal(signal.SIGHUP, hangup)
        env = {key: value for key, value in {**ENV, **env}.items() if value is not None}
        self.process = spawn(THREADTOP, *args, stdin=self.theirs, stdout=self.theirs,
                             stderr=self.theirs, preexec_fn=take_terminal, env=env)

    def resize(self, width, height):
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("HHHH", height, width, 0, 0))

    def read(self):
        while select.select([self.ours], [], [], 0)[0]:
            self.seen += os.read(self.ours, 1 << 16)
        return self.seen

    def until(self, sign):
        start = len(self.seen)
        wait_until(lambda: sign in self.read()[start:], lambda: f"no {sign} in {self.seen}")

    def finish(self):
        wait_until(lambda: self.read() and self.process.poll() is not None, "its exit")
        self.read()
        return self.process.returncode

    def close(self):
        for fd in (self.ours, self.theirs):
            with contextlib.suppress(OSError):
                os.close(fd)
        self.ours = self.theirs = -1
