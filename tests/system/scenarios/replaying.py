"""What the tests of recorded scenarios share."""

import json
import os
import pathlib

import pytest
from support import ROOT, checked, kinds, output

RECORDINGS = ROOT / "tests/fixtures/scenarios"


def recording(name):
    """record.py sets THREADTOP_RECORDINGS to test a new recording before it keeps it."""
    return pathlib.Path(os.environ.get("THREADTOP_RECORDINGS", RECORDINGS), f"{name}.jsonl.gz")


def scenarios(*rows, columns=()):
    """Runs a test for each scenario. A row is its name, or its name and a value for each column.
    The test's id ends in [NAME], by which record.py selects it."""
    rows = [row if columns else (row,) for row in rows]
    return pytest.mark.parametrize(["name", *columns],
                                   [pytest.param(*row, id=row[0]) for row in rows])


def replay(name, *args):
    return checked(json.loads(output("--replay", recording(name), "--json", *args)))


def diagnosed(name, kind):
    """The report and its first finding, which must be of this kind."""
    data = replay(name)
    assert kinds(data)[0] == kind, data["findings"]
    return data, data["findings"][0]


def finding_of(data, kind):
    assert kind in kinds(data), data["findings"]
    return data["findings"][kinds(data).index(kind)]
