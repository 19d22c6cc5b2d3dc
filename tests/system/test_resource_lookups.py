"""The children, peers, paths and names that are looked up for live waits."""

import os
import pathlib
import signal
import subprocess

import pytest
from evidence import Evidence, recording_of
from support import (THREADTOP, built, need, need_libc, need_perf, need_root, report, report_when,
                     wait_until)

FILE_SIZE = 64 << 20
FLAGS = ("-g", "-D_GNU_SOURCE", "-pthread")


@pytest.fixture(scope="module")
def program():
    return built("gcc", "awaiting.c", *FLAGS)


@pytest.fixture
def recorded(program, spawn, work):
    return lambda shape: recording_of(spawn(program, shape, ready=True).pid, work / "recording")


@pytest.mark.parametrize("shape, child", [("unread-pipe", "writer"), ("named-child", "first"),
                                          ("vfork", "spawned")])
def test_the_awaited_child_is_the_peer(recorded, shape, child):
    with recorded(shape) as until:
        until(lambda seen: seen.on(resource="child", peer_name=child, role="exits", certain=True))


def test_a_child_is_named_across_pid_namespaces(program, spawn, work):
    need_root()
    need("unshare")
    pid = spawn("unshare", "--pid", "--fork", "--kill-child", program, "named-child",
                ready=True).pid
    with recording_of(pid, work / "recording", "--children") as until:
        until(lambda seen: seen.on(resource="child", peer_name="first", certain=True))


@pytest.mark.threaded
def test_a_pipes_peer_changes_while_its_reader_sleeps(recorded):
    with recorded("shared-pipe") as until:
        before, = until(lambda seen: seen.on(resource="stdin", role="writes"))
        assert not before.get("certain")
        other, = {"first", "second"} - {before["peer_name"]}  # either may be guessed
        os.kill(before["peer_pid"], signal.SIGUSR1)
        after, = until(lambda seen: seen.on(resource="stdin", peer_name=other, certain=True))
        until(lambda seen: [relation for relation in seen.relations_of(after)
                            if relation["task"] == after["peer"] and relation["certain"]])


@pytest.mark.threaded
def test_a_local_sockets_other_end_is_the_peer(recorded):
    with recorded("socket") as until:
        until(lambda seen: seen.on(resource="socket", peer_name="server", role="writes"))


def test_an_inherited_file_lock_is_held_by_its_heir(recorded):
    with recorded("inherited-lock") as until:
        until(lambda seen: seen.on(peer_name="heir", role="holds", certain=True))


def test_the_heir_is_found_in_a_container_too(spawn, work):
    """There, /proc/locks does not list a lock whose taker has exited."""
    need_root()
    need("unshare", "flock")
    script = ("exec 9>lock; flock 9; sleep 600 & exec 9>&-; flock lock true & "
              f"exec {THREADTOP} -p $! --record recording --quiet")
    spawn("unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", script)
    wait_until(lambda: Evidence(work / "recording").on(peer_name="sleep", role="holds",
                                                       certain=True))


def test_a_stalled_open_has_its_path(recorded, work):
    with recorded("fifo") as until:
        until(lambda seen: seen.on(resource="file", resource_name=f"{work}/requests"))


@pytest.mark.parametrize("compiler", ["gcc", "musl-gcc"])
def test_static_objects_have_names_and_an_rwlock_has_readers(spawn, work, compiler):
    need_libc(compiler)
    pid = spawn(built(compiler, "awaiting.c", *FLAGS), "static", ready=True).pid
    with recording_of(pid, work / "recording") as until:
        until(lambda seen: seen.on(resource="semaphore", resource_name="permits"))
        until(lambda seen: seen.on(resource="rwlock", resource_name="table_lock"))
        until(lambda seen: {relation.get("role") for relation in seen.relations} == {"reads"})


def make_file(path):
    with open(path, "wb") as file:
        file.write(b"x" * 4096)
        file.truncate(FILE_SIZE)
        os.fsync(file.fileno())
    return path


def test_waits_on_a_stalled_fuse_mount_name_their_files_and_its_daemon(program, stalling_fs, spawn,
                                                                       work):
    for name in ("source", "mount"):
        (work / name).mkdir()
    make_file(work / "source/data")
    daemon = spawn("unshare", "--mount", stalling_fs, work / "source", work / "mount",
                   work / "stall", ready=True)
    process = spawn("nsenter", "--mount", "-t", daemon.pid, program, "files", work / "mount/data",
                    work / "mount/other", stdin=subprocess.PIPE, ready=True)
    (work / "stall").touch()
    print(file=process.stdin, flush=True)
    expected = [("FUSE daemon", f"{work}/mount/{name}") for name in ("data", "data", "other")]
    report_when(process.pid, lambda data: expected == sorted(
        (thread["reason"] or "", thread["target"] or "") for thread in data["threads"]))
    fdinfo = pathlib.Path(f"/proc/{daemon.pid}/fdinfo")
    names_its_mount = any("fuse_connection" in path.read_text() for path in fdinfo.iterdir())
    peer = {"peer": daemon.pid} if names_its_mount else {}
    with recording_of(process.pid, work / "recording") as until:
        until(lambda seen: len(seen.on(resource="fuse_file", **peer)) == 3)
        # The file is mapped right above one of the stacks, whose copy must not touch it.
        until(lambda seen: all(wait.get("stack") for wait in seen.waits.values()))


def test_sampled_faults_tell_which_of_two_mapped_files_is_read(program, spawn, work, workload):
    need_perf(report(workload("spin"), 0.5))
    spawn.kill_all()
    pid = spawn(program, "faults", make_file(work / "cold"), make_file(work / "hot"),
                ready=True).pid
    data = report_when(pid, lambda data: any(
        wait["reason"] == "page fault" and wait["target"] for wait in data["waits"]))
    assert {wait["target"] for wait in data["waits"] if wait["reason"] == "page fault"} <= {
        None, f"{work}/hot"}
