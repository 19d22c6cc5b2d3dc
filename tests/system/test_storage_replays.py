"""Replays what `RENEW=1 make test-vm` has recorded of waits for storage on other kernels."""

import json

import pytest
from storage_waits import CASES, WATCHERS, check, recording
from support import checked, missing, output


@pytest.mark.parametrize("watcher", WATCHERS)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("kernel", ["5.10", "6.1", "6.12"])
def test_a_recorded_wait_for_storage(kernel, case, watcher):
    data = checked(json.loads(output("--replay", recording(kernel, case, watcher), "--json")))
    assert "recording" not in missing(data)
    check(data, kernel, case, watcher)
