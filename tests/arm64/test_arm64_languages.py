"""The readers of languages, with the programs and the checks of their tests in tests/system."""

import json

import pytest
import python_recording
import test_go
import test_java
import test_python
from java_support import JavaEvidence, java_frames, parse_dump
from support import missing

PYTHON = "python3.11 -S"
JAVA = "/usr/lib/jvm/java-17-openjdk-arm64/bin/java -cp /built"


@pytest.mark.parametrize("program", ["go_parked", "go_parked-stripped"])
def test_goroutines_equal_runtime_stack(guest, tmp_path, program):
    with guest.target(f"/built/{program}") as (pid, work):
        so_far = guest.recording_when(pid, test_go.Recording, test_go.is_complete)
        for name in ("facts.json", "stacks.txt"):
            (tmp_path / name).write_text(guest.run(f"cat {work}/{name}"))
    test_go.check_parked(so_far, tmp_path, has_symbols="stripped" not in program)


def test_hot_go_functions(guest):
    def hot(so_far):
        return test_go.under("main.checksum", so_far.samples)
    with guest.target("/built/go_load hot") as (pid, _):
        so_far = guest.recording_when(pid, test_go.Recording,
                                      lambda so_far: len(hot(so_far)) >= 20)
    for sample in hot(so_far):
        assert sample["functions"][-2:] == ["main.checksum", "main.hot"]
        assert not sample["cut"]


def test_python_threads_equal_current_frames(guest):
    def ask():
        guest.run(f": >{work}/out; echo >{work}/in")
        return json.loads(guest.output_when(pid, work, lambda text: text.endswith("\n")))

    def settled():
        before = ask()
        guest.until_parked(pid)
        return before == ask() and before

    with guest.target(f"{PYTHON} /programs/python_parked.py") as (pid, work):
        truth = guest.until(pid, settled, bool)
        recording = guest.recording_when(pid, python_recording.Recording,
                                         lambda so_far: test_python.is_complete(so_far, truth))
    test_python.check_stacks(truth, recording)
    test_python.check_owners(recording)
    test_python.check_locks(recording)


def test_the_gil_and_running_python_code(guest):
    with guest.target(f"{PYTHON} /programs/contend.py 3") as (pid, _):
        data = guest.report_when(pid, lambda data: (
            any("GIL" in lock["kind"] and lock["owner"] for lock in data["locks"])
            and any(spot["function"] == "compute" for spot in data["hotspots"])))
    assert "python" not in missing(data)


def java(flags, *args):
    return (f"{JAVA} -Xmx64m -XX:+PerfDisableSharedMem -XX:+PrintConcurrentLocks "
            f"-Dfile.encoding=UTF-8 {flags} {' '.join(args)}")


def passes(check, *args):
    """As a condition that says what is lacking."""
    def failure(path):
        try:
            check(JavaEvidence(path), *args)
        except AssertionError as error:
            return str(error)
        return None
    return failure, lambda failure: failure is None


@pytest.mark.parametrize("flags", [test_java.INTERPRETED, test_java.INLINED],
                         ids=["interpreted", "compiled"])
def test_java_threads_equal_the_jvms_dump(guest, flags):
    with guest.target(java(flags, "Parked")) as (pid, work):
        guest.recording_when(pid, *passes(test_java.check_waits))
        guest.run(f"kill -QUIT {pid}")
        threads = parse_dump(guest.output_when(pid, work, lambda text: "JNI global refs" in text))
        assert set(test_java.WAITS) < {thread.name for thread in threads.values()}
        guest.recording_when(pid, *passes(test_java.check_against_jstack, threads))


@pytest.mark.parametrize("flags", [test_java.INTERPRETED, "-Xbatch"],
                         ids=["interpreted", "compiled"])
def test_a_running_java_thread(guest, flags):
    def hot_stacks(path):
        stacks = ([name for _, name, _ in java_frames(stack)]
                  for stack in JavaEvidence(path).samples if not stack["cut"])
        return [stack for stack in stacks if "Trouble.crunch" in stack]
    with guest.target(java(flags, "Trouble", "busy")) as (pid, _):
        stacks = guest.recording_when(pid, hot_stacks, lambda stacks: len(stacks) >= 50)
    for stack in stacks:
        test_java.check_hot_stack(stack)


def test_a_jvm_with_zgc_is_said_to_be_missing(guest):
    with guest.target(java("-XX:+UseZGC -Xint", "Trouble", "idle")) as (pid, _):
        data = guest.report_when(pid, lambda data: "java" in missing(data))
    assert all(wait["site"]["language"] == "native" for wait in data["waits"] if wait["site"])
    # Emulation can make even this JVM too busy to count as idle.
    for finding in data["findings"]:
        assert finding["kind"] != "idle" or "Java's own locks cannot be seen" in finding["summary"]
