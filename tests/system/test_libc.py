"""Waits inside the C library: without its debug symbols, linked statically, and in a PID namespace,
where small numbers are thread ids."""

import json
import subprocess

import pytest
from libc_programs import LOCKS, OBJECTS, ROUNDS, locks_by_site, objects_of
from support import (ENV, THREADTOP, assert_settles, build, built, checked, is_parked, kinds, named,
                     need, need_libc, output, run, wait_until)

BUILDS = {"dynamic": [], "static": ["-static"], "i386": ["-m32"]}
UNSHARE = ["--map-root-user", "--mount", "--pid", "--kill-child"]
HIDE_DEBUG_FILES = '[ ! -d /usr/lib/debug ] || mount -t tmpfs none /usr/lib/debug && exec "$@"'


def watch(pid, recording):
    """Records from the target's own namespaces, which hide the debug files from threadtop too."""
    output("--target", pid, "--user", "--mount", "--preserve-credentials", THREADTOP, "-p", pid,
           "--duration", 1, "--json", "--record", recording, program="nsenter")
    data = checked(json.loads(output("--replay", recording, "--json")))
    data["folded"] = output("--replay", recording, "--folded").splitlines()
    recording.unlink()
    return data


def is_complete(data):
    """Whether the look-ups have come back: a stack for every thread, and the locks."""
    return sum(len(lock["sites"]) for lock in data["locks"]) >= len(LOCKS) and all(
        any(f";{thread['name']};" in line for line in data["folded"])
        for thread in named(data, "in_"))


@pytest.fixture(scope="module", params=BUILDS)
def data(request, tmp_path_factory):
    """The report on libc_waits.c, with its folded stacks under "folded"."""
    need("unshare", "nsenter", "gcc")
    if run(*UNSHARE, "true", program="unshare").returncode:
        pytest.skip("namespaces are not allowed here")
    place, flags = tmp_path_factory.mktemp("libc"), BUILDS[request.param]
    if run(*flags, "-xc", "-", program="gcc", cwd=place,
           input="#include <errno.h>\nint main(void) { return 0; }").returncode:
        pytest.skip(f"gcc {flags} cannot build here")
    binary = build("gcc", "libc_waits.c", place / "waits", "-O2", "-D_GNU_SOURCE", "-pthread",
                   *flags)
    target = subprocess.Popen(["unshare", *UNSHARE, "sh", "-c", HIDE_DEBUG_FILES, "sh", binary],
                              stdout=subprocess.PIPE, env=ENV)
    try:
        assert target.stdout.readline() == b"ready\n"
        pid = int(output("-P", target.pid, program="pgrep"))
        wait_until(lambda: is_parked(pid))
        return wait_until(lambda: is_complete(data := watch(pid, place / "recording")) and data)
    finally:
        target.kill()
        target.wait()


def labels(data, function):
    """The waits that the stacks through a function end in."""
    return {line.rpartition(";[")[2].rpartition("]")[0] for line in data["folded"]
            if f";{function};" in line}


def test_each_lock_has_its_kind_and_the_program_as_its_site(data):
    assert locks_by_site(data) == LOCKS


def test_only_a_join_is_a_join(data):
    assert labels(data, "in_join") == {"join (idle)"}
    assert labels(data, "in_futex") == {"futex"}
    assert "deadlock" not in kinds(data)


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("flags", BUILDS.values(), ids=BUILDS)
def test_each_object_is_one_resource_with_its_owner(spawn, flags, rounds):
    need_libc("gcc", *flags)
    program = built("gcc", "libc_objects.c", "-O2", "-D_GNU_SOURCE", "-pthread", *flags)
    assert_settles(spawn(program, rounds, ready=True).pid, objects_of, OBJECTS)
