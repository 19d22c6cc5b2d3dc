"""Recorded waits in the kernel, also where some of the evidence is missing."""

import re

from pytest import approx
from replaying import diagnosed, recording, replay, scenarios
from support import kinds, missing, named, output, tids

PEER = r"peer \(pid \d+\)"


@scenarios(("mmap", "mmap_lock", "mmap", None),
           ("no-wchan-mmap", "mmap_lock", "mmap", None),
           ("inode", "kernel_lock", "overwrite", "/srv/db/journal"),
           ("fsync", "disk_io", "fsync", r"/srv/db/data-\d"),
           ("memory-high", "memory_pressure", "grow", None),
           ("pipefull", "pipe_full", "pipefull", PEER),
           ("pipeempty", "input_wait", "pipeempty", PEER),
           ("tcp", "network_wait", "tcp", r"127\.0\.0\.1:\d+"),
           ("tcppoll", "network_wait", "tcppoll", r"127\.0\.0\.1:\d+"),
           ("sendpoll", "network_wait", "sendpoll", r"127\.0\.0\.1 on port \d+"),
           ("unix", "network_wait", "unix", "socket-0"),
           ("flock", "file_lock", "flock", f"/srv/db/lockfile, held by {PEER}"),
           ("fcntl", "file_lock", "fcntl", f"/srv/db/records, held by {PEER}"),
           columns=["kind", "threads", "subject"])
def test_waits_in_the_kernel(name, kind, threads, subject):
    data, finding = diagnosed(name, kind)
    assert finding["warning"]
    assert sorted(finding["tids"]) == tids(data, threads)
    if subject:
        assert re.fullmatch(subject, finding["subject"])
        assert finding["subject"] in finding["summary"]
        assert any(w["target"] == finding["subject"] and not w["idle"] for w in data["waits"])


@scenarios("mmap")
def test_mmap_lock_is_not_io(name):
    states = replay(name)["states"]
    assert states["io"] == 0
    assert states["kernel"] > 2


@scenarios("fsync")
def test_fsync_is_io(name):
    states = replay(name)["states"]
    blocked = 4 - states["running"] - states["runnable"]
    assert blocked > 0.5
    assert states["io"] > 0.85 * blocked


@scenarios(("stopped", "stopped by a signal"), ("debugged", "stopped by a tracer"),
           ("frozen", "frozen"), columns=["reason"])
def test_a_stopped_process(name, reason):
    data, finding = diagnosed(name, "stopped")
    assert kinds(data) == ["stopped"]
    assert sorted(finding["tids"]) == tids(data, "")
    assert data["waits"][0]["reason"] == reason


@scenarios("pipeline")
def test_one_stage_holds_up_a_pipeline(name):
    data, finding = diagnosed(name, "pipe_full")
    xz, = named(data, "xz")
    assert sorted(finding["tids"]) == sorted(tids(data, "head") + tids(data, "cat"))
    assert f"xz (pid {xz['pid']})" in finding["summary"]


@scenarios("crowd")
def test_the_order_of_findings_among_2100_threads(name):
    data = replay(name)
    assert kinds(data)[:2] == ["network_wait", "lock_contention"]
    assert len(data["threads"]) == 2100


@scenarios("mixed")
def test_the_report_fits_a_ticket(name):
    text = output("--replay", recording(name))
    assert max(map(len, text.splitlines())) <= 80
    assert len(text.splitlines()) < 90
    assert "pool-* (200)" in text
    assert "\x1b" not in text


@scenarios("no-wchan")
def test_a_kernel_whose_wchan_is_always_0(name):
    data, _ = diagnosed(name, "lock_contention")
    assert kinds(data)[1] == "pipe_full"
    assert set(kinds(data)[2:]) == {"file_lock", "network_wait"}
    assert data["states"]["unknown"] == 0
    assert list(missing(data)) == ["wchan"]


@scenarios("no-schedstat")
def test_a_kernel_without_schedstat(name):
    data = replay(name)
    assert data["states"]["running"] == approx(1, abs=0.15)
    assert data["states"]["runnable"] == approx(3, abs=0.3)
    assert data["locks"][0]["sites"][0]["function"] == "post_entry"
    assert "schedstat" in missing(data)


@scenarios("no-syscall")
def test_a_kernel_without_the_syscall_file(name):
    data = replay(name)
    assert kinds(data) == ["pipe_full", "futex_wait"]
    assert data["states"]["futex"] == approx(7, abs=0.1)


@scenarios("no-sock-diag")
def test_a_read_from_a_unix_socket_with_an_unknown_peer_is_not_idle(name):
    data, _ = diagnosed(name, "unknown_wait")
    assert named(data, "unix")[0]["idle"] is None


@scenarios("no-perf")
def test_a_kernel_that_refuses_perf_events(name):
    data, _ = diagnosed(name, "lock_contention")
    assert list(missing(data)) == ["perf"]
    assert data["locks"][0]["sites"][0]["function"] == "post_entry"
    assert {hotspot["function"] for hotspot in data["hotspots"]} <= {"[kernel]"}


@scenarios("no-permission")
def test_waits_that_may_not_be_inspected_are_not_idle(name):
    data, finding = diagnosed(name, "unknown_wait")
    assert kinds(data) == ["unknown_wait"]
    assert not finding["warning"]
    assert finding["threads"] == approx(8, abs=0.1)
    assert {"syscall", "wchan"} <= set(missing(data))
