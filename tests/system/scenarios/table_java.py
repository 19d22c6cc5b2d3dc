"""JVMs whose frames and objects are read."""

from scenario import Scenario
from support import built, need


def trouble():
    need("java")
    return ["java", "-Xmx64m", "-Xmn8m", "-XX:+UseG1GC", "-cp",
            built("javac", "Trouble.java", "--release", "11"), "Trouble"]


SCENARIOS = {f"java-read-{name}": Scenario(name, 3, trouble)
             for name in ("deadlock", "abandoned", "contention", "moving", "starved", "queue",
                          "upgrade", "leaked", "idle", "gc")}
