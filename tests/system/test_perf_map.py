"""Names from /tmp/perf-PID.map, and stacks through the code that it lists."""

import os
import pathlib
import platform
import shutil

import pytest
from metering import folded
from support import (PROGRAMS, built, missing, need, need_perf, need_root, parked, report,
                     report_when)

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="it takes x86-64")

WITH_MAP = ["--perf-basic-prof", "--interpreted-frames-native-stack"]
OTHER_USER = 61002


def map_of(pid):
    return pathlib.Path(f"/tmp/perf-{pid}.map")


@pytest.fixture
def start(spawn):
    """Starts a program that may write a perf map, and removes that at the end."""
    pids = []

    def start(*command):
        pids.append(spawn(*command, ready=True).pid)
        return pids[-1]
    yield start
    spawn.kill_all()
    for pid in pids:
        map_of(pid).unlink(missing_ok=True)


@pytest.fixture
def tiny_jit(start):
    return lambda mode="framed": parked(start(built("gcc", "tiny_jit.c", "-O2"), mode))


@pytest.fixture
def node(start):
    need("node")
    return lambda function, *flags: start("node", *flags, PROGRAMS / "blocked_or_busy.js", function)


def stack_with(pid, function):
    """The frames of a stack that has the function, from the outermost in."""
    stacks = folded(pid, lambda text: f";{function};" in text)
    return next(list(stack[1:-1]) for stack in stacks if function in stack)


def up_to_park(pid):
    stack = stack_with(pid, "park")
    return stack[:stack.index("park")]


def test_a_stack_goes_through_listed_code_and_back_into_native_code(tiny_jit):
    stack = up_to_park(tiny_jit())
    assert stack[-3:] == ["main", "jit_outer", "jit_inner"]
    assert stack[0] == "_start"


def test_code_without_a_frame_pointer_ends_the_stack(tiny_jit):
    assert up_to_park(tiny_jit("frameless")) == ["[cut off]", "jit_inner"]


def leave_from_earlier_process(path):
    os.utime(path, (0, path.stat().st_mtime - 3600))


def give_away(path):
    need_root()
    os.chown(path, OTHER_USER, OTHER_USER)


def replace_with_fifo(path):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize("spoil", [leave_from_earlier_process, give_away, replace_with_fifo])
def test_a_map_that_is_not_the_processs_own_is_ignored(tiny_jit, spoil):
    pid = tiny_jit()
    spoil(map_of(pid))
    assert up_to_park(pid) == ["[cut off]", "[jit]"]


def test_a_link_to_another_map_is_ignored(tiny_jit, work):
    pid = tiny_jit()
    map_of(pid).symlink_to(shutil.move(map_of(pid), work / "perf-1.map"))
    assert up_to_park(pid) == ["[cut off]", "[jit]"]


def test_a_containers_map_is_found_by_its_inner_pid(spawn, work):
    need_root()
    need("unshare")
    shutil.copy(built("gcc", "tiny_jit.c", "-O2", "-static"), work)
    (work / "tmp").mkdir()
    outer = spawn("unshare", "--pid", "--fork", "--kill-child", "--root", work, "/tiny_jit",
                  "framed", ready=True).pid
    pid = int(pathlib.Path(f"/proc/{outer}/task/{outer}/children").read_text())
    assert (work / "tmp/perf-1.map").exists()
    assert up_to_park(parked(pid))[-3:] == ["main", "jit_outer", "jit_inner"]


def test_a_busy_javascript_function_is_the_hot_one(node):
    pid = node("crunch", "--perf-basic-prof")
    need_perf(report(pid, 0.2))
    data = report_when(pid, lambda data: data["hotspots"] and (
        data["hotspots"][0]["function"] == "crunch"))
    assert data["hotspots"][0]["file"].endswith("blocked_or_busy.js")
    assert not missing(data)


@pytest.mark.parametrize("function", ["waitForever", "runChild", "readFifo"])
def test_a_blocked_thread_shows_its_javascript_callers(node, work, function):
    os.mkfifo(work / "fifo")
    stack = stack_with(node(function, *WITH_MAP), function)
    assert stack[stack.index(function) - 1] == "handleRequest"
    assert stack[0] == "_start"


def test_a_regular_expression_is_shown_without_its_pattern(node):
    pid = node("matchForever", *WITH_MAP)
    need_perf(report(pid, 0.2))
    stacks = folded(pid, lambda text: "[RegExp]" in text)
    assert "private_word" in map_of(pid).read_text()
    assert "private_word" not in str(stacks)


@pytest.mark.parametrize("function", ["crunch", "waitForever"])
def test_without_a_map_the_report_says_how_node_writes_one(node, function):
    pid = node(function)
    need_perf(report(pid, 0.2))
    data = report_when(pid, lambda data: "perf_map" in missing(data))
    assert "node --perf-basic-prof" in missing(data)["perf_map"]


def test_without_a_map_the_advice_for_another_jit_is_general(tiny_jit):
    pid = tiny_jit()
    map_of(pid).unlink()
    data = report_when(pid, lambda data: "perf_map" in missing(data), "--held-in", "park")
    assert "node" not in missing(data)["perf_map"]
