"""Servers of many processes, watched by their master's id alone."""

from scenario import Scenario, compiled

SERVER = compiled("gcc", "titled_server.c", "-O2", "-g", "-D_GNU_SOURCE", "-pthread")

SCENARIOS = {
    "master-locked": Scenario("4 locked", 1, SERVER),
    "master-idle": Scenario("30 idle", 1, SERVER),
    "service-with-helper": Scenario("0 helper", 1.5, SERVER),
}
