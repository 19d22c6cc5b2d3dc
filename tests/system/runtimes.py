"""The installations of Java, Python and Go that the readers' tests run on.

These are the distribution's own. With THREADTOP_RUNTIMES, as `make test-runtimes` sets it, they are
those in that directory instead: one folder for each, such as openjdk-21, python-3.13 or go-1.24.
"""

import os
import pathlib

import pytest

FOLDERS = {"java": "openjdk-*", "python3": "python-*", "go": "go-*"}


def installations(program):
    """For parametrize: the directories that hold `program`."""
    if folder := os.environ.get("THREADTOP_RUNTIMES"):
        found = sorted(pathlib.Path(folder).resolve().glob(f"{FOLDERS[program]}/bin/{program}"))
        assert found, f"{folder} has no {program}"
        return [pytest.param(path.parent, id=path.parents[1].name) for path in found]
    system = pathlib.Path("/usr/bin")
    absent = pytest.mark.skipif(not (system / program).exists(),
                                reason=f"{program} is not installed")
    return [pytest.param(system, id="system", marks=absent)]


def on_each(program):
    """Runs a test once for each installation, with its directory as the argument `runtime`."""
    def decorate(test):
        each = pytest.mark.parametrize("runtime", installations(program))
        return pytest.mark.runtimes(each(test))
    return decorate
