"""What the system tests share: running threadtop, and driving it in a private tmux server."""

import contextlib
import json
import os
import pathlib
import shlex
import shutil
import signal
import subprocess
import time

import pytest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("THREADTOP_BUILD", "build")
THREADTOP = str(BUILD / "threadtop")
WORKLOAD = str(BUILD / "workload")
PROGRAMS = ROOT / "tests/programs"
FIXTURE = ROOT / "tests/fixtures/v1.jsonl.gz"
CPUS = len(os.sched_getaffinity(0))
STATES = ["running", "runnable", "futex", "io", "kernel", "sleep", "stopped", "unknown"]
ENV = {**os.environ, "LC_ALL": "C.UTF-8", "TERM": "xterm-256color"}
for name in ("NO_COLOR", "TMUX", "COLUMNS", "LINES"):
    ENV.pop(name, None)
TIMEOUT = 60


def run(*args, program=THREADTOP, **options):
    options.setdefault("env", ENV)
    options.setdefault("text", True)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    return subprocess.run([program, *map(str, args)], capture_output=True, timeout=TIMEOUT,
                          **options)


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
    return data


def named(data, prefix):
    return [t for t in data["threads"] if t["name"].startswith(prefix)]


def kinds(data):
    return [finding["kind"] for finding in data["findings"]]


def first_finding(pid, kind, seconds=1.5, **options):
    """The report, once its first finding is of this kind."""
    def check():
        data = report(pid, seconds, **options)
        assert kinds(data)[0] == kind, data["findings"]
        return data
    return retried(check)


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
    if any(missing["source"] == "perf" for missing in data["missing"]):
        pytest.skip("perf_event_open is refused here")


def build(compiler, source, target, *flags):
    """Compiles one of tests/programs, or with None the workload."""
    need(compiler)
    sources = [PROGRAMS / source] if source else sorted((ROOT / "tests/workload").glob("*.c"))
    output(*flags, *([] if source else ["-D_GNU_SOURCE", "-pthread"]), "-o", target, *sources,
           program=compiler)
    return target


def is_parked(pid):
    """Whether all its threads are asleep."""
    return all(") S " in stat.read_text(errors="replace")
               for stat in pathlib.Path(f"/proc/{pid}/task").glob("*/stat"))


def retried(check, attempts=3):
    """Measures again if another program has had the CPUs; the last failure counts."""
    for _ in range(attempts - 1):
        try:
            return check()
        except AssertionError:
            pass
    return check()


def wait_until(condition, what="the condition"):
    deadline = time.monotonic() + TIMEOUT / 4
    while not (result := condition()):
        assert time.monotonic() < deadline, what() if callable(what) else f"no sign of {what}"
        time.sleep(0.03)
    return result


def state_of(pid):
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return None


def is_running(pid):
    return state_of(pid) not in (None, "Z")


class Screen:
    """A terminal that runs one command, and then shows its exit status."""

    def __init__(self, socket, command, width, height, env):
        self.socket = socket
        line = command if isinstance(command, str) else shlex.join(map(str, command))
        settings = " ".join(shlex.quote(f"{key}={value}") for key, value
                            in {"TERM": ENV["TERM"], **env}.items())
        self.group = int(self.tmux(
            "-f", "/dev/null", "start-server", ";", "set", "-g", "status", "off", ";",
            "set", "-g", "escape-time", "0", ";",
            "new-session", "-d", "-P", "-F", "#{pane_pid}", "-x", width, "-y", height,
            "sh", "-c", f"trap : INT; env {settings} {line}; echo status=$?; exec cat"))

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
        reaches tmux in pieces, so it counts only once a second look finds it the same."""
        def look():
            text = self.text()
            met = condition in text if isinstance(condition, str) else condition(text)
            return met and text == self.text() and text
        return wait_until(look, lambda: f"never saw {condition!r} in:\n{self.text()}")

    def close(self):
        """A hangup is not enough. Its SIGCONT can cancel the stop that LeakSanitizer waits for at
        exit, and the program then spins for ever, on a CPU that later tests need."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.group, signal.SIGKILL)
        run("-S", self.socket, "kill-server", program="tmux")
