"""Native stacks. The truth is eu-stack, which stops each thread and so has its link register."""

import os
import re

import pytest
from arm_programs import LEAF_BUILDS, TRIXIE_LIBRARIES, TRIXIE_LOADER
from python_recording import Recording

EU_STACK = f"{TRIXIE_LOADER} --library-path {TRIXIE_LIBRARIES} /trixie/bin/eu-stack -i -m -s"
LINE = re.compile(r"^#\d+ +0x\w+ ?(\S*) - (\S+).*(?:\n +\S+?:(\d+))?", re.M)
# Nothing proves these threads' callers. Stale frames can fit as well as the true one.
UNPROVABLE = {"variable_frame", "by_pointer"}
AMBIGUOUS = {"stale_frames"}


def true_stacks(guest, pid):
    """For each thread: the function, the module and the line of each frame."""
    # It fails on the thread that is in a signal handler.
    _, *parts = guest.run(f"{EU_STACK} -p {pid} 2>/dev/null || :").split("TID ")
    return {int(part.split(":")[0]): [(function, os.path.basename(module), int(line or 0))
                                      for function, module, line in LINE.findall(part)]
            for part in parts}


def read_stacks(guest, pid, may_be_cut=()):
    """Each thread's stack by its id, once those that should be whole are; and the threads' names.
    """
    guest.until_parked(pid)
    listing = guest.run(f"cd /proc/{pid}/task && grep . */comm /dev/null; cd /tmp")
    names = {int(tid): name for tid, name in re.findall(r"(\d+)/comm:(.*)", listing)}

    def lacking(path):
        recording = Recording(path)
        stacks.update({tid: recording.stacks.get(recording.waits.get(tid, {}).get("stack"))
                       for tid in names})
        return {names[tid]: stack for tid, stack in stacks.items()
                if not stack or (stack["cut"] and names[tid] not in may_be_cut)}
    stacks = {}
    guest.recording_when(pid, lacking, lambda lacking: not lacking)
    return stacks, names


def check_against(stack, truth, source):
    """Libraries' functions have many aliases, so only those of `source` are compared by name."""
    frames = stack["frames"]
    functions = [frame.get("function") for frame in frames]
    if "[signal]" in functions:
        frames = frames[:functions.index("[signal]")]
    elif not stack["cut"]:
        assert len(frames) == len(truth), (functions, truth)
    assert len(frames) <= len(truth)
    for frame, (function, module, line) in zip(frames, truth):
        assert frame["module"] == module, (frame, truth)
        if source in frame.get("file", ""):
            assert frame["function"] == function.split(".")[0], (frame, truth)
            assert frame.get("line", 0) in (0, line), (frame, truth)


@pytest.mark.parametrize("build", LEAF_BUILDS)
def test_waits_in_leaf_functions(guest, build):
    with guest.target(f"/built/{build}") as (pid, _):
        stacks, names = read_stacks(guest, pid, UNPROVABLE | AMBIGUOUS)
        truth = true_stacks(guest, pid)
    for tid, stack in stacks.items():
        check_against(stack, truth[tid], "leaf_waits.c")
    by_name = {names[tid]: stack["frames"] for tid, stack in stacks.items()}
    assert len(by_name) == 13
    for name in UNPROVABLE:
        assert [frame["function"] for frame in by_name[name]] == ["syscall"]
    assert by_name["bare_futex"][1]["function"] == "inlined_wait"
    assert by_name["bare_futex"][1]["line"]
    assert by_name["two_calls"][1]["function"] == "two_calls"
    assert not by_name["two_calls"][1].get("line")
    own = [frame["function"] for frame in by_name["interrupted"] if frame.get("line")]
    assert own == ["in_handler", "interrupted", "start_interrupted"]


@pytest.mark.parametrize("workload", ["workload", "/built/workload"])
def test_every_kind_of_wait_has_a_whole_stack(guest, workload):
    parts = ("pool:1 sem:1 join barrier deadlock epoll select accept pipefull:1 "
             "pipeempty tcp:1 unix flock:1 fcntl stdio")
    with guest.target(f"{workload} {parts}") as (pid, _):
        # That thread's function is called through a pointer, and calls an exported leaf.
        stacks, _ = read_stacks(guest, pid, may_be_cut={"flock-0"})
        truth = true_stacks(guest, pid)
    for tid, stack in stacks.items():
        check_against(stack, truth[tid], "tests/workload/")


def test_samples_of_a_running_thread_are_whole(guest):
    def in_vdso(samples):
        return [frames for frames in samples if frames[0]["module"] == "[vdso]"]
    with guest.target("/built/clock_loop") as (pid, _):
        samples = guest.recording_when(
            pid, lambda path: Recording(path).samples,
            lambda samples: len(samples) >= 100 and in_vdso(samples))
    for frames in samples:
        own = [frame["function"] for frame in frames if "clock_loop.c" in frame.get("file", "")]
        assert own == ["read_clock", "main"] or frames[0].get("function") == "main", frames
        assert frames[-1]["function"] == "_start", frames
