"""The reader of Go, on live programs. The truth is runtime.Stack, and what the programs say."""

import collections
import contextlib
import fcntl
import hashlib
import json
import os
import pathlib
import re
import shutil
import subprocess
import tempfile

import pytest
from dumps import dump
from runtimes import on_each
from support import (BUILD, ENV, PROGRAMS, THREADTOP, Process, missing, need, need_perf, need_root,
                     output, parked, recorded_text, refreshes, report, report_when, run, wait_until)

STRIPPED = "-ldflags=-s -w"
# The flags of each kind of build, and whether it takes cgo.
BUILDS = {
    "plain": ([], False),
    "stripped": ([STRIPPED], False),
    "pie": (["-buildmode=pie", STRIPPED], False),
    "external": (["-ldflags=-linkmode=external"], True),
    "external-pie": (["-buildmode=pie", f"{STRIPPED} -linkmode=external"], True),
}
Frame = collections.namedtuple("Frame", "function file line")


def go_built(runtime, source, flags=(), cgo=False):
    """Like support.built, for one installation."""
    if cgo:
        need("gcc")
    go = runtime / "go"
    key = [go, go.stat().st_mtime, flags, cgo, PROGRAMS, (PROGRAMS / source).read_text()]
    place = BUILD / "programs" / hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    place.mkdir(parents=True, exist_ok=True)
    target = place / pathlib.Path(source).stem
    env = {**ENV, "GOCACHE": str(BUILD / "go-cache"), "HOME": str(place), "GOPROXY": "off",
           "GOTOOLCHAIN": "local", "CGO_ENABLED": str(int(cgo)), "CC": "gcc"}
    with open(place / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (place / "done").exists():
            # With no limit on time: the first build of each kind compiles the standard library.
            assert Process([go, "build", *flags, "-o", target, PROGRAMS / source],
                           env=env).wait() == 0
            (place / "done").touch()
    return target


class Recording:
    """`readings` has each reading of the runtime, with its `groups`. `waits` has the last stack of
    each blocked thread, and `samples` those of the CPU samples. A stack is a list of frames."""

    def __init__(self, path):
        text = recorded_text(path)
        self.frames, self.stacks, self.cut = {}, {None: []}, set()
        self.readings, self.waits, self.samples = [], {}, []
        pending = []
        for line in map(json.loads, text.split(b"\n")[:-1]):
            kind = next(iter(line))
            if kind == "new_frame":
                self.frames[line[kind]] = line
            elif kind == "new_stack":
                self.stacks[line[kind]] = [self.frames[number] for number in line["frames"]]
                if line["cut"]:
                    self.cut.add(line[kind])
            elif kind == "runtime":
                pending.append({"total": 0, "read": 0, "gc_pause": 0, **line, "groups": []})
            elif kind == "goroutines":
                pending[-1]["groups"].append({"count": line[kind], **self.with_frames(line)})
            elif kind in ("thread", "detail") and line.get("stack"):
                self.waits[line[kind]] = self.with_frames(line)
            elif kind == "cpu_sample":
                self.samples.append(self.with_frames(line))
            elif kind == "sample":
                self.readings += pending
                pending = []

    def with_frames(self, line):
        frames = self.stacks[line.get("stack")]
        return {**line, "frames": frames, "cut": line.get("stack") in self.cut,
                "functions": [frame.get("function") for frame in frames]}

    @property
    def last(self):
        return self.readings[-1] if self.readings else {"groups": [], "total": 0}


@contextlib.contextmanager
def recording(pid, directory, before=(), program=THREADTOP):
    """Yields a function that returns the first Recording to meet a condition."""
    path = directory / "recording.gz"
    watcher = Process([*before, program, "-p", pid, "--record", path, "--quiet"], cwd=directory)

    def until(condition):
        def check():
            so_far = Recording(path)
            return condition(so_far) and so_far
        return wait_until(check, lambda: f"not in {str(Recording(path).last)[:8000]}")
    try:
        yield until
        watcher.terminate()
        assert watcher.wait() == 0
    finally:
        watcher.kill()
        watcher.wait()


def under(function, entries):
    return [entry for entry in entries if function in entry["functions"]]


def count(groups):
    return sum(group["count"] for group in groups)


def visible(frames):
    """The frames that runtime.Stack prints whatever its version, as far as it prints them."""
    return tuple(frame for frame in frames
                 if not frame.function.startswith("runtime.") and frame.function != "panic")[:40]


def dumped_goroutines(text):
    """Counts runtime.Stack's goroutines by reason and stack, without the one that called it."""
    counts = collections.Counter()
    for block in text.strip().split("\n\n")[1:]:
        reason = re.match(r"goroutine \d+ \[([^,\]]+)", block)[1]
        calls = re.findall(r"^(\S+)\(.*\)\n\t(\S+):(\d+)", block.split("\ncreated by")[0], re.M)
        counts[reason, visible(Frame(name, file, int(line)) for name, file, line in calls)] += 1
    return counts


def read_goroutines(groups):
    counts = collections.Counter()
    for group in groups:
        if not group.get("system") and "runtime.main" not in group["functions"]:
            frames = (Frame(frame["function"], frame["file"], frame["line"])
                      for frame in group["frames"])
            counts[group.get("reason") or group["state"], visible(frames)] += group["count"]
    return counts


def is_complete(so_far):
    """Whether go_parked's descriptors have all been looked up, and its threads' stacks read."""
    groups = so_far.last["groups"]
    return (groups and all(group["frames"] for group in groups) and
            all("resource" in group for group in groups if group.get("reason") == "IO wait") and
            under("main.readPipe", so_far.waits.values()) and
            under("runtime.sysmon", so_far.waits.values()))


def check_objects(groups, facts, has_symbols):
    for function, waiters, kind, variable in [
            ("main.(*Store).Add", 9, "plain_lock", "store"),
            ("main.lockGlobal", 5, "plain_lock", "globalMutex"),
            ("main.readTable", 4, "rwlock", "table"),
            ("main.writeTable", 3, "rwlock", "table"),
            ("main.awaitGroup", 2, "latch", "group"),
            ("main.awaitCond", 3, "condvar", "cond"),
            ("main.worker", 8, "channel", "jobs")]:
        found = under(function, groups)
        assert count(found) == waiters, function
        assert {group["resource"] for group in found} == {kind}, function
        assert {group.get("address") for group in found} == {facts[variable]}, function
        name = f"main.{variable}" if has_symbols and variable != "store" else None
        assert {group.get("resource_name") for group in found} == {name}, function
    assert all(group["on_heap"] for group in under("main.(*Store).Add", groups))
    [merged] = under("main.ownChannel", groups)
    assert (merged["count"], merged["resource"], merged.get("address")) == (20, "channel", None)


def check_connections(groups, port):
    [outbound] = under("main.awaitReply", groups)
    assert (outbound["count"], outbound["resource"]) == (6, "outbound")
    assert outbound["resource_name"] == f"127.0.0.1:{port}"
    [accepted] = under("main.awaitRequest", groups)
    assert (accepted["count"], accepted["resource"], accepted["port"]) == (6, "accepted", port)
    assert "resource_name" not in accepted
    [listener] = under("main.serve", groups)
    assert listener["resource"] == "bound"


def check_frames(so_far):
    groups = so_far.last["groups"]
    [worker] = under("main.worker", groups)
    assert worker["functions"][0] == "runtime.gopark"
    assert worker["functions"][-3:] == ["main.takeJob", "main.inlinedTake", "main.worker"]
    assert [frame.get("inlined", False) for frame in worker["frames"][-3:]] == [True, True, False]
    assert {frame["language"] for frame in worker["frames"]} == {"go"}
    modules = {frame["function"]: frame["module"] for frame in so_far.frames.values()
               if frame.get("language") == "go"}
    assert modules["internal/poll.(*FD).Read"] == "internal/poll"
    assert modules["main.produce[...]"] == "main"
    [too_deep] = [group for group in groups if group["cut"]]
    assert too_deep["functions"][-1] == "main.recurse"
    [sysmon] = under("runtime.sysmon", so_far.waits.values())
    assert sysmon["functions"][-1] == "runtime.mstart"
    assert not sysmon["cut"]
    [reader] = under("main.readPipe", so_far.waits.values())
    assert reader["functions"][-1] == "main.readPipe"
    assert not reader["cut"]


def check_parked(so_far, directory, has_symbols):
    facts = json.loads((directory / "facts.json").read_text())
    reading = so_far.last
    assert read_goroutines(reading["groups"]) == dumped_goroutines(
        (directory / "stacks.txt").read_text())
    assert reading["total"] == reading["read"] == count(reading["groups"])
    assert reading["gc_pause"] == facts["gc_pause"]
    check_objects(reading["groups"], facts, has_symbols)
    check_connections(reading["groups"], facts["port"])
    check_frames(so_far)


@on_each("go")
@pytest.mark.parametrize("build", BUILDS)
def test_goroutines_equal_runtime_stack(spawn, work, runtime, build):
    flags, cgo = BUILDS[build]
    pid = spawn(go_built(runtime, "go_parked.go", flags, cgo), ready=True).pid
    with recording(pid, work) as until:
        check_parked(until(is_complete), work, has_symbols=STRIPPED not in " ".join(flags))


@on_each("go")
def test_waits_are_timed_and_nothing_is_missing(spawn, work, runtime):
    pid = spawn(go_built(runtime, "go_parked.go"), ready=True).pid
    with recording(pid, work) as until:
        so_far = until(lambda so_far: len(so_far.readings) >= 2)
    [first], [later] = (under("main.lockGlobal", so_far.readings[i]["groups"]) for i in (0, -1))
    assert "parked" not in first
    assert later["parked"] == 5
    assert later["longest"] > 0
    report_when(pid, lambda data: data["threads"] and "goroutines" not in missing(data))


@on_each("go")
def test_in_a_pid_namespace_as_another_user(spawn, runtime):
    need_root()
    need("setpriv", "unshare")
    isolated = ["unshare", "--pid", "--fork", "--kill-child"]
    if run(*isolated[1:], "true", program="unshare").returncode:
        pytest.skip("PID namespaces cannot be made here")
    as_user = ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups", "--pdeathsig=KILL"]
    with tempfile.TemporaryDirectory() as place:
        public = pathlib.Path(place)
        public.chmod(0o1777)
        for program in (THREADTOP, go_built(runtime, "go_parked.go", [STRIPPED])):
            os.chmod(shutil.copy(program, public), 0o755)
        parent = spawn(*isolated, *as_user, public / "go_parked", ready=True, cwd=public).pid
        pid = int(pathlib.Path(f"/proc/{parent}/task/{parent}/children").read_text())
        if output("-c", "cat /proc/sys/kernel/yama/ptrace_scope || echo 0", program="sh") != "0\n":
            pytest.skip("Yama hides the process from its own user")
        with recording(pid, public, as_user, public / "threadtop") as until:
            check_parked(until(is_complete), public, has_symbols=False)


@on_each("go")
@pytest.mark.parametrize("flags", [[], ["-buildmode=pie", STRIPPED]], ids=["plain", "stripped-pie"])
def test_calls_into_c_and_back(spawn, work, runtime, flags):
    pid = spawn(go_built(runtime, "go_cgo.go", flags, cgo=True), ready=True).pid
    with recording(pid, work) as until:
        so_far = until(lambda so_far: under("main.blockInC", so_far.waits.values()) and
                       under("time.Sleep", under("main.calledBack", so_far.last["groups"])) and
                       under("main.blockInC", so_far.last["groups"]))
    [thread] = under("main.blockInC", so_far.waits.values())
    assert "pause" in thread["functions"][0]
    assert thread["functions"][-4:] == ["runtime.asmcgocall", "runtime.cgocall",
                                        "main._Cfunc_wait_in_c", "main.blockInC"]
    assert flags or thread["functions"][-6] == "wait_in_c"
    assert not thread["cut"]
    [in_c] = under("main.blockInC", so_far.last["groups"])
    assert in_c["state"] == "syscall"
    [callback] = under("main.calledBack", so_far.last["groups"])
    assert callback["functions"][-1] == "main.passThroughC"


def start_load(spawn, runtime, kind):
    return spawn(go_built(runtime, "go_load.go", [STRIPPED]), kind, ready=True).pid


@on_each("go")
def test_100000_goroutines_are_sampled_and_a_small_group_is_kept(spawn, work, runtime):
    def stuck(reading):
        return count(under("sync.(*Mutex).Lock", reading["groups"]))

    def all_wait(reading):
        return all("reason" in group for group in reading["groups"])
    with recording(start_load(spawn, runtime, "many"), work) as until:
        until(lambda so_far: len(so_far.readings) > 3)
        so_far = until(lambda so_far: stuck(so_far.last) == 5 and all_wait(so_far.last))
        found = len(so_far.readings)
        so_far = until(lambda so_far: len(so_far.readings) > found)
    for reading in so_far.readings[found - 1:]:
        assert stuck(reading) == 5
        assert reading["read"] < 4000
        assert reading["total"] == count(reading["groups"])
        assert reading["total"] == pytest.approx(100000, rel=0.01)
        for function, expected in [("awaitJob", 60000), ("awaitOwn", 30000), ("awaitTimer", 10000)]:
            [group] = under(f"main.{function}", reading["groups"])
            assert group["count"] == pytest.approx(expected, abs=1500), function


@on_each("go")
def test_a_dump_reads_all_of_100000_goroutines(spawn, runtime):
    pid = parked(start_load(spawn, runtime, "many"))
    counts = re.findall(r"^(\d+) goroutines", dump("-p", pid), re.M)
    assert set(counts) >= {"60000", "30000", "10000", "5"}


@on_each("go")
def test_the_smallest_groups_are_merged(spawn, work, runtime):
    def receivers(so_far):
        return [group for group in so_far.last["groups"] if group.get("reason") == "chan receive"
                and not group.get("system")]
    with recording(start_load(spawn, runtime, "places"), work) as until:
        so_far = until(lambda so_far: count(receivers(so_far)) == 1024 and
                       count(under("sync.(*Mutex).Lock", so_far.last["groups"])) == 9)
    assert 300 < len(so_far.last["groups"]) < 450
    assert so_far.last["total"] == count(so_far.last["groups"])
    [rest] = [group for group in receivers(so_far) if not group["frames"]]
    assert rest["count"] > 600


@on_each("go")
def test_no_stack_is_invented_under_churn(spawn, work, runtime):
    def churning(so_far):
        return [stack for stack in so_far.stacks.values()
                if any(frame.get("function") in ("main.left", "main.right") for frame in stack)]
    with recording(start_load(spawn, runtime, "churn"), work) as until:
        so_far = until(lambda so_far: len(so_far.readings) >= 8 and len(churning(so_far)) >= 20)
    for stack in churning(so_far):
        own = " ".join(frame["function"] for frame in stack if frame["module"] == "main")
        assert re.fullmatch(r"(main\.leftLeaf )?(main\.left ?)+(main\.alternate)?|"
                            r"(main\.rightLeaf )?(main\.right ?)+(main\.alternate)?", own)
    for reading in so_far.readings:
        for group in under("main.left", reading["groups"]) + under("main.right", reading["groups"]):
            assert group["functions"][-1] == "main.alternate"


@on_each("go")
def test_hot_functions_of_a_stripped_binary(spawn, work, runtime):
    pid = start_load(spawn, runtime, "hot")
    need_perf(report(pid, 0.2))
    with recording(pid, work) as until:
        so_far = until(lambda so_far: len(under("main.scramble", so_far.samples)) >= 10)
    innermost = [sample for sample in so_far.samples if sample["functions"][0] == "main.scramble"]
    assert innermost
    for sample in innermost:
        assert sample["functions"] == ["main.scramble", "main.checksum", "main.hot"]
        assert not sample["cut"]


@on_each("go")
def test_samples_of_the_collector(spawn, work, runtime):
    pid = start_load(spawn, runtime, "garbage")
    need_perf(report(pid, 0.2))

    def marking(so_far):
        return [sample for sample in under("runtime.gcDrain", so_far.samples)
                if "runtime.gcBgMarkWorker" in " ".join(sample["functions"])]
    with recording(pid, work) as until:
        so_far = until(lambda so_far: marking(so_far) and so_far.readings and
                       so_far.last["gc_pause"] > so_far.readings[0]["gc_pause"])
    for sample in marking(so_far):
        assert sample["functions"][-1] == "runtime.systemstack"
        assert sample["cut"]


def spawn_altered(spawn, work, runtime, alter):
    """Starts an idle program, after a change to its file that does not affect how it runs."""
    image = bytearray(go_built(runtime, "goroutines.go", [STRIPPED]).read_bytes())
    (work / "altered").write_bytes(alter(image))
    (work / "altered").chmod(0o755)
    return spawn(work / "altered", "nothing", ready=True).pid


@on_each("go")
def test_a_binary_without_section_headers_is_read(spawn, work, runtime):
    def drop_sections(image):
        image[0x28:0x30] = bytes(8)  # e_shoff
        image[0x3c:0x40] = bytes(4)  # e_shnum and e_shstrndx
        return image
    report_when(spawn_altered(spawn, work, runtime, drop_sections), lambda data: data["goroutines"])


@on_each("go")
def test_a_build_that_cannot_be_read_is_not_plainly_idle(spawn, work, runtime):
    pid = spawn_altered(spawn, work, runtime,
                        lambda image: image.replace(b"*runtime.g", b"*runtime.z"))
    data = report_when(pid, lambda data: "goroutines" in missing(data)
                       and data["findings"][0]["kind"] == "idle")
    assert data["goroutines"] is None
    assert "cannot be seen" in data["findings"][0]["summary"]


@on_each("go")
def test_goroutines_end_with_an_exec(spawn, runtime):
    target = spawn(go_built(runtime, "goroutines.go", [STRIPPED]), "exec", ready=True,
                   stdin=subprocess.PIPE)
    with refreshes(target.pid) as until:
        until(lambda data: data["locks"])
        target.stdin.close()
        data = until(lambda data: data["processes"][0]["name"] == "sleep" and not data["locks"])
    assert data["goroutines"] is None
