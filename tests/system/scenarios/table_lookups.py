"""Scenarios for the evidence that links one process's wait to another process."""

from scenario import Scenario, compiled

AWAITING = compiled("gcc", "awaiting.c", "-O1", "-g", "-D_GNU_SOURCE", "-pthread")

SCENARIOS = {
    name: Scenario(shape, 2, AWAITING, options="--children") for name, shape in {
        "child-unread-pipe": "unread-pipe",
        "child-one-of-two": "two-children",
        "pipe-two-writers": "shared-pipe",
        "flock-two-files": "lock-cycle",
        "static-objects": "static",
    }.items()
}
