"""What is read from a target's cgroups."""

import json
import pathlib
import subprocess

import pytest
from support import (THREADTOP, WORKLOAD, checked, kernel_without, kinds, need, need_root, parked,
                     report, run, wait_until)


def test_a_quota_is_seen_from_another_cgroup_namespace(spawn, cgroup):
    need_root()
    need("unshare")
    v1 = pathlib.Path("/sys/fs/cgroup/cpu").is_dir()
    mount = f"mount -t {'cgroup -o cpu' if v1 else 'cgroup2'} none /sys/fs/cgroup"
    enter = ["unshare", "--cgroup", "--mount", "sh", "-c",
             f'umount -R /sys/fs/cgroup && {mount} && exec "$@"', "sh"]
    if run(*enter[1:], "true", program="unshare").returncode:
        pytest.skip("cgroups cannot be mounted in a new namespace here")
    gated = ["sh", "-c", 'read -r _; exec "$@"', "sh", *enter]
    target = spawn(*gated, WORKLOAD, "pool", stdin=subprocess.PIPE)
    group = cgroup("cpu", target.pid)
    limit, = (path for path in (group / "inner").iterdir()
              if path.name in ("cpu.cfs_quota_us", "cpu.max"))
    limit.write_text("50000")
    target.stdin.close()
    assert target.stdout.readline() == "ready\n"

    sibling = group / "sibling"
    sibling.mkdir()
    try:
        watcher = spawn(*gated, THREADTOP, "-p", target.pid, "--json", "--duration", 0.2,
                        stdin=subprocess.PIPE)
        (sibling / "cgroup.procs").write_text(str(watcher.pid))
        data = checked(json.loads(watcher.communicate("\n")[0]))
    finally:
        wait_until(lambda: not (sibling / "cgroup.procs").read_text())
        sibling.rmdir()
    assert data["cpu_limits"]["quota"] == 0.5


def test_a_frozen_group_is_known_without_wait_channels(workload, cgroup):
    pid = parked(workload("pool:3 sleep epoll"))
    group = cgroup("freezer", pid, {"freezer.state": "FROZEN", "cgroup.freeze": "1"})
    state = next(path for path in (group / "freezer.state", group / "cgroup.events")
                 if path.exists())
    wait_until(lambda: "FROZEN" in state.read_text() or "frozen 1" in state.read_text())
    data = report(pid, 0.3, env=kernel_without("wchan"))
    assert kinds(data) == ["stopped"]
    assert {wait["reason"] for wait in data["waits"]} == {"frozen"}
