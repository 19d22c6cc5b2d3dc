"""What speedscope and flamegraph.pl understand of --folded is what --json says."""

import collections
import json
import re
import shutil
import xml.etree.ElementTree

import pytest
from pytest import approx
from readers import READERS, reader
from support import output, run


@pytest.fixture(scope="module")
def speedscope():
    with reader("speedscope.js", shutil.which("chromium")) as read:
        yield read


def stacks_in(exported):
    """{frames from the root on: microseconds}"""
    profile, = exported["profiles"]
    names = [frame["name"] for frame in exported["shared"]["frames"]]
    stacks = collections.Counter()
    stack, since = (), 0
    for event in profile["events"]:
        if event["at"] > since:
            stacks[stack] += event["at"] - since
        since = event["at"]
        stack = (*stack, names[event["frame"]]) if event["type"] == "O" else stack[:-1]
    return stacks


def boxes_in(path):
    """The name and microseconds of each box that flamegraph.pl draws."""
    # This version may cut a box's label in the middle of a character. Titles are whole.
    result = run(READERS / "flamegraph.pl", "--countname=us", "--minwidth=0", path, program="perl",
                 errors="replace")
    assert (result.returncode, result.stderr) == (0, "")
    titles = xml.etree.ElementTree.fromstring(result.stdout).findall(".//{*}title")
    boxes = [re.fullmatch(r"(.*) \(([\d,]+) us, [\d.]+%\)", title.text) for title in titles]
    assert all(boxes), [title.text for title in titles]
    return sorted((box[1], int(box[2].replace(",", ""))) for box in boxes)


def boxes_of(stacks):
    """flamegraph.pl shows angle brackets as round ones."""
    tree = collections.Counter()
    for stack, weight in stacks.items():
        for depth in range(len(stack) + 1):
            tree[("all", *stack[:depth])] += weight
    return sorted((path[-1].replace("<", "(").replace(">", ")"), weight)
                  for path, weight in tree.items())


@pytest.fixture
def both(speedscope, tmp_path):
    """Returns speedscope's stacks of a recording, on which flamegraph.pl agrees, and the report."""
    def replay(recording):
        path = tmp_path / "stacks"
        output(recording, "--folded", "--output", path)
        stacks = stacks_in(speedscope(path))
        assert len(stacks) == path.read_bytes().count(b"\n")
        assert boxes_in(path) == boxes_of(stacks)
        return stacks, json.loads(output(recording, "--json"))
    return replay


def threads_in(stacks, data, test):
    return sum(weight for stack, weight in stacks.items() if test(stack)) / 1e6 / data["seconds"]


def close_to(threads, data):
    """JSON rounds its seconds to four places."""
    return approx(threads, abs=0.002, rel=0.0001 / data["seconds"])


def folded(name):
    """As doc/stacks.md says that a name is written."""
    name = re.sub(r" (\d+)$", r"_\1", name.replace(";", ":"))
    return re.sub(r"[\x00-\x1f\u2028]", "?", name)


def has_function(stack, function):
    """Code without symbols has its file's name in JSON, and an offset too in a stack."""
    return any(folded(function) in (frame, frame.partition("+0x")[0]) for frame in stack)


def check_weights(stacks, data):
    for state, threads in data["states"].items():
        assert threads_in(stacks, data, lambda stack: stack[0] == state) == close_to(threads, data)
    sites = [site for lock in data["locks"] if not lock["of_goroutines"] for site in lock["sites"]]
    for site in sites:
        if function := site["function"]:
            threads = threads_in(stacks, data, lambda stack: has_function(stack, function))
            assert threads >= site["waiters"] - 0.002
    running = {stack: weight for stack, weight in stacks.items() if stack[0] == "running"}
    for hotspot in data["hotspots"]:
        if not (function := hotspot["function"]).startswith("["):
            cpus = threads_in(running, data, lambda stack: has_function(stack, function))
            assert cpus >= hotspot["cpus"] - 0.002


def test_a_recording(both, recording):
    check_weights(*both(recording))


def test_odd_names(both, odd_recording):
    name, path = odd_recording
    stacks, data = both(path)
    check_weights(stacks, data)
    assert any(stack[0] == "running" and stack[-1].endswith(folded(name)) for stack in stacks)
