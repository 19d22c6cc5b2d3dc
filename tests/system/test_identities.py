"""Threads of different processes that wait on one pipe, socket or file show one `resource`."""

import fcntl
import os
import socket
import sys

import pytest
from support import report_when

READ = "import os; os.read({fd}, 1)"
WRITE = "import os; os.write({fd}, bytes(1 << 20))"
FLOCK = "import fcntl; fcntl.flock(open({path!r}), fcntl.LOCK_EX)"


@pytest.fixture
def python(spawn):
    """Runs code in a process that inherits `fd`, and returns its id."""
    def start(code, fd=None, **values):
        return spawn(sys.executable, "-S", "-c", "print('ready', flush=True); "
                     + code.format(fd=fd, **values), pass_fds=[fd] if fd else [], ready=True).pid
    return start


def identity(file):
    status = os.stat(file)
    return f"inode:{status.st_dev}:{status.st_ino}"


def resources(*pids):
    data = report_when(",".join(map(str, pids)),
                       lambda data: all(thread["resource"] for thread in data["threads"]))
    by_pid = {thread["pid"]: thread["resource"] for thread in data["threads"]}
    return [by_pid[pid] for pid in pids]


def test_both_ends_of_a_pipe(python):
    """A reader and a writer of one pipe do not block at the same time, so they take turns."""
    reading, writing = os.pipe()
    with open(reading), open(writing, "wb", buffering=0) as pipe:
        readers = resources(python(READ, reading), python(READ, reading))
        pipe.write(b"12")
        writers = resources(python(WRITE, writing), python(WRITE, writing))
        assert readers + writers == [identity(reading)] * 4


def test_an_inherited_socket_differs_from_its_peer(python):
    one, other = socket.socketpair()
    with one, other:
        fds = [one.fileno(), one.fileno(), other.fileno()]
        assert resources(*(python(READ, fd) for fd in fds)) == list(map(identity, fds))
        assert identity(one.fileno()) != identity(other.fileno())


def test_a_locked_file_under_two_names(python, work):
    with open(work / "file", "w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        os.link(work / "file", work / "link")
        waiters = [python(FLOCK, path=str(work / name)) for name in ("file", "link")]
        assert resources(*waiters) == [identity(work / "file")] * 2
