"""threadtop's figures against the workload's own clock, and against pidstat."""

import contextlib
import json
import os
import re
import subprocess

from harness import ENV, THREADTOP, WORKLOAD, row, spread, table, workload

CPUS = len(os.sched_getaffinity(0))
RUNS = 2
STATE_OF = {"running": "running", "runnable": "runnable", "timer": "sleep", "condvar": "futex",
            "mutex": "futex", "socket": "io"}


def measure(parts, options):
    """Percent of the time of the last part's threads: ours, theirs, and the rate."""
    result = subprocess.run([THREADTOP, "--json", *options, "--", WORKLOAD, "seconds:25", *parts],
                            capture_output=True, text=True, check=True)
    words = result.stdout.split()[1:]
    truth = dict(zip(words[::2], map(float, words[1::2])))
    data = json.loads(result.stderr)
    threads = [t for t in data["threads"] if t["name"].startswith(parts[-1].split(":")[0])]
    alive = sum(thread["alive"] for thread in threads)
    ours = {state: 100 * sum(t["states"][state] * t["alive"] for t in threads) / alive
            for state in data["states"]}
    theirs = {state: 100 * sum(v for kind, v in truth.items() if STATE_OF[kind] == state)
              / sum(truth.values()) for state in ours}
    ours["mutex"] = 100 * sum(lock["waiters"] for lock in data["locks"]) / alive
    theirs["mutex"] = 100 * truth["mutex"] / sum(truth.values())
    return ours, theirs, data["sample_hz"]


def compare(runs, state):
    truth = sum(theirs[state] for _, theirs, _ in runs) / len(runs)
    errors = [ours[state] - theirs[state] for ours, theirs, _ in runs]
    return f"{truth:.1f}: {spread(errors, '+.2f')}" if truth or any(errors) else ""


def accuracy():
    """One run cannot tell a bias from the luck of the samples."""
    shown = ["running", "runnable", "futex", "mutex", "io", "sleep"]
    table(f"Percent of the threads' time by their own clocks: threadtop's error over {RUNS} runs",
          "workload", *(state.replace("mutex", "of that, mutex") for state in shown),
          "largest in any run", "Hz")
    for name, parts, options, rivals in [
            ("random short waits", "random", [], 0),
            ("a period of 50 ms", "periodic", [], 0),
            ("200 with a period of 50 ms", "periodic:200", [], 0),
            ("bursts after 3 s parked", "bursts", [], 0),
            ("random, CPUs overloaded", "random", [], 8 * CPUS),
            ("random, budget of 0.2%", "random", ["--max-overhead", "0.2"], 0),
            ("200 take turns, among 1,000", "pool:800 spin requests", [], 0)]:
        with workload(f"spin:{rivals}") if rivals else contextlib.nullcontext():
            runs = [measure(parts.split(), options) for _ in range(RUNS)]
        largest = max(abs(ours[state] - theirs[state])
                      for ours, theirs, _ in runs for state in ours)
        row(name, *(compare(runs, state) for state in shown), f"{largest:.1f}",
            f"{sum(rate for _, _, rate in runs) / RUNS:.1f}")


def pidstat():
    table("Percent of a CPU over 10 s: threadtop / pidstat", "workload", "on a CPU", "run queue")
    for parts in ("pin spin:3 duty", "seconds:60 random:40"):
        with workload(parts) as target:
            theirs = subprocess.Popen(["pidstat", "-t", "-p", str(target.pid), "10", "1"], env=ENV,
                                      stdout=subprocess.PIPE, text=True)
            states = json.loads(subprocess.check_output(
                [THREADTOP, "-p", str(target.pid), "--json", "--duration", "10"]))["states"]
            lines = [line.split() for line in theirs.communicate()[0].splitlines()
                     if re.match(r"\d\d:", line)]
        sums = [sum(float(line[lines[0].index(heading)]) for line in lines[2:])
                for heading in ("%CPU", "%wait")]
        row(parts, f"{states['running'] * 100:.1f} / {sums[0]:.1f}",
            f"{states['runnable'] * 100:.1f} / {sums[1]:.1f}")
