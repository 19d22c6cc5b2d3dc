"""Detects every crash and sanitizer report of threadtop, however a test has started it.

There are three sources: the wait status of a process, what a shell or time(1) prints when its
child is killed, and the sanitizers' log files. conftest.py calls `check` after each test.
"""

import atexit
import os
import pathlib
import re
import shutil
import signal
import tempfile

import pytest

FAULTS = (signal.SIGABRT, signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE,
          signal.SIGTRAP, signal.SIGSYS)
# One directory for each pytest process. Some tests run threadtop as another user.
LOGS = pathlib.Path(tempfile.mkdtemp(prefix="threadtop-logs."))
LOGS.chmod(0o1777)
atexit.register(shutil.rmtree, LOGS)
# Beside ASan, GCC's UBSan ignores log_path. So it aborts, and ASan logs the abort with its stack.
SANITIZER_OPTIONS = f"log_path={LOGS}/report:halt_on_error=1:abort_on_error=1"
SANITIZERS = {"ASAN_OPTIONS": f"{SANITIZER_OPTIONS}:handle_abort=1",
              "UBSAN_OPTIONS": SANITIZER_OPTIONS, "TSAN_OPTIONS": SANITIZER_OPTIONS}

expected = set()  # the signals that the current test expects
sources = []      # functions that each return (signal, description) for every death so far


def logging_env(env):
    """The environment with the sanitizers' log added to whatever options it gives them."""
    own = {name: env.get(name, "").removesuffix(options).rstrip(":")
           for name, options in SANITIZERS.items()}
    return {**env, **{name: f"{own[name]}:{options}" for name, options in SANITIZERS.items()}}


def expect_signal(*numbers):
    """Lets threadtop die of these signals in the current test."""
    expected.update(numbers)


def is_threadtop(word):
    return os.path.basename(word) in ("threadtop", "threadtop-static")


def runs_threadtop(command):
    return any(is_threadtop(part) for word in command for part in re.split(r"[\s'\";|]", word))


def deaths_in_status(command, status):
    """From threadtop itself, 128 + N means that its command was killed."""
    if status is None:
        return []
    if status < 0:
        return [(-status, " ".join(command))]
    if status - 128 in FAULTS and not is_threadtop(command[0]):
        return [(status - 128, " ".join(command))]
    return []


def deaths_in_text(text):
    text = text.decode(errors="replace") if isinstance(text, bytes) else text
    return [(number, text[-2000:]) for number in FAULTS if re.search(
        rf"{signal.strsignal(number)}( \(core dumped\)|\r?\n|  )|terminated by signal {number:d}\b",
        text)]


def sanitizer_reports():
    """Removes the logs, so that each fails only one test. Expected signals are logged too."""
    asked = tuple(f"Sanitizer: {signal.Signals(number).name[3:]} on unknown" for number in expected)
    reports = []
    for path in LOGS.glob("report.*"):
        text = path.read_text(errors="replace")
        if re.search(r"ERROR: |WARNING: Thread|runtime error|FATAL|CHECK failed", text):
            path.unlink()
            if not any(sign in text for sign in asked):
                reports.append(text)
    return reports


def check():
    """Fails the test with an exception that `except Exception` does not catch."""
    deaths = [f"killed by signal {number} ({signal.strsignal(number)}): {description}"
              for source in sources for number, description in source() if number not in expected]
    if found := deaths + sanitizer_reports():
        sources.clear()
        pytest.fail("threadtop crashed:\n" + "\n".join(found))
