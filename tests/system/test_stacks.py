"""Stacks and names."""

import os
import pathlib
import random
import re
import shutil
import subprocess

import pytest
from metering import after, folded, parse_folded, watching
from pytest import approx
from support import (ENV, PROGRAMS, THREADTOP, WORKLOAD, built, has_names, has_sites, kinds,
                     lock_named, need, need_perf, output, parked, report_when, run)
from tolerance import measured, near


def shows(*parts):
    return lambda text: all(part in text for part in parts)


def text_of(stacks):
    return "\n".join(";".join(frames) for frames in stacks)


@pytest.fixture
def frames(spawn, work):
    """Builds and starts frames.cc; `prepare` is given the binary first."""
    def start(*flags, prepare=None, args=()):
        binary = work / "frames"
        shutil.copy(built("g++", "frames.cc", "-pthread", *flags), binary)
        if prepare:
            prepare(binary)
        process = spawn(binary, *args, ready=True, stdin=subprocess.PIPE)
        parked(process.pid)
        return process
    return start


def own_frames(names):
    """The program's own functions, without their parameters: libraries' have many aliases."""
    own = "recurse|post|inlined_step|with_alloca|.*_stale_frames|in_handler|interrupted|bare_futex"
    return [found[1] for name in names
            if (found := re.match(rf"(?:void )?(?:bank::)?({own}|main)\b", name))]


@pytest.mark.parametrize("flags", ["-O2", "-O0", "-O2 -fno-omit-frame-pointer", "-O2 -static"])
def test_stacks_agree_with_eu_stack(frames, flags):
    need("eu-stack")
    pid = frames(*flags.split(), "-g").pid
    stacks = folded(pid, lambda text: text.count("\n") - text.count("[no stack]") >= 6)
    ours = [stack[1:-1][::-1] for stack in stacks if "[no stack]" not in stack]
    listing = run("-i", "-p", pid, program="eu-stack", env={**ENV, "DEBUGINFOD_URLS": ""}).stdout
    theirs = [re.findall(r"^#\d+ +0x\w+ ?(.*)", part, re.M) for part in listing.split("TID ")[1:]]
    assert len(ours) == len(theirs) == 6

    whole = 0
    for stack in ours:
        mine = own_frames(stack)
        cut = stack[-1] == "[cut off]"
        assert mine
        assert any(own_frames(other)[:len(mine)] == mine if cut else own_frames(other) == mine
                   for other in theirs), (stack, theirs)
        whole += not cut
    # The exception is the frame with alloca, where the frame pointer has not been saved.
    assert whole >= 5, ours


def test_the_target_is_not_disturbed(frames):
    pid = frames("-O2", "-g").pid

    def counters():
        return [path.read_text() for path in pathlib.Path(f"/proc/{pid}/task").glob("*/schedstat")]
    before = counters()
    folded(pid, shows("recurse"))
    assert counters() == before


def test_names_lines_and_inlined_calls(frames):
    data = report_when(frames("-O2", "-g").pid, has_names)
    lock, = data["locks"]
    assert lock["name"] == "bank::table+0x40"
    lines = (PROGRAMS / "frames.cc").read_text().split("\n")
    site, = lock["sites"]
    assert site["function"] == "bank::inlined_step" and "// the wait" in lines[site["line"] - 1]


def test_a_futex_value_of_two_is_not_taken_for_a_mutex(frames):
    data = report_when(frames("-O2").pid, has_sites, interval=1)
    assert len(data["locks"]) == 1
    assert data["findings"][kinds(data).index("futex_wait")]["threads"] == approx(1, abs=0.1)


def test_stripped_code_shows_module_and_offset(frames):
    process = frames("-O2", "-s")
    folded(process.pid, lambda text: re.search(r";frames\+0x[0-9a-f]+;", text))
    lock, = report_when(process.pid, has_names)["locks"]
    assert re.fullmatch(r"frames\+0x[0-9a-f]+", lock["name"])


def split_debug(binary, debug):
    debug.parent.mkdir(parents=True, exist_ok=True)
    output("--only-keep-debug", binary, debug, program="objcopy")
    output("--strip-all", binary, program="objcopy")


def test_a_debug_file_beside_the_program(frames, work):
    def prepare(binary):
        split_debug(binary, work / ".debug/frames.debug")
        output(f"--add-gnu-debuglink={work}/.debug/frames.debug", binary, program="objcopy")
    data = report_when(frames("-O2", "-g", prepare=prepare).pid, has_sites)
    assert data["locks"][0]["sites"][0]["file"] == "frames.cc"


def test_a_container_with_a_debug_file_by_build_id(spawn, work):
    """In its own PID, mount and network namespaces, under a root that has nothing else."""
    need("unshare")
    enter = ["unshare", "--map-root-user", "--pid", "--mount", "--net", "--kill-child"]
    if run(*enter[1:], "true", program="unshare").returncode:
        pytest.skip("namespaces are not allowed here")
    binary = work / "app"
    shutil.copy(built("gcc", None, "-O2", "-g", "-static", "-Wl,--build-id=0xabcdef12"), binary)
    split_debug(binary, work / "usr/lib/debug/.build-id/ab/cdef12.debug")
    outer = spawn(*enter, f"--root={work}", "/app", "pool:3", "deadlock:2", "sleepy:1", ready=True)
    pid, = output("-P", outer.pid, program="pgrep").split()
    data = report_when(pid, lambda data: kinds(data)[0] == "deadlock" and has_sites(data)
                       and lock_named(data, "ledger_lock"))
    names = {thread["tid"]: thread["name"] for thread in data["threads"]}
    assert sorted(names[tid] for tid in data["findings"][0]["tids"]) == ["deadlock-0", "deadlock-1"]
    ledger = lock_named(data, "ledger_lock")
    assert names[ledger["owner"]] == "holder-0" and ledger["sites"][0]["file"] == "locks.c"


@pytest.mark.threaded
def test_deleted_files_and_a_library_loaded_later(frames, work):
    library = work / "late.so"
    shutil.copy(built("g++", "frames.cc", "-O2", "-shared", "-fPIC", "-DLIBRARY"), library)
    process = frames("-O2", args=[library])
    with watching(process.pid, work / "run") as watch:
        watch.until(has_sites)
        print(file=process.stdin, flush=True)
        watch.until_output("--folded", shows("main;wait_in_library;"))
    library.unlink()
    (work / "frames").unlink()
    (work / "frames").write_text("another file")
    folded(process.pid, shows("main;wait_in_library;"))


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_binary_gives_fewer_names(frames, seed):
    def damage(binary):
        """All that the program does not need in order to run."""
        data = bytearray(binary.read_bytes())
        segments = re.findall(r"LOAD +(0x\w+) \S+ \S+ (0x\w+)",
                              output("-lW", binary, program="readelf"))
        loaded = max(int(offset, 16) + int(size, 16) for offset, size in segments)
        chance = random.Random(seed)
        for _ in range(300 * seed):
            data[chance.randrange(loaded, len(data))] = chance.randrange(256)
        binary.write_bytes(data if seed else data[:loaded + 1000])
    data = report_when(frames("-O2", "-g", prepare=damage).pid, has_sites)
    assert kinds(data)[0] == "lock_contention"
    assert data["locks"][0]["waiters"] == approx(3, abs=0.3)


def test_folded_stacks_weigh_all_states_by_time(workload, work):
    pid = workload("pool:2 sleepy:1 spin")
    data = report_when(pid, has_sites)
    need_perf(data)

    def measure():
        (work / "run").unlink(missing_ok=True)
        with watching(pid, work / "run") as watch:
            watch.until_output("--folded", shows("await_job", "ledger_lock", "spin;crunch"))
            watch.until(after(1))
        stacks = parse_folded(output("--replay", work / "run", "--folded"))
        length = watch.report()["seconds"]

        def threads(*words):
            return sum(seconds for frames, seconds in stacks.items()
                       if any(word in ";".join(frames) for word in words)) / length
        assert {frames[0] for frames in stacks} <= {"running", "runnable", "futex", "sleep"}
        assert "thread_main;spin;crunch" in text_of(stacks)
        assert threads("") == approx(6, rel=0.05)
        assert threads("await_job") == approx(2, rel=0.1)
        assert threads("[mutex ledger_lock]") == approx(1, rel=0.1)
        near("threads in crunch", threads("crunch", "runnable"), 1, 0.1)
    measured(measure)


def test_nothing_asks_the_network_for_symbols(spawn, work):
    need("strace")
    shutil.copy(WORKLOAD, work / "bare")
    output("--strip-all", work / "bare", program="objcopy")
    pid = spawn(work / "bare", "sleepy", ready=True).pid
    calls = "trace=connect,ptrace,kill,tgkill,process_vm_writev"
    env = {**ENV, "DEBUGINFOD_URLS": "file:///nonexistent", "ASAN_OPTIONS": "detect_leaks=0"}
    output("-f", "-o", work / "calls", "-e", f"{calls},openat", THREADTOP, "-p", pid,
           "--duration", 0.7, program="strace", env=env)
    log = (work / "calls").read_text()
    assert f"/proc/{pid}/task" in log and "debuginfod_client" not in log
    assert not re.search(r"\b(connect|ptrace|kill|tgkill|process_vm_writev)\(|O_WRONLY|O_RDWR", log)
    assert os.path.exists(f"/proc/{pid}")


@pytest.mark.threaded
def test_the_stacks_view(watch):
    screen = watch("sleepy:3 pool:5 spin")
    screen.press("4")
    text = screen.until(lambda text: re.search(
        r"3\.00 post_entry \(locks.c:\d+\) \[mutex ledger_lock\] ← contend ← thread_main", text))
    assert text.index("[mutex") < text.index("5.00 await_job (locks.c:")
    assert "[condvar (idle) work] ← thread_main" in text
    screen.press("t", "m", "m")
    text = screen.until("3.00  → contend → post_entry → [mutex ledger_lock]")
    assert "1.00  → hold_asleep → nap → [timer]" in text
    assert "held up, top-down" in text and "await_job" not in text
    screen.press("Enter")
    frames = r"post_entry \(locks.c:\d+\)\n +\| pthread_mutex_lock"
    screen.until(lambda text: re.search(frames, text))
