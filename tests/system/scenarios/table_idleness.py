"""Scenarios of the evidence that tells idle from held up, and of chains of waits."""

from scenario import Scenario, compiled

IDLE_OR_NOT = compiled("gcc", "idle_or_not.c", "-D_GNU_SOURCE", "-O2", "-g", "-pthread")
CHAINS = compiled("gcc", "wait_chains.c", "-D_GNU_SOURCE", "-O2", "-g", "-pthread")
FORWARDER = compiled("gcc", "forwarder.c", "-D_GNU_SOURCE", "-O2", "-g", "-pthread")
PREFORK = compiled("gcc", "prefork.c", "-D_GNU_SOURCE", "-O2", "-g")

SCENARIOS = {
    **{mode: Scenario(mode, 2, IDLE_OR_NOT) for mode in (
        "slow-consumer", "slow-producer", "busy-consumers", "small-pool", "large-pool",
        "empty-pool", "lost-wakeup", "signal-daemon", "semaphore-daemon", "accept-mutex",
        "silent-client", "full-server", "service-thread", "paced-barrier", "slow-party",
        "handler-daemon", "polling-holder", "paced-producers", "gate", "timed-frames",
        "late-frames")},
    **{mode: Scenario(mode, 2, IDLE_OR_NOT, options="--no-children")
       for mode in ("stuck-backend", "quiet-backend", "remote-party", "unwatched-helper",
                    "stalled-subscriber")},
    **{mode: Scenario(mode, 3, IDLE_OR_NOT) for mode in ("thread-leak", "thread-burst")},
    **{mode: Scenario(mode, 2, CHAINS) for mode in (
        "chain", "star", "ownerless-cycle", "handler", "slow-reader", "file-cycle", "file-chain",
        "pipe-cycle", "pipe-shared", "own-peer")},
    **{mode: Scenario(mode, 2, CHAINS, options="--children")
       for mode in ("helper-in-use", "helper-unused", "helper-awaited")},
    **{f"forwarder-{mode}": Scenario(mode, 3, FORWARDER, options="--no-children")
       for mode in ("answering", "stuck", "leaking")},
    **{f"prefork-{mode}": Scenario(mode, 3, PREFORK) for mode in ("accept", "work")},
}
