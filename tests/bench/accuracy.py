"""threadtop's figures against the workload's own clock, and against pidstat."""

import contextlib
import json
import os
import re
import subprocess

from harness import ENV, THREADTOP, WORKLOAD, row, table, workload

CPUS = len(os.sched_getaffinity(0))
STATE_OF = {"running": "running", "runnable": "runnable", "timer": "sleep", "condvar": "futex",
            "mutex": "futex", "socket": "io"}


def measure(part, options):
    result = subprocess.run([THREADTOP, "--json", *options, "--", WORKLOAD, "seconds:25", part],
                            capture_output=True, text=True, check=True)
    words = result.stdout.split()[1:]
    truth = dict(zip(words[::2], map(float, words[1::2])))
    data = json.loads(result.stderr)
    threads = [thread for thread in data["threads"] if thread["name"].startswith(part)]
    alive = sum(thread["alive"] for thread in threads)
    ours = {state: 100 * sum(t["states"][state] * t["alive"] for t in threads) / alive
            for state in data["states"]}
    theirs = {state: 100 * sum(v for kind, v in truth.items() if STATE_OF[kind] == state)
              / sum(truth.values()) for state in ours}
    ours["mutex"] = 100 * sum(lock["waiters"] for lock in data["locks"]) / alive
    theirs["mutex"] = 100 * truth["mutex"] / sum(truth.values())
    return ours, theirs, data["sample_hz"]


def accuracy():
    shown = ["running", "runnable", "futex", "mutex", "io", "sleep"]
    table("Percent of the time of 8 threads over 25 s: threadtop / the workload's own clock",
          "workload", *(state.replace("mutex", "of that, mutex") for state in shown),
          "largest error", "Hz")
    for name, part, options, rivals in [
            ("random short waits", "random", [], 0),
            ("a period of 50 ms", "periodic", [], 0),
            ("bursts after 3 s parked", "bursts", [], 0),
            ("random, CPUs overloaded", "random", [], 8 * CPUS),
            ("random, budget of 0.2%", "random", ["--max-overhead", "0.2"], 0)]:
        with workload(f"spin:{rivals}") if rivals else contextlib.nullcontext():
            ours, theirs, rate = measure(part, options)
        row(name, *(f"{ours[state]:.1f} / {theirs[state]:.1f}" for state in shown),
            f"{max(abs(ours[state] - theirs[state]) for state in ours):.1f}", f"{rate:.1f}")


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
