"""Targets on each distribution's glibc and libstdc++, watched from outside their root directory."""

import pytest
from distro import DISTROS, built_on, inside, is_sysroot
from libc_programs import LOCKS, OBJECTS, ROUNDS, locks_by_site, objects_of
from replaying import replay
from support import assert_settles, kinds
from table import SCENARIOS

pytestmark = pytest.mark.parametrize("distro", DISTROS)
BUILDS = {"dynamic": [], "static": ["-static"], "i386": ["-m32"]}

# Recorded scenarios, by their source. In these, no thread changes its wait.
PARKED = {
    None: "idle sleepy heap abandoned joinlock rwlock readlock stdio barrier",
    "idle_or_not.c": "empty-pool lost-wakeup signal-daemon semaphore-daemon handler-daemon",
    "wait_chains.c": "ownerless-cycle star",
}
# In these they do, and the first finding is the same on a busy machine.
ACTIVE = {
    None: "deadlock-1 deadlock-3",
    "idle_or_not.c": "slow-consumer slow-producer small-pool large-pool polling-holder slow-party "
                     "paced-barrier accept-mutex",
    "wait_chains.c": "slow-reader",
}
# In these, a lack of CPUs may come first.
BUSY = {None: "mutex-timed mutex-robust mutex-pi mutex-recursive"}


@pytest.fixture
def start(spawn, distro):
    def run(source, args="", flags=()):
        if "-m32" in flags and is_sysroot(distro):
            pytest.skip("the sysroot has no 32-bit libraries")
        return spawn(*inside(distro, built_on(distro, source, *flags), *args.split()),
                     ready=True).pid
    return run


def locks(data):
    """Each lock's kind, whether it has an owner, and the functions that wait for it."""
    return sorted((lock["kind"], lock["owner"] is not None,
                   sorted({site["function"] for site in lock["sites"]}))
                  for lock in data["locks"] if lock["waiters"] > 0.2)


def diagnosis(data):
    """The first finding, the pools of threads that it holds up, and the locks."""
    pools = {thread["tid"]: thread["name"].partition("-")[0] for thread in data["threads"]}
    held_up = {pools[tid] for step in data["findings"][0]["chain"][:1] for tid in step["tasks"]}
    return {"finding": kinds(data)[0], "held up": held_up, "locks": locks(data)}


def waits(data):
    return {(thread["name"], thread["reason"], thread["idle"]) for thread in data["threads"]}


def whole_picture(data):
    return {**diagnosis(data), "findings": kinds(data), "waits": waits(data)}


@pytest.mark.parametrize("source, name, digest", [
    pytest.param(source, name, digest, id=name)
    for table, digest in [(PARKED, whole_picture), (ACTIVE, diagnosis), (BUSY, locks)]
    for source, names in table.items() for name in names.split()])
def test_a_scenario_looks_as_in_its_recording(start, source, name, digest):
    pid = start(source, SCENARIOS[name].args, ["-g"])
    assert_settles(pid, digest, digest(replay(name)), interval=1.5)


@pytest.mark.parametrize("build", BUILDS)
def test_each_lock_of_the_c_library_has_its_kind_and_site(start, build):
    assert_settles(start("libc_waits.c", flags=BUILDS[build]), locks_by_site, LOCKS)


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("build", BUILDS)
def test_each_object_is_one_resource_with_its_owner(start, build, rounds):
    assert_settles(start("libc_objects.c", str(rounds), BUILDS[build]), objects_of, OBJECTS)


@pytest.mark.parametrize("rounds", range(5))
def test_each_object_is_recognised_by_its_layout_alone(start, distro, rounds):
    def reasons(data):
        return {(thread["name"], thread["reason"]) for thread in data["threads"]
                if thread["name"] in expected}

    expected = {name: kind for name, (kind, _) in OBJECTS.items()}
    if distro == "glibc-2.17":
        del expected["shared_barrier"]  # it has nothing to be recognised by
    pid = start("libc_objects.c", str(rounds), ["-static", "-s"])
    assert_settles(pid, reasons, set(expected.items()))


@pytest.mark.parametrize("flags", [[], ["-g"]], ids=["plain", "debug"])
def test_the_waits_of_the_cxx_library(start, distro, flags):
    expected = waits(replay("library-libstdcxx"))
    on_atomics = {wait for wait in expected
                  if wait[0] in ("latch", "barrier", "semaphore", "atomic")}
    if distro == "debian-11":  # GCC 10 has none of them
        expected -= on_atomics
    if distro == "debian-unstable" and not flags:  # GCC 16 inlines all that tells them apart
        expected = expected - on_atomics | {(name, "atomic wait", True) for name, *_ in on_atomics}
    assert_settles(start("library_cxx.cc", flags=["-std=c++20", *flags]), waits, expected)
