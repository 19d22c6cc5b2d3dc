"""What reading Java, Python and Go costs, and how soon it tells."""

import os
import pathlib
import statistics
import subprocess
import sys
import time

import cost
import slowdown
from harness import BUILD, ENV, THREADTOP, monitor, ready, row, spread, table

SOURCES = pathlib.Path(__file__).parent
STARTS = 3
PATIENCE = 60  # seconds


def services():
    """Each has 50 tasks that wake 50 times a second, and the rest parked."""
    place = BUILD / "bench"
    place.mkdir(exist_ok=True)
    subprocess.run(["javac", "-d", place, SOURCES / "Service.java"], check=True)
    subprocess.run(["go", "build", "-o", place / "service", SOURCES / "service.go"], check=True,
                   env={**ENV, "GOCACHE": str(BUILD / "go-cache")})
    return {"Java, 500 threads": ["java", "-cp", place, "Service"],
            "Python, 500 threads": [sys.executable, SOURCES / "service.py"],
            "Go, 500 goroutines": [place / "service", 500],
            "Go, 100,000 goroutines": [place / "service", 100000]}


def milliseconds(times):
    return f"{statistics.median(times) * 1000:.0f}, {max(times) * 1000:.0f}"


def response_times(command):
    frames, findings, dumps = [], [], []
    with ready(*command, "deadlock") as target:
        for _ in range(STARTS):
            for sign, times in ((rb" Hz", frames), (rb"eadlock", findings)):
                with monitor(THREADTOP, "-p", target.pid) as screen:
                    times.append((screen.read(PATIENCE, sign) or float("inf")) - screen.began)
            began = time.monotonic()
            subprocess.run([THREADTOP, "-p", str(target.pid), "--dump"], check=True,
                           stdout=subprocess.DEVNULL)
            dumps.append(time.monotonic() - began)
    return map(milliseconds, (frames, findings, dumps))


def languages():
    table("Own CPU in percent of one, peak memory, and times in ms: median and worst", "workload",
          "threadtop", "rate", "top", "memory", "first frame", "deadlock named", "--dump")
    for name, command in services().items():
        with ready(*command) as target:
            rounds = [(cost.own_round(target), cost.peer_round(cost.PEERS["top"], target, turn))
                      for turn in range(2)]
        figures = [own[0] for own, _ in rounds]
        row(name, spread([cpu for cpu, _ in figures], ".2f"),
            b" Hz".join(rounds[-1][0][1][0]).decode(), spread([top[0] for _, top in rounds], ".2f"),
            f"{max(peak for _, peak in figures):.0f} MB", *response_times(command))


def languages_slowdown():
    table(f"Slowdown of the target, in percent, over {slowdown.ROUNDS} rounds",
          "workload", f"first {slowdown.START} s", "the next 5 s")
    for name, command in services().items():
        with ready("taskset", "-c", max(os.sched_getaffinity(0)), *command, "compute") as target:
            row(name, *map(spread, zip(*slowdown.rounds(target, 5))))
