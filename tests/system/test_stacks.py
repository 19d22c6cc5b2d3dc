"""Stacks, names and the runtimes that they tell apart."""

import os
import pathlib
import random
import re
import shutil
import subprocess

import pytest
from pytest import approx
from support import (ENV, PROGRAMS, THREADTOP, WORKLOAD, build, first_finding, is_parked, kinds,
                     need, need_perf, output, report, retried, run, wait_until)


def folded(pid, seconds=1, **options):
    """{frames from the root on: seconds}"""
    lines = output("-p", pid, "--folded", "--duration", seconds, **options).splitlines()
    stacks = {tuple(line.rpartition(" ")[0].split(";")): int(line.rpartition(" ")[2]) / 1e6
              for line in lines}
    assert len(stacks) == len(lines)
    return stacks


def text_of(stacks):
    return "\n".join(";".join(frames) for frames in stacks)


@pytest.fixture
def frames(spawn, work):
    """Builds and starts frames.cc; `prepare` is given the binary first."""
    def start(*flags, prepare=None, args=()):
        binary = build("g++", "frames.cc", work / "frames", "-pthread", *flags)
        if prepare:
            prepare(binary)
        process = spawn(binary, *args, ready=True, stdin=subprocess.PIPE)
        wait_until(lambda: is_parked(process.pid))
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
    pid = frames("-g", *flags.split()).pid
    ours = [stack[1:-1][::-1] for stack in folded(pid) if "[no stack]" not in stack]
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
    assert "recurse" in text_of(folded(pid))
    assert counters() == before


def test_names_lines_and_inlined_calls(frames):
    data = first_finding(frames("-O2", "-g").pid, "lock_contention")
    lock, = data["locks"]
    assert lock["name"] == "bank::table+0x40"
    lines = (PROGRAMS / "frames.cc").read_text().split("\n")
    site, = lock["sites"]
    assert site["function"] == "bank::inlined_step" and "// the wait" in lines[site["line"] - 1]


def test_a_value_of_two_proves_nothing(frames):
    data = report(frames("-O2").pid)
    assert len(data["locks"]) == 1
    assert data["findings"][kinds(data).index("futex_wait")]["threads"] == approx(1, abs=0.1)


def test_stripped_code_shows_module_and_offset(frames):
    process = frames("-O2", "-s")
    assert re.search(r";frames\+0x[0-9a-f]+;", text_of(folded(process.pid)))
    assert re.fullmatch(r"frames\+0x[0-9a-f]+", report(process.pid)["locks"][0]["name"])


def split_debug(binary, debug):
    debug.parent.mkdir(parents=True, exist_ok=True)
    output("--only-keep-debug", binary, debug, program="objcopy")
    output("--strip-all", binary, program="objcopy")


def test_a_debug_file_beside_the_program(frames, work):
    def prepare(binary):
        split_debug(binary, work / ".debug/frames.debug")
        output(f"--add-gnu-debuglink={work}/.debug/frames.debug", binary, program="objcopy")
    data = report(frames("-O2", "-g", prepare=prepare).pid)
    assert data["locks"][0]["sites"][0]["file"] == "frames.cc"


def test_a_container_with_a_debug_file_by_build_id(spawn, work):
    """In its own PID, mount and network namespaces, under a root that has nothing else."""
    need("unshare")
    enter = ["unshare", "--map-root-user", "--pid", "--mount", "--net", "--kill-child"]
    if run(*enter[1:], "true", program="unshare").returncode:
        pytest.skip("namespaces are not allowed here")
    binary = build("gcc", None, work / "app", "-O2", "-g", "-static", "-Wl,--build-id=0xabcdef12")
    split_debug(binary, work / "usr/lib/debug/.build-id/ab/cdef12.debug")
    outer = spawn(*enter, f"--root={work}", "/app", "pool:3", "deadlock:2", "sleepy:1", ready=True)
    pid, = output("-P", outer.pid, program="pgrep").split()
    data = first_finding(pid, "deadlock")
    names = {thread["tid"]: thread["name"] for thread in data["threads"]}
    assert sorted(names[tid] for tid in data["findings"][0]["tids"]) == ["deadlock-0", "deadlock-1"]
    ledger, = [lock for lock in data["locks"] if lock["name"] == "ledger_lock"]
    assert names[ledger["owner"]] == "holder-0" and ledger["sites"][0]["file"] == "locks.c"


@pytest.mark.threaded
def test_deleted_files_and_a_library_loaded_later(frames, spawn, work):
    library = build("g++", "frames.cc", work / "late.so", "-O2", "-shared", "-fPIC", "-DLIBRARY")
    process = frames("-O2", args=[library])
    watcher = spawn(THREADTOP, "-p", process.pid, "--folded", "--duration", 2)
    wait_until(lambda: "libc.so" in pathlib.Path(f"/proc/{watcher.pid}/maps").read_text()
               and str(work / "frames") in pathlib.Path(f"/proc/{watcher.pid}/maps").read_text())
    process.stdin.write("\n")
    process.stdin.flush()
    assert "main;wait_in_library;" in watcher.stdout.read()
    library.unlink()
    (work / "frames").unlink()
    (work / "frames").write_text("another file")
    assert "main;wait_in_library;" in text_of(folded(process.pid))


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
    data = first_finding(frames("-O2", "-g", prepare=damage).pid, "lock_contention", 0.7)
    assert data["locks"][0]["waiters"] == approx(3, abs=0.3)


def test_folded_stacks_weigh_all_states_by_time(workload):
    pid = workload("spin pool:2 sleepy:1")
    stacks = folded(pid, 2)

    def seconds(word):
        return sum(value for frames, value in stacks.items() if any(word in f for f in frames))
    assert {frames[0] for frames in stacks} <= {"running", "runnable", "futex", "sleep"}
    assert sum(stacks.values()) == approx(12, rel=0.05)
    assert seconds("await_job") == approx(4, rel=0.1)
    assert seconds("[mutex ledger_lock]") == approx(2, rel=0.1)
    need_perf(report(pid, 0.5))
    assert seconds("crunch") + seconds("runnable") == approx(2, rel=0.1)
    assert "thread_main;spin;crunch" in text_of(stacks)


def test_the_malloc_lock(workload):
    pid = workload("malloc:8", env={**ENV, "MALLOC_ARENA_MAX": "1"})
    retried(lambda: assert_has_lock(report(pid, 2), "malloc lock"))


def assert_has_lock(data, kind):
    assert kind in [lock["kind"] for lock in data["locks"]], data["waits"]


@pytest.fixture(scope="module")
def runtimes(tmp_path_factory):
    """The command line of each runtime's program, built when first asked for."""
    place = tmp_path_factory.mktemp("runtimes")

    def command(name):
        if name == "python":
            return ["/usr/bin/python3", PROGRAMS / "contend.py"]
        if name == "java":
            need("javac", "java")
            output("-d", place, PROGRAMS / "Contend.java", program="javac")
            return ["java", "-cp", place, "Contend"]
        return [build("rustc", "contend.rs", place / "rust", "-O", "-g")]
    return command


@pytest.mark.parametrize("name, kind", [("java", "Java monitor"), ("python", "Python GIL"),
                                        ("rust", "mutex")])
def test_contention_in_a_runtime(spawn, runtimes, name, kind):
    command = runtimes(name)
    idle = spawn(*command, 0, ready=True)
    assert kinds(first_finding(idle.pid, "idle", 3)) == ["idle"]
    busy = spawn(*command, 6, ready=True)

    def check():
        data = first_finding(busy.pid, "lock_contention", 3)
        waiters = data["findings"][0]["threads"]
        assert waiters > 3 and waiters + data["states"]["runnable"] == approx(5, abs=0.8)
        assert data["locks"][0]["kind"] == kind
        if name == "rust":
            assert data["locks"][0]["name"] == "contend::LEDGER"
            assert data["locks"][0]["sites"][0]["function"] == "contend::post_entry"
    retried(check)


def test_go_says_what_cannot_be_seen(spawn, work):
    need("go")
    output("build", "-o", work / "go", PROGRAMS / "contend.go", program="go",
           env={**ENV, "GOCACHE": str(work / "cache"), "HOME": str(work), "GOPROXY": "off"})
    data = report(spawn(work / "go", ready=True).pid)
    assert "goroutines" in [missing["source"] for missing in data["missing"]]
    assert "goroutines cannot be seen" in data["findings"][0]["summary"]


@pytest.mark.parametrize("where, finding", [("critical", "lock_contention"),
                                            ("barrier", "barrier_wait")])
def test_openmp(spawn, work, where, finding):
    binary = build("g++", "openmp.cc", work / "openmp", "-O2", "-fopenmp")
    pid = spawn(binary, where, ready=True, env={**ENV, "OMP_WAIT_POLICY": "passive"}).pid
    lock = first_finding(pid, finding)["locks"][0]
    assert lock["kind"] == f"OpenMP {where}" and lock["waiters"] == approx(3, abs=0.4)


@pytest.mark.parametrize("compiler, flags", [("gcc", "-m32"), ("musl-gcc", ""),
                                             ("musl-gcc", "-static")])
def test_other_c_libraries(spawn, work, compiler, flags):
    need(compiler)
    (work / "probe.c").write_text("#include <errno.h>\nint main(void) { return 0; }")
    if run(*flags.split(), "probe.c", program=compiler, cwd=work).returncode:
        pytest.skip(f"{compiler} {flags} cannot build here")
    binary = build(compiler, None, work / "other", "-O2", "-g", *flags.split())

    def start(parts):
        return spawn(binary, *parts.split(), ready=True).pid
    first_finding(start("pool sem join epoll select accepted"), "idle")
    lock = first_finding(start("sleepy:3 pool"), "lock_contention")["locks"][0]
    assert (lock["name"], lock["kind"]) == ("ledger_lock", "mutex")
    first_finding(start("recursive abandoned:2"), "lock_abandoned")
    assert first_finding(start("rwlock:4"), "lock_contention")["locks"][0]["kind"] == "rwlock"
    assert first_finding(start("tcp:1"), "network_wait")["waits"][0]["syscall"] == "read"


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
    text = screen.until("3.00 [mutex ledger_lock] ← post_entry ← contend ← thread_main")
    assert text.index("[mutex") < text.index("5.00 [condvar (idle)] ← await_job")
    screen.press("t", "m", "m")
    text = screen.until("3.00 thread_main → contend → post_entry → [mutex ledger_lock]")
    assert "held up, top-down" in text and "await_job" not in text
    screen.press("Enter")
    frames = r"post_entry \(locks.c:\d+\)\n +\| pthread_mutex_lock"
    screen.until(lambda text: re.search(frames, text))
