"""Runs each of the C unit tests, so that there is one total."""

import pytest
from support import BUILD, output, run

UNITS = str(BUILD / "unit-tests")


@pytest.mark.parametrize("name", output("--list", program=UNITS).split())
def test_unit(name, tmp_path):
    result = run(name, program=UNITS, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr
