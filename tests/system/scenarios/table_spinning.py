"""Loops that wait, and loops that look like them and work."""

from scenario import Scenario, compiled

FLAGS = ("-O2", "-D_GNU_SOURCE", "-pthread")
LOOPS = compiled("gcc", "busy_loops.c", "-g", *FLAGS)
STRIPPED = compiled("gcc", "busy_loops.c", "-s", *FLAGS,
                    "-Xlinker", '--package-metadata={"type":"rpm","name":"loops"}')
ACTIVE = {"OMP_WAIT_POLICY": "active"}

SCENARIOS = {
    "spin-flag": Scenario("on_flag", 1, LOOPS),
    "spin-exchange": Scenario("on_exchange", 1, LOOPS),
    "spin-poll": Scenario("on_poll", 1.5, LOOPS),
    "spin-stripped": Scenario("on_fence", 1, STRIPPED),
    "spin-gomp": Scenario("", 1.5, compiled("gcc", "serial_part.c", "-O2", "-g", "-fopenmp"),
                          ACTIVE),
    "spin-llvm-omp": Scenario("", 1.5, compiled("clang", "serial_part.c", "-O2", "-g", "-fopenmp"),
                              ACTIVE),
    "spin-brief": Scenario("brief_spin", 1.5, LOOPS),
    "free-spin-lock": Scenario("lock_alone", 1, LOOPS),
    "atomic-counter": Scenario("add_by_cas", 1, LOOPS),
    "busy-event-loop": Scenario("serve_pipe", 1.5, LOOPS),
    "system-time": Scenario("read_zeros", 1, LOOPS),
    "system-time-and-io": Scenario("if=/dev/urandom of=noise bs=1M count=400 oflag=dsync", None,
                                   lambda: ["dd", "status=none"]),
}
