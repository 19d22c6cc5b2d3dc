"""Python programs, in trouble and not, with their interpreter read."""

from scenario import Scenario
from support import PROGRAMS


def python():
    return ["/usr/bin/python3", PROGRAMS / "python_targets.py"]


TARGETS = ["deadlock", "abandoned", "contended", "signal", "slow_consumer", "blocked_loop",
           "idle_loop", "event_stream", "queued_requests"]
SCENARIOS = {f"python-{name.replace('_', '-')}": Scenario(name, 2, python) for name in TARGETS}
SCENARIOS["python-idle-pools"] = Scenario("idle_pools", 2, python, options="--children")
