"""Scenarios of goroutines, in a stripped binary."""

from scenario import Scenario, compiled

PROGRAM = compiled("go", "goroutines.go", "-ldflags=-s -w")
SHAPES = ["rest", "mutex", "deadlock", "deadlock-among-others", "full-channel", "empty-pool",
          "slow-backend", "quick-proxy", "slow-proxy", "stuck-handlers", "forgotten-done",
          "gc", "one-processor"]
SCENARIOS = {f"go-{shape}": Scenario(shape, 3, PROGRAM, options="--no-children")
             for shape in SHAPES}
