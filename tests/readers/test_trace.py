"""What Perfetto's trace processor understands of --trace is what --json says."""

import collections
import itertools
import json

import pytest
from pytest import approx
from readers import perfetto_query, reader
from support import FIXTURE, ROOT, STATES, output

PIPELINE = ROOT / "tests/fixtures/scenarios/stage-2-asleep.jsonl.gz"
# At the default rate. A report guesses where in it a thread began and ended; a trace does not.
LONGEST_INTERVAL = 0.075


@pytest.fixture(scope="module")
def perfetto():
    with reader("perfetto.js", sql=perfetto_query()) as read:
        yield read


@pytest.fixture
def both(perfetto, tmp_path):
    """Replays with these arguments. Returns Perfetto's tables, and the JSON report."""
    def replay(*args):
        output(*args, "--trace", "--output", tmp_path / "trace")
        trace = perfetto(tmp_path / "trace")
        assert trace["problems"] == []
        events = json.loads((tmp_path / "trace").read_text())["traceEvents"]
        assert len(trace["slices"]) == sum(event["ph"] == "X" for event in events)
        return trace, json.loads(output(*args, "--json"))
    return replay


def states_of(trace):
    return [row for row in trace["slices"] if row["category"] != "wake"]


def check_threads(trace, data):
    """A thread that only the last sample saw has no slice, and a short-lived one has no row."""
    tracks = {(row["pid"], row["tid"]): row for row in trace["threads"]}
    processes = {process["pid"]: process["name"] for process in data["processes"]}
    for thread in data["threads"]:
        track = tracks.pop((thread["pid"], thread["tid"]), None)
        if not track:
            assert thread["alive"] * data["seconds"] < LONGEST_INTERVAL
            continue
        assert track["name"] == thread["name"]
        assert track["process"] == processes[thread["pid"]]
    assert not tracks or any(data["short_lived"].values())


def slack_for(state, alive):
    """Until a sample has seen a thread's wait, a trace shows it as runnable. And it gives a wait
    the time until the next sample, while a report shares out blocked time by counting samples."""
    if state == "running":
        return LONGEST_INTERVAL
    return 2 * LONGEST_INTERVAL + (0 if state == "runnable" else 0.1 * alive)


def check_times(trace, data):
    seconds = collections.defaultdict(collections.Counter)
    for row in states_of(trace):
        assert row["depth"] == 0
        seconds[row["tid"]][row["category"]] += row["dur"] / 1e9
    for thread in data["threads"]:
        alive, traced = thread["alive"] * data["seconds"], seconds[thread["tid"]]
        assert traced.total() == approx(alive, abs=LONGEST_INTERVAL), thread
        for state in STATES:
            expected = thread["states"][state] * alive
            assert traced[state] == approx(expected, abs=slack_for(state, alive)), thread


def check_waits(trace, data):
    slices = {(row["name"].removesuffix(" (idle)"), row["tid"]) for row in trace["slices"]}
    idle = {row["tid"] for row in trace["slices"] if row["name"].endswith("(idle)")}
    for thread in data["threads"]:
        if thread["reason"] and thread["states"][thread["state"]] == 1:
            assert (f"{thread['state']}: {thread['reason']}", thread["tid"]) in slices
            assert thread["idle"] or thread["tid"] not in idle, thread


def check_locks(trace, data):
    targets = {(row["address"], row["target"]) for row in trace["slices"]}
    for lock in data["locks"]:
        if lock["name"] and not lock["of_goroutines"]:
            name = "heap" if lock["name"].startswith("heap, in ") else lock["name"]
            assert (lock["address"], name) in targets


def check_arrows(trace, data):
    slices = {row["id"]: row for row in trace["slices"]}
    arrows = [(slices[flow["slice_out"]], slices[flow["slice_in"]]) for flow in trace["flows"]]
    assert {(start["tid"], end["tid"]) for start, end in arrows} == {
        (waker["tid"], thread["tid"]) for thread in data["threads"] for waker in thread["woken_by"]
        if waker["kind"] == "thread" and waker["tid"]}
    assert 2 * len(arrows) == len(slices) - len(states_of(trace))
    # It is drawn from the end of one slice to the start of the other.
    for start, end in arrows:
        assert 0 <= end["ts"] - (start["ts"] + start["dur"]) <= 1000


def check_counter(trace, data):
    end = max(row["ts"] + row["dur"] for row in trace["slices"])
    points = [*trace["counters"], {"ts": end}]
    cpu = sum(a["value"] * (b["ts"] - a["ts"]) / 1e9 for a, b in itertools.pairwise(points))
    assert cpu / data["seconds"] == approx(data["parallelism"], abs=0.01, rel=0.02)


def check_all(trace, data):
    check_threads(trace, data)
    check_times(trace, data)
    check_waits(trace, data)
    check_locks(trace, data)
    check_arrows(trace, data)
    check_counter(trace, data)


def test_a_recording(both, recording):
    trace, data = both(recording)
    if trace["slices"]:
        check_all(trace, data)
    else:
        assert data["seconds"] < LONGEST_INTERVAL


def test_a_pipeline_has_arrows(both):
    trace, _ = both(PIPELINE)
    assert len(trace["flows"]) >= 4


def test_part_of_a_recording(both):
    trace, data = both(FIXTURE, "--from", 2, "--to", 5)
    check_all(trace, data)
    assert trace["slices"][0]["ts"] / 1e9 == approx(2, abs=LONGEST_INTERVAL)


def test_odd_names_from_the_kernel(both, odd_threads):
    trace, data = both(odd_threads)
    assert {"two\nlines", "", "ab日本語の\ufffd"} <= {row["name"] for row in trace["threads"]}
    check_threads(trace, data)


def test_odd_names(both, odd_recording):
    name, path = odd_recording
    trace, data = both(path)
    check_all(trace, data)
    assert any(row["target"] and row["target"].endswith(name) for row in trace["slices"])
