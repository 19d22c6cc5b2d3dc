"""--record, --replay and --trace."""

import collections
import gzip
import json
import os
import re
import resource
import signal
import stat

import pytest
from metering import watching
from pytest import approx
from support import (ENV, FIXTURE, THREADTOP, WORKLOAD, checked, has_sites, kinds, need, output,
                     recorded_text, run, wait_until)

FIXTURE_2 = FIXTURE.with_name("v2.jsonl.gz")
LINES = gzip.decompress(FIXTURE.read_bytes()).splitlines()


def replay(path, *args, **options):
    return checked(json.loads(output("--replay", path, "--json", *args, **options)))


@pytest.mark.parametrize("form", ["--report", "--json", "--folded", "--trace", "-b"])
@pytest.mark.threaded
def test_a_replay_gives_what_the_live_run_gave(workload, work, form):
    pid = workload("mutex deadlock tcp pool names churn duty")
    live = output("-p", pid, "--duration", 1.5, "--record", work / "run", form)
    assert len(live) > 500 and output("--replay", work / "run", form) == live


def test_a_replay_of_a_process_tree(work):
    script = f"for i in 1 2 3; do {WORKLOAD} spin exit:300 | cat; /bin/true; done"
    output("--json", "--record", work / "run", "--output", work / "live", "--", "sh", "-c", script)
    assert output("--replay", work / "run", "--json") == (work / "live").read_text()


def test_the_version_1_fixture_opens_whole():
    data = replay(FIXTURE)
    assert data["seconds"] == approx(6, abs=0.1) and len(data["threads"]) == 14
    assert [phase["finding"]["kind"] for phase in data["phases"]] == [
        "serial", "lock_contention", "deadlock"]
    assert [round(phase["to"], 1) for phase in data["phases"]] == approx([1.5, 4, 6], abs=0.11)
    assert data["phases"][0]["finding"]["subject"] == "parse_config"
    assert data["locks"][0]["sites"][0]["function"] == "post_entry" and not data["missing"]


def test_the_version_2_fixture_opens_whole():
    data = replay(FIXTURE_2)
    assert data["seconds"] == approx(3, abs=0.1) and len(data["threads"]) == 17
    assert {"file_lock", "pipe_full", "lock_contention", "network_wait"} <= set(kinds(data))
    assert data["locks"][0]["name"] == "heap, in post_entry" and not data["missing"]


def test_the_header_says_where_a_recording_was_made(workload, work):
    output("-p", workload("pool"), "--duration", 0.1, "--record", work / "run", "--quiet")
    system = os.uname()
    assert json.loads(recorded_text(work / "run").splitlines()[0]) == {
        "format": "threadtop", "version": 2, "host": system.nodename, "kernel": system.release,
        "machine": system.machine, "threadtop": output("--version").split()[1]}


def test_a_recording_holds_facts_and_no_sentences(workload, work):
    def has_targets(data):
        return {"pipe write", "file lock", "mutex"} <= {
            wait["reason"] for wait in data["waits"] if wait["target"]}

    with watching(workload("pipefull flock heap mutex"), work / "run") as watch:
        watch.until(has_targets)
    lines = [json.loads(line) for line in recorded_text(work / "run").splitlines()]
    assert {"reads", "holds"} <= {line.get("role") for line in lines if line.get("peer_name")}
    names = {line.get(key) for line in lines for key in ("resource_name", "peer_name")}
    assert not [name for name in names if name and (" " in name or name == "heap")]


def test_what_a_later_threadtop_adds_to_version_2_is_skipped(work):
    lines = [json.loads(line) for line in gzip.decompress(FIXTURE_2.read_bytes()).splitlines()]
    later = [lines[0] | {"moon": "full"}]
    for line in lines[1:]:
        later.append({"wakeup": 7, "by": [8, 9]})
        if "missing" in line:
            line["missing"].append("telepathy")
        if line.get("resource") == "none":
            line["resource"] = "goroutine_channel"
        later.append(line | {"colour": {"red": 1}})
    (work / "later").write_text("\n".join(map(json.dumps, later)))
    assert replay(work / "later") == replay(FIXTURE_2)


def test_a_replay_asks_nothing_of_the_machine(work):
    need("strace")
    output("-f", "-o", work / "calls", "-e", "trace=file", THREADTOP, "--replay", FIXTURE,
           program="strace", env={**ENV, "ASAN_OPTIONS": "detect_leaks=0"})
    calls = (work / "calls").read_text().partition(f'openat(AT_FDCWD, "{FIXTURE}')[2]
    assert calls and "/proc/" not in calls.replace("/proc/self", "") and ".c\"" not in calls


@pytest.mark.threaded
def test_from_and_to():
    early = replay(FIXTURE, "--to", 1.2)
    assert kinds(early) == ["serial"] and early["seconds"] == approx(1.2, abs=0.1)
    middle = replay(FIXTURE, "--from", 2, "--to", "0:03.5")
    assert kinds(middle)[0] == "lock_contention" and middle["seconds"] == approx(1.45, abs=0.1)
    assert middle["phases"][0]["from"] == approx(2, abs=0.1)
    late = replay(FIXTURE, "--from", 5)
    assert kinds(late)[0] == "deadlock" and "futex_wait" not in kinds(late)
    assert "ends at 6.0 s" in run("--replay", FIXTURE, "--from", 60).stderr


@pytest.mark.parametrize("rewrite", [
    lambda lines: b"\n".join(lines) + b"\n",
    lambda lines: b"\n".join(lines),
    lambda lines: b"\r\n".join(lines) + b"\r\n",
    lambda lines: b"\n \n" + b"\n\n".join(lines) + b"\n\n",
    lambda lines: b"\xef\xbb\xbf" + b"\n".join(lines),
    lambda lines: "\n".join(json.dumps(json.loads(x), sort_keys=True) for x in lines).encode(),
    lambda lines: gzip.compress(b"\r\n".join(lines)),
], ids=["gunzipped", "no last LF", "CRLF", "blank lines", "BOM", "sorted keys", "CRLF in gzip"])
def test_the_file_as_people_save_it(work, rewrite):
    (work / "copy").write_bytes(rewrite(LINES))
    assert replay(work / "copy") == replay(FIXTURE)


def with_line(line, number=5):
    return b"\n".join([*LINES[:number - 1], line, *LINES[number - 1:]]) + b"\n"


@pytest.mark.parametrize("content, words", [
    (b"", ["empty"]),
    (b"hello\n", ["line 1", "not a threadtop recording"]),
    (b"\x7fELF" + bytes(100000), ["line 1", "not a threadtop recording"]),
    ("\n".join(map(bytes.decode, LINES)).encode("utf-16"), ["line 1", "UTF-16"]),
    (b'{"schema": 1}\n', ["line 1", "JSON report"]),
    (b'{"format":"threadtop","version":3}\n', ["line 1", "version 3", "newer"]),
    (LINES[0] + b"\n", ["before its first sample"]),
    (with_line(b'{"thread": 5, '), ["line 5", "damaged"]),
    (with_line(b'{"thread":"five"}'), ["line 5", '"thread"']),
    (with_line(b'{"thread":77,"run":5}'), ["line 5", "first line is missing"]),
    (with_line(b'{"hit":7,"stack":99999}'), ["line 5", '"stack"']),
    (with_line(b'{"weather":"fine"}'), ["line 5", "no known kind"]),
    (with_line(b'{"x":"' + b"y" * 10**6 + b'"}'), ["line 5", "limit of 65536"]),
    (with_line(b'{"new_stack":1,"frames":[' + b"1," * 300 + b'1]}', 2), ["line 2", "256"]),
], ids=lambda value: " ".join(value) if isinstance(value, list) else "")
@pytest.mark.threaded
def test_a_bad_file_gets_its_cause_and_line(work, content, words):
    (work / "bad").write_bytes(content)
    result = run("--replay", work / "bad")
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert all(word in result.stderr for word in words), result.stderr


def test_too_many_threads_are_refused(work):
    threads = (b'{"thread":%d,"pid":1,"state":"S"}' % tid for tid in range(1, 200100))
    (work / "bad").write_bytes(b"\n".join([LINES[0], *threads]))
    assert "more than 200000 threads" in run("--replay", work / "bad").stderr


def test_a_recording_is_private_and_never_overwritten(spawn, work):
    pid = spawn(WORKLOAD, "pool:0000012", "sleepy", ready=True, env={"SECRET": "hunter2"}).pid
    with watching(pid, work / "run") as watch:
        watch.until(has_sites)
    assert stat.S_IMODE((work / "run").stat().st_mode) == 0o600
    before = (work / "run").read_bytes()
    text = gzip.decompress(before)
    assert all(json.loads(line) for line in text.splitlines())
    assert b"post_entry" in text
    assert not any(secret in text for secret in (b"hunter2", b"0000012", b"chosen_lock"))

    assert "exists already" in run("-p", pid, "--record", work / "run").stderr
    assert "is a recording" in run("--replay", work / "run", "--output", work / "run").stderr
    assert "is a recording" in run("-p", pid, "--record", work / "a", "--output", work / "a").stderr
    assert (work / "run").read_bytes() == before and not (work / "a").exists()


def test_a_killed_recorder_leaves_what_it_wrote(workload, spawn, work):
    recorder = spawn(THREADTOP, "-p", workload("mutex"), "--record", work / "run", "--quiet")
    wait_until(lambda: recorded_text(work / "run").count(b'"sample"') > 20)
    recorder.kill()
    recorder.wait()
    data = replay(work / "run")
    assert data["seconds"] > 0.7 and "lock_contention" in kinds(data)
    assert "recording" in [missing["source"] for missing in data["missing"]]
    assert "stops short" in run("--replay", work / "run", "--folded").stderr


def test_a_file_cut_anywhere_replays(work):
    whole = FIXTURE.read_bytes()
    for size in range(len(whole) // 4, len(whole) - 30, len(whole) // 7):
        (work / "cut").write_bytes(whole[:size])
        assert replay(work / "cut")["missing"][0]["source"] == "recording"


def test_a_full_disk_is_an_error(workload, work):
    pid = workload("mutex")
    result = run("-p", pid, "--record", "/dev/full", "--quiet")
    assert result.returncode == 1 and "No space left" in result.stderr
    result = run("-p", pid, "--record", work / "run", "--quiet",
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)))
    assert result.returncode == 1 and "File too large" in result.stderr
    assert replay(work / "run")["seconds"] > 0.1


def test_a_quiet_recorder_goes_on_under_nohup(workload, spawn, work):
    recorder = spawn("nohup", THREADTOP, "-p", workload("tick"), "--record", "run", "--quiet")
    wait_until(lambda: b'"sample"' in recorded_text(work / "run"))
    recorder.send_signal(signal.SIGHUP)
    seen = recorded_text(work / "run").count(b'"sample"')
    wait_until(lambda: recorded_text(work / "run").count(b'"sample"') > seen + 20)
    recorder.terminate()
    assert recorder.wait() == 0 and recorder.stdout.read() == ""
    assert not replay(work / "run")["missing"]


@pytest.mark.threaded
def test_a_pipe_is_a_live_view(workload, terminal):
    pid = workload("deadlock")
    screen = terminal(f"sh -c '{THREADTOP} -p {pid} --record - | {THREADTOP} --replay -'")
    screen.until("Deadlock of 2 threads")
    screen.press("3")
    screen.until("ring")
    screen.press("q")
    assert "threadtop:" not in screen.until("status=0")


@pytest.mark.threaded
def test_standard_input_from_a_pipe():
    assert replay("-", input=FIXTURE.read_bytes(), text=False) == replay(FIXTURE)


def test_a_trace_has_a_track_a_thread_and_a_counter():
    events = json.loads(output("--replay", FIXTURE, "--trace"))["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    assert len(names) == 14
    for tid in names:
        slices = [e for e in events if e["ph"] == "X" and e["tid"] == tid]
        assert all(a["ts"] + a["dur"] == b["ts"] for a, b in zip(slices, slices[1:]))
        assert slices[-1]["ts"] + slices[-1]["dur"] == approx(6e6, abs=1e5)
    assert {"running", "futex: mutex", "futex: condvar"} <= {e["name"] for e in events}
    counter = [e["args"]["cpus"] for e in events if e["name"] == "parallelism"]
    assert len(counter) >= 55 and counter[5] == approx(1, abs=0.15)


@pytest.mark.parametrize("name", ["brieflock-8", "crowd", "duty", "saturated", "turns"])
def test_the_slices_of_a_trace_add_up_to_the_measured_times(name):
    """Samples alone would be far off: most of these threads switch many times between two."""
    path = FIXTURE.parent / f"scenarios/{name}.jsonl.gz"
    data = json.loads(output(path, "--json"))
    traced = collections.Counter()
    for event in json.loads(output(path, "--trace"))["traceEvents"]:
        if event["ph"] == "X":
            traced[event["tid"], event["cat"]] += event["dur"] / 1e6
    for thread in data["threads"]:
        for state in ("running", "runnable"):
            seconds = thread["states"][state] * thread["alive"] * data["seconds"]
            assert traced[thread["tid"], state] == approx(seconds, abs=0.075)


def test_every_view_of_a_recording_and_moving_in_time(terminal):
    screen = terminal([THREADTOP, "--replay", FIXTURE], TZ="UTC")
    screen.until(lambda text: "REPLAY" in text and "all 6 s" in text and "Deadlock of 2" in text)
    for key, sign in zip("23456", ["WHY", "CONT%", "bottom-up", "0.1 s a cell", "Next: "]):
        screen.press(key)
        screen.until(sign)
    screen.press("5")
    screen.until("a cell")
    screen.press("g", "-", "-")
    screen.until(lambda text: "0.5 s a cell" in text and "mutex-* (4)" in text)
    screen.press(*[","] * 7)
    screen.until(lambda text: "AT 3 s" in text and "for mutex ledger_lock" in text and "▼" in text)
    screen.press("1", *[","] * 4)
    text = screen.until("AT 1 s")
    assert "in parse_config" in text and "mutex-" not in text
    screen.press(*["."] * 12)
    screen.until("REPLAY")


def test_stepping_back_in_a_live_watch(spawn, terminal):
    process = spawn(WORKLOAD, "spin", "cue", "sleepy:2", ready=True)
    screen = terminal([THREADTOP, "-p", process.pid])
    screen.until(lambda text: re.search(r"last [2-5]", text))
    process.send_signal(signal.SIGUSR1)
    screen.until("2 threads wait for mutex")
    screen.press(*[","] * 80)
    text = screen.until("PAUSED at 0.5 s")
    assert re.search("spin-0 +runn", text) and "mutex" not in text
    screen.press("Z")
    screen.until("2 threads wait for mutex")
