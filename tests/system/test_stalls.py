"""A process whose memory cannot be read does not hold up the look-ups of the others."""

import subprocess

import pytest
from support import built, named, refreshes

STALL_SOURCES = {"memory", "stacks"}


@pytest.fixture(scope="module")
def program():
    return built("gcc", "stuck_memory.c", "-g", "-D_GNU_SOURCE", "-pthread")


def start_contention(process):
    process.stdin.write("\n")
    process.stdin.flush()


@pytest.fixture
def stuck(program, stalling_fs, spawn, work):
    """The id of a process in which reads of a futex and a stack block while work/stall exists."""
    for name in ("source", "mount"):
        (work / name).mkdir()
    (work / "source/page").write_bytes(bytes(1 << 20))
    server = spawn("unshare", "--mount", stalling_fs, work / "source", work / "mount",
                   work / "stall", ready=True)
    process = spawn("nsenter", "--mount", "-t", server.pid, program, work / "mount/page",
                    stdin=subprocess.PIPE, ready=True)
    (work / "stall").touch()
    start_contention(process)
    return process.pid


def stall_sources(data, pid):
    limits, = (limits for limits in data["process_limits"] if limits["pid"] == pid)
    return STALL_SOURCES & set(limits["missing"])


def named_lock(data, pid):
    """The process's lock, once its name, owner and call site are known."""
    return next((lock for lock in data["locks"] if lock["pid"] == pid
                 and lock["name"] == "account_lock" and lock["owner"] and lock["sites"]), None)


@pytest.mark.threaded
def test_a_stuck_process_does_not_hold_up_another(program, stuck, spawn, work):
    healthy = spawn(program, stdin=subprocess.PIPE, ready=True)
    with refreshes(f"{stuck},{healthy.pid}") as until:
        until(lambda data: stall_sources(data, stuck) == STALL_SOURCES)
        start_contention(healthy)
        data = until(lambda data: named_lock(data, healthy.pid)
                     and not stall_sources(data, healthy.pid))
        lock = named_lock(data, healthy.pid)
        holder, = (thread for thread in named(data, "holder") if thread["pid"] == healthy.pid)
        assert lock["owner"] == holder["tid"]
        assert lock["sites"][0]["function"] == "update_account"
        assert stall_sources(data, stuck) == STALL_SOURCES

        (work / "stall").unlink()
        data = until(lambda data: named_lock(data, stuck) and not stall_sources(data, stuck))
        assert named_lock(data, stuck)["sites"][0]["function"] == "update_account"
