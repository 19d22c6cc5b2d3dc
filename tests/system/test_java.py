"""The HotSpot reader on live JVMs. What jstack says of the same parked process is the truth."""

import os
import pathlib
import shutil
import subprocess
import tempfile

import pytest
from java_support import classes, java_frames, jstack, recorded, version_of
from runtimes import on_each
from support import (THREADTOP, missing, need, need_perf, need_root, output, report, report_when,
                     run)

INTERPRETED = "-Xint"
COMPILED = "-Xcomp -XX:TieredStopAtLevel=1"
INLINED = "-Xbatch -XX:-TieredCompilation -XX:CompileThreshold=200 -XX:-UseOnStackReplacement"
USER = ["setpriv", "--reuid=61001", "--regid=61001", "--clear-groups"]

# By thread: the kind of resource, its name without the address, and the holder.
WAITS = {
    "monitor-waiter-1": ("monitor", "Parked$Account", "monitor-holder"),
    "monitor-waiter-2": ("monitor", "Parked$Account", "monitor-holder"),
    "static-waiter": ("monitor", "Parked.class", "static-holder"),
    "notified-waiter": ("monitor", "Parked$Account", "notified-holder"),
    "lock-waiter-1": ("object_lock", "ReentrantLock", "lock-holder"),
    "lock-waiter-2": ("object_lock", "ReentrantLock", "lock-holder"),
    "other-waiter": ("object_lock", "ReentrantLock", "other-holder"),
    "abandoned-waiter": ("object_lock", "ReentrantLock", None),
    "written-waiter": ("object_rwlock", "ReentrantReadWriteLock", "written-holder"),
    "read-waiter": ("object_rwlock", "ReentrantReadWriteLock", None),
    "class-waiter": ("class_init", "Parked$SlowClass", "class-holder"),
    "join": ("join", "", None),
    "object-wait": ("condvar", "", None),
    "semaphore": ("semaphore", "", None),
    "latch": ("latch", "", None),
    "future": ("future", "", None),
    "completable": ("future", "", None),
    "barrier": ("barrier", "", None),
    "take": ("condvar", "", None),
}
SLEEPER = "sleeper, with a long name: caf\u00e9 \u4e16\u754c"


def java(runtime, flags, source, *args):
    """The command. It skips the test if this JVM lacks one of the options."""
    command = [runtime / "java", "-Xmx64m", "-Xlog:disable", "-XX:-PrintWarnings",
               "-XX:+PerfDisableSharedMem", *flags.split()]
    if flags.startswith("-XX:") and run(*command[1:], "-version", program=command[0]).returncode:
        pytest.skip(f"this JVM lacks {flags}")
    return [*command, "-Dfile.encoding=UTF-8", "-cp", classes(f"{source}.java"), source, *args]


def start_parked(spawn, runtime, flags):
    return spawn(*java(runtime, flags, "Parked"), ready=True, stdin=subprocess.PIPE)


def check_waits(evidence):
    for name, (kind, class_name, holder) in WAITS.items():
        wait = evidence.wait_of(name)
        assert wait.get("resource") == kind, name
        assert (wait.get("resource_name") or "").partition("@")[0] == class_name, name
        if holder:
            assert evidence.tid_of(holder), holder
            assert evidence.holder_of(wait).get("task") == evidence.tid_of(holder), name
    assert evidence.holder_of(evidence.wait_of("abandoned-waiter")).get("gone")
    assert evidence.holder_of(evidence.wait_of("read-waiter")).get("role") == "reads"
    assert evidence.wait_of("join").get("peer") == evidence.tid_of(SLEEPER)


def check_against_jstack(evidence, threads):
    addresses = set()
    for tid, thread in threads.items():
        assert evidence.names.get(tid) == thread.name
        assert java_frames(evidence.stack_of(tid)) == thread.frames, thread.name
        assert not evidence.stack_of(tid).get("cut"), thread.name
        assert "[jit]" not in [frame["module"] for frame in evidence.stack_of(tid)["frames"]]
        wait = evidence.waits[tid]
        if thread.awaits and wait.get("resource_name"):
            addresses.add((thread.awaits, wait["address"]))
        for holder, other in threads.items():
            if thread.awaits in other.holds and wait["resource"] != "condvar":
                assert evidence.holder_of(wait).get("task") == holder, thread.name
    assert len(addresses) == len(dict(addresses)) == len({ours for _, ours in addresses})


def compare(runtime, pid, path):
    """Returns the evidence, once it agrees with jstack and with the program's source."""
    with recorded(pid, path) as eventually:
        eventually(check_waits)
        threads = jstack(runtime, pid)
        assert set(WAITS) < {thread.name for thread in threads.values()}
        return eventually(lambda evidence: check_against_jstack(evidence, threads))


@on_each("java")
@pytest.mark.parametrize("flags", [INTERPRETED, COMPILED, INLINED],
                         ids=["interpreted", "compiled", "inlined"])
def test_stacks_names_and_owners_are_those_of_jstack(spawn, work, runtime, flags):
    evidence = compare(runtime, start_parked(spawn, runtime, flags).pid, work / "recording")
    frames = evidence.stack_of(evidence.tid_of("inlined"))["frames"]
    inlined = {frame["function"] for frame in frames if frame.get("inlined")}
    assert ("Parked.middle" in inlined) == (flags != INTERPRETED)
    assert not frames[0].get("language")


@on_each("java")
@pytest.mark.parametrize("flags", [
    "-XX:+UseG1GC", "-XX:+UseParallelGC", "-XX:+UseSerialGC -XX:-UsePerfData", "-XX:+UseZGC",
    "-XX:+UseZGC -XX:+ZGenerational", "-XX:+UseShenandoahGC",
    "-XX:-UseCompressedOops -XX:-UseCompressedClassPointers", "-XX:+UseCompactObjectHeaders",
    "-XX:LockingMode=1", "-XX:LockingMode=2"])
def test_a_lock_keeps_its_address_when_collections_move_it(spawn, work, runtime, flags):
    """After each collection, each of two locks gets one more waiter."""
    process = start_parked(spawn, runtime, flags)

    def check_newcomer(evidence, name):
        assert evidence.wait_of(name).get("resource_name"), name

    with recorded(process.pid, work / "moving") as eventually:
        first = eventually(check_waits)
        for number in (3, 4):
            print(file=process.stdin, flush=True)
            for lock in ("lock", "monitor"):
                name = f"{lock}-waiter-{number}"
                evidence = eventually(lambda evidence: check_newcomer(evidence, name))
                before = first.wait_of(f"{lock}-waiter-1")
                assert evidence.wait_of(name)["address"] == before["address"]
                assert evidence.wait_of(name)["resource_name"] == before["resource_name"]
    # The parked threads have not used their pointers since, so under ZGC those are stale.
    with recorded(process.pid, work / "moved") as eventually:
        eventually(check_waits)


@on_each("java")
def test_a_jvm_in_a_pid_namespace(spawn, work, runtime):
    need_root()
    need("unshare", "pgrep")
    outer = spawn("unshare", "--pid", "--kill-child", "--mount-proc",
                  *java(runtime, INTERPRETED, "Parked"), ready=True, stdin=subprocess.PIPE)
    with recorded(int(output("-P", outer.pid, program="pgrep")), work / "recording") as eventually:
        eventually(check_waits)


@on_each("java")
def test_a_user_who_is_not_root_reads_their_own_jvm(spawn, runtime):
    need_root()
    need("setpriv")
    if run(*USER[1:], runtime / "java", "-version", program=USER[0]).returncode:
        pytest.skip("only root may run this JVM")
    with tempfile.TemporaryDirectory() as public:
        os.chmod(public, 0o1777)
        shutil.copytree(classes("Parked.java"), f"{public}/classes")
        program = shutil.copy(THREADTOP, public)
        process = spawn(*USER, runtime / "java", "-XX:-UsePerfData", "-cp", "classes", "Parked",
                        ready=True, stdin=subprocess.PIPE, cwd=public)
        path = pathlib.Path(public, "recording")
        with recorded(process.pid, path, [*USER, program]) as eventually:
            eventually(check_waits)


def check_hot_stack(stack):
    assert stack[:-3] in ([], ["Trouble.mix"])
    assert stack[-3] == "Trouble.crunch"
    assert stack[-2].startswith("Trouble.lambda$start$")
    assert stack[-1] == "Thread.run"


@on_each("java")
@pytest.mark.parametrize(["flags", "hot"], [
    (INTERPRETED, "Trouble.mix"), ("-Xbatch", "Trouble.crunch"),
    ("-Xbatch -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints", "Trouble.mix")],
    ids=["interpreted", "compiled", "inlined"])
def test_a_running_thread_has_its_java_stack(spawn, work, runtime, flags, hot):
    """By default the compiler keeps no trace of an inlined method that has no safepoint."""
    process = spawn(*java(runtime, flags, "Trouble", "busy"), ready=True)
    need_perf(report(process.pid, 0.1))

    def hot_stacks(evidence):
        stacks = ([name for _, name, _ in java_frames(stack)] for stack in evidence.samples)
        return [stack for stack in stacks if hot in stack]

    def check_enough(evidence):
        assert len(hot_stacks(evidence)) >= 10

    with recorded(process.pid, work / "recording") as eventually:
        evidence = eventually(check_enough)
    for stack in hot_stacks(evidence):
        check_hot_stack(stack)


@on_each("java")
def test_pauses_of_the_collector_are_counted(spawn, runtime):
    process = spawn(*java(runtime, "-XX:+UseSerialGC", "Trouble", "gc"), ready=True)
    data = report_when(process.pid, lambda data: (data["processes"][0]["gc_pause"] or 0) > 0.2,
                       interval=1)
    assert not {"java", "virtual_threads"} & set(missing(data))


@on_each("java")
def test_a_virtual_thread_is_said_to_be_hidden_and_is_no_dead_owner(spawn, runtime):
    if version_of(runtime) < 21:
        pytest.skip("it has no virtual threads")
    process = spawn(*java(runtime, "", "Trouble", "virtual"), ready=True)
    data = report_when(process.pid, lambda data: "virtual_threads" in missing(data) and any(
        lock["kind"] == "Java lock" for lock in data["locks"]), interval=1)
    assert not data["locks"][0]["owner"]
    assert "lock_abandoned" not in [finding["kind"] for finding in data["findings"]]
