"""The CPython reader, on live interpreters. The truth is what Python says of itself."""

import itertools
import json
import os
import pathlib
import shutil
import subprocess
import tempfile

import pytest
from python_recording import functions, in_python, recorded
from runtimes import on_each
from support import (PROGRAMS, THREADTOP, built, checked, kinds, missing, need, need_perf,
                     need_root, output, parked, report, report_when, wait_until)

PARKED, TARGETS = PROGRAMS / "python_parked.py", PROGRAMS / "python_targets.py"
MAX_STACK_DEPTH = 256
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

# For each thread of python_parked.py that is about a wait: its resource, and its reason.
WAITS = {
    "rlock-1": ("object_lock", "RLock"), "rlock-2": ("object_lock", "RLock"),
    "orphan": ("object_lock", "RLock"), "import": ("object_lock", "import lock"),
    "lock-1": ("plain_lock", "Lock"), "lock-2": ("plain_lock", "Lock"),
    "explicit-1": ("plain_lock", "Lock"), "explicit-2": ("plain_lock", "Lock"),
    "unnamed-lock": ("plain_lock", "Lock"), "process-lock": ("plain_lock", "Lock"),
    "signal": ("park", "Lock.acquire"), "print": ("mutex", "mutex"),
    "get-from-c": ("channel", "Queue.get"),
    "put": ("condvar", "full queue"), "queue-join": ("condvar", "Queue.join"),
    "get": ("condvar", "Queue.get"), "simple-get": ("channel", "Queue.get"),
    "condition": ("condvar", "Condition"), "semaphore": ("condvar", "Semaphore"),
    "barrier": ("condvar", "barrier"), "future": ("condvar", "future"),
    "event": ("condvar", "Event"), "join": ("join", "join"),
    "executor_0": ("channel", "work queue"),
}


def truth_of(process):
    process.stdin.write("\n")
    process.stdin.flush()
    return json.loads(process.stdout.readline())


def is_complete(recording, truth):
    return (all(in_python(recording.frames(recording.wait(name))) for name in truth)
            and all(recording.wait(name).get("resource") for name in WAITS)
            and all(map(recording.owner, ("rlock-1", "orphan", "import", "print"))))


def read_parked(process, pid, path, **options):
    """Python's own account, and a recording in which every thread has been looked up."""
    def settled():
        before = truth_of(process)
        parked(pid)
        return before == truth_of(process) and before
    truth = wait_until(settled, "its threads' rest")
    with recorded(pid, path, **options) as until:
        return truth, until(lambda recording: is_complete(recording, truth))


def check_stacks(truth, recording):
    for name, thread in truth.items():
        frames = in_python(recording.frames(recording.wait(name)))
        seen = [[frame["function"], frame["file"], frame["line"]] for frame in frames]
        if len(thread["frames"]) > MAX_STACK_DEPTH:
            assert recording.stacks[recording.wait(name)["stack"]]["cut"]
            assert len(seen) > MAX_STACK_DEPTH - 16
            assert seen == thread["frames"][:len(seen)], name
        else:
            assert seen == thread["frames"], name
        assert all(frame["module"] == os.path.basename(frame["file"]) for frame in frames)


def check_owners(recording):
    assert recording.owner("rlock-1")["task"] == recording.tids["rlock-holder"]
    assert not recording.owner("rlock-1").get("gone")
    assert recording.owner("import")["task"] == recording.tids["importer"]
    assert recording.owner("print")["task"] == recording.tids["printer"]
    assert recording.owner("orphan")["gone"]
    assert recording.wait("join")["peer"] == recording.tids["event"]


def check_locks(recording):
    for prefix, name in (("rlock", "Account.guard"), ("lock", "ledger_lock")):
        first, second = recording.wait(f"{prefix}-1"), recording.wait(f"{prefix}-2")
        assert first["address"] == second["address"]
        assert first["resource_name"] == second["resource_name"] == name
    assert recording.wait("lock-1")["address"] != recording.wait("explicit-1")["address"]
    assert recording.wait("unnamed-lock")["resource_name"].startswith("Lock@")
    assert recording.wait("process-lock")["scope"] == "shared_memory"
    assert not recording.wait("event").get("resource_name")


def check_native_frames(recording):
    """The C library's qsort lies between the function that has called it and its callback."""
    frames = recording.frames(recording.wait("callback"))
    names = [frame.get("function") for frame in frames]
    between = frames[names.index("compare") + 1:names.index("sort_in_c")]
    assert "libc.so.6" in {frame["module"] for frame in between}
    for name in recording.tids:
        native = [frame for frame in recording.frames(recording.wait(name))
                  if frame["module"].startswith(("python3", "libpython"))]
        assert all(frame.get("function") for frame in native), name


@on_each("python3")
def test_a_parked_process_is_read_as_python_sees_it(runtime, spawn, work):
    process = spawn(runtime / "python3", PARKED, ready=True, stdin=subprocess.PIPE)
    truth, recording = read_parked(process, process.pid, work / "recording")
    assert recording.tids == {name: thread["tid"] for name, thread in truth.items()}
    check_stacks(truth, recording)
    check_owners(recording)
    check_locks(recording)
    check_native_frames(recording)
    data = checked(json.loads(output("--replay", work / "recording", "--json")))
    reasons = {thread["name"]: thread["reason"] for thread in data["threads"]}
    assert {name: (recording.wait(name)["resource"], reasons[name]) for name in WAITS} == WAITS
    assert "python" not in missing(data)
    assert b"s3cr3t" not in recording.text


@on_each("python3")
def test_a_process_in_a_pid_namespace(runtime, spawn, work):
    need_root()
    need("unshare")
    process = spawn("unshare", "--pid", "--kill-child", runtime / "python3", PARKED, ready=True,
                    stdin=subprocess.PIPE)
    pid = int(pathlib.Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
    truth, recording = read_parked(process, pid, work / "recording")
    assert recording.tids["event"] != truth["event"]["tid"]
    check_stacks(truth, recording)
    check_owners(recording)


def test_ones_own_interpreter_needs_no_root(spawn):
    need_root()
    need("setpriv", "/usr/bin/python3")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        program, script = shutil.copy(THREADTOP, folder), shutil.copy(PARKED, folder)
        os.chmod(program, 0o755)
        os.chmod(script, 0o644)
        process = spawn(*NOBODY, "/usr/bin/python3", script, ready=True, stdin=subprocess.PIPE,
                        cwd=folder)
        truth, recording = read_parked(process, process.pid, pathlib.Path(folder, "recording"),
                                       before=NOBODY, program=program)
    check_stacks(truth, recording)
    check_owners(recording)


@on_each("python3")
def test_a_child_that_a_thread_has_forked(runtime, spawn, work):
    process = spawn(runtime / "python3", "-Wignore", TARGETS, "fork", ready=True,
                    stdin=subprocess.PIPE)
    child = int(process.stdout.readline())
    with process.stdin, recorded(parked(child), work / "recording") as until:
        recording = until(lambda recording: recording.tids)
    assert recording.tids == {"forker": child}
    assert functions(recording.frames(recording.waits[child]))[:2] == ["in_child", "fork_and_wait"]


@on_each("python3")
def test_a_thread_in_a_subinterpreter(runtime, spawn, work):
    def stack(recording):
        return functions(recording.frames(recording.wait("guest")))
    process = spawn(runtime / "python3", TARGETS, "subinterpreter", ready=True)
    with recorded(process.pid, work / "recording") as until:
        recording = until(lambda recording: "inside" in stack(recording))
    assert stack(recording)[:4] == ["inside", "<module>", "enter_subinterpreter", "run"]


@on_each("python3")
def test_new_code_at_the_address_of_freed_code(runtime, spawn, work):
    process = spawn(runtime / "python3", TARGETS, "regenerate", ready=True, stdin=subprocess.PIPE)
    with recorded(process.pid, work / "recording") as until:
        for number in range(10, 14):
            until(lambda recording: functions(
                recording.frames(recording.waits.get(process.pid, {})))[:1] == [f"made_{number}"])
            process.stdin.write(".")
            process.stdin.flush()


@on_each("python3")
def test_the_holder_of_the_gil(runtime, spawn):
    def holder(data):
        locks = [lock for lock in data["locks"] if lock["kind"] == "Python GIL" and lock["sites"]]
        names = {thread["tid"]: thread["name"] for thread in data["threads"]}
        return locks and (names.get(locks[0]["owner"]), locks[0]["sites"][0]["function"])
    pid = spawn(runtime / "python3", TARGETS, "gil", ready=True).pid
    need_perf(report(pid, 0.1))
    data = report_when(pid, lambda data: holder(data) == ("adder", "tick"))
    assert "lock_contention" in kinds(data)  # on a busy machine, a lack of CPUs comes first


def profile(spawn, work, runtime, target, is_enough):
    """The stacks of a busy target's CPU samples."""
    pid = spawn(runtime / "python3", TARGETS, target, ready=True).pid
    need_perf(report(pid, 0.1))
    with recorded(pid, work / "recording") as until:
        return until(lambda recording: is_enough(recording.samples)).samples


def in_function(samples, function):
    return [frames for frames in samples if function in functions(frames)]


@on_each("python3")
def test_no_chain_of_tiny_functions_is_made_up(runtime, spawn, work):
    lines = TARGETS.read_text().splitlines()
    samples = profile(spawn, work, runtime, "tiny",
                      lambda samples: len(in_function(samples, "alternate")) >= 50)
    for frames in map(in_python, in_function(samples, "alternate")):
        own = frames[:functions(frames).index("alternate") + 1]
        for callee, caller in zip(own, own[1:]):
            assert f"{callee['function']}()" in lines[caller["line"] - 1], frames


@on_each("python3")
def test_a_library_is_shown_only_under_its_caller(runtime, spawn, work):
    def merged(samples):
        return [frames for frames in samples
                if in_python(frames) and frames[0]["module"].startswith("libz")]
    samples = profile(spawn, work, runtime, "library",
                      lambda samples: len(merged(samples)) >= 5 and in_function(samples, "count"))
    assert {functions(frames)[0] for frames in merged(samples)} == {"squeeze"}


@on_each("python3")
def test_cpu_time_is_not_given_to_a_later_sleep(runtime, spawn, work):
    samples = profile(spawn, work, runtime, "bursts",
                      lambda samples: len(in_function(samples, "count")) >= 15)
    # It does run there, for microseconds. Samples that are handled together share one reading.
    readings = [frames for frames, _ in itertools.groupby(samples)]
    assert len(in_function(readings, "nap")) <= 1
    assert not [frames for frames in samples if not frames[0].get("function")
                and frames[0]["module"].startswith(("python3", "libpython"))]


@on_each("python3")
def test_the_cycle_collector_has_a_frame(runtime, spawn, work):
    def collecting(samples):
        return [frames for frames in samples if frames[0].get("function") == "[gc]"]
    samples = profile(spawn, work, runtime, "collect", lambda samples: len(collecting(samples)) > 3)
    assert {functions(frames)[0] for frames in collecting(samples)} == {"collect"}


@pytest.mark.parametrize("name", ["python3", "python3.11"])
def test_a_program_that_is_only_named_python(name, spawn, work):
    program = shutil.copy(built("gcc", None, "-O2"), work / name)
    data = report_when(spawn(program, "pool:2", ready=True).pid,
                       lambda data: any(wait["site"] for wait in data["waits"]))
    assert "python" not in missing(data)
