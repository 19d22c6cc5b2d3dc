"""The recordings that every reader is tried on."""

import gzip
import json
import subprocess

import pytest
from metering import watching
from support import FIXTURE, ROOT, WORKLOAD, Process, parked

SCENARIOS = sorted((ROOT / "tests/fixtures/scenarios").glob("*.jsonl.gz"))
# Each means something to JSON, XML, JavaScript or one of the readers' parsers.
ODD_NAMES = ["a;b", "two\nlines", 'q"uo\\te}]', "<b>&amp;", "日本語 😀", "ends in 12", "tab\there",
             "line\u2028end", "\x1b[2J", "operator()(int, char const*) const", "# hash", " pad "]


def pytest_generate_tests(metafunc):
    if "recording" in metafunc.fixturenames:
        paths = [*SCENARIOS, FIXTURE]
        metafunc.parametrize("recording", paths, ids=[path.name.split(".")[0] for path in paths])


@pytest.fixture(scope="session")
def odd_threads(tmp_path_factory):
    """A new recording, of threads with awkward names."""
    path = tmp_path_factory.mktemp("odd") / "threads.gz"
    with Process([WORKLOAD, "names"], stdout=subprocess.PIPE) as target:
        try:
            target.stdout.readline()
            with watching(parked(target.pid), path):
                pass
        finally:
            target.kill()
    return path


@pytest.fixture(params=ODD_NAMES, ids=ascii)
def odd_recording(request, tmp_path):
    """A name, and a recording in which every thread, function and lock ends with it."""
    lines = [json.loads(line) for line in gzip.decompress(FIXTURE.read_bytes()).splitlines()]
    for line in lines:
        for key in {"name", "target", "function"} & set(line):
            line[key] = line[key] and line[key][:4] + request.param
    (tmp_path / "odd").write_text("\n".join(map(json.dumps, lines)))
    return request.param, tmp_path / "odd"
