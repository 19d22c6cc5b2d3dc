"""A stripped pipeline of unnamed threads, recorded as root, with wake-ups."""

from scenario import Scenario, compiled

STAGES = compiled("gcc", "stages.c", "-O2", "-s", "-pthread")

SCENARIOS = {
    **{f"stage-{stage}-busy": Scenario(f"{stage} busy", 1.5, STAGES) for stage in range(5)},
    **{f"stage-{stage}-asleep": Scenario(f"{stage} sleep", 1.5, STAGES) for stage in (0, 2, 4)},
}
