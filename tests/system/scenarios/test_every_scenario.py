"""What holds for all the recordings, and the few conclusions that have no JSON key."""

import gzip
import json
import re

from replaying import RECORDINGS, diagnosed, recording, replay, scenarios
from scenario import SOURCE_DIR, WORK_DIR
from support import ROOT, kinds, output
from table import SCENARIOS

# The last ones are in the debug information of compilers' and distributions' own libraries.
NEUTRAL_PATHS = (f"{WORK_DIR}/", f"{SOURCE_DIR}/", "/dev/", "/usr/include/", "/usr/lib/gcc/",
                 "/usr/lib/python3", "/rustc/")
WITHOUT_EVIDENCE = ("no-permission", "no-sock-diag", "helper-unused", "unwatched-helper")


@scenarios(*SCENARIOS)
def test_a_recording_is_whole_and_holds_nothing_of_its_machine(name):
    lines = [json.loads(line) for line in gzip.decompress(recording(name).read_bytes()).split(b"\n")
             if line]
    assert lines[-1]["end"]
    texts = {value for line in lines for value in line.values() if isinstance(value, str)}
    paths = {path for text in texts for path in re.findall(r"(?:^|(?<=\s))/\S+", text)}
    assert not {path for path in paths if not path.startswith(NEUTRAL_PATHS)}
    peers = {peer for text in texts for peer in re.findall(r"\d+(?:\.\d+){3}(?=[: ])", text)}
    assert peers <= {"127.0.0.1"}


@scenarios(*SCENARIOS)
def test_each_finding_is_complete(name):
    data = replay(name)
    threads = {thread["tid"] for thread in data["threads"]}
    for finding in data["findings"]:
        assert all(finding[key] for key in ("summary", "evidence", "advice"))
        assert set(finding["tids"]) <= threads
        assert len(finding["summary"]) <= 240
    assert all(wait["idle_because"] for wait in data["waits"])


@scenarios(*(name for name in SCENARIOS if name not in WITHOUT_EVIDENCE))
def test_waits_that_could_be_read_are_not_called_unknown(name):
    assert "unknown_wait" not in kinds(replay(name))


@scenarios(*(name for name in SCENARIOS if name != "neighbours"))
def test_a_busy_target_was_recorded_on_a_quiet_machine(name):
    data = replay(name)
    others = (data["cpu_limits"]["machine_busy"] or 0) - data["parallelism"] - data["own_cpu"]
    assert others < 0.3 or data["states"]["running"] + data["states"]["runnable"] < 0.1


def test_the_recordings_are_those_of_the_table():
    assert {path.name for path in RECORDINGS.iterdir()} == {recording(n).name for n in SCENARIOS}


def test_each_kind_of_finding_comes_first_in_some_scenario():
    source = (ROOT / "include/threadtop/analysis/finding_kinds.def").read_text()
    unseen = set(re.findall(r'FINDING_KIND\(\w+, "(\w+)"', source))
    assert unseen
    for name in SCENARIOS:
        unseen.discard(kinds(json.loads(output("--replay", recording(name), "--json")))[0])
    assert not unseen


@scenarios(("mutex", "lock_contention", "summary", "busy in recompute"),
           ("sleepy", "lock_contention", "summary", "asleep"),
           ("wal", "lock_contention", "summary", "blocked in fsync"),
           ("readlock", "lock_contention", "advice", "may be a deadlock"),
           ("saturated", "cpu_saturated", "summary", "own work"),
           ("neighbours", "cpu_saturated", "summary", "other processes"),
           ("pipeline", "pipe_full", "summary", "busy"),
           ("debugged", "stopped", "summary", "debugger"),
           ("frozen", "stopped", "summary", "frozen"),
           ("go", "idle", "summary", "goroutines"),
           columns=["kind", "key", "words"])
def test_a_conclusion_that_has_no_json_key(name, kind, key, words):
    """The only test of scenarios that a change of wording may break."""
    _, finding = diagnosed(name, kind)
    assert words in finding[key]
