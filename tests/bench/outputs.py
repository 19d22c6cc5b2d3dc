"""What each output and view costs on a process whose threads are all different."""

import pathlib
import resource
import statistics
import subprocess

from harness import BUILD, THREADTOP, monitor, ready, row, table

SIZES = (40, 10000)
OUTPUTS = ("--report", "--json", "--folded", "--trace", "--dump", "-b")
VIEWS = {"Threads": b"1", "Waits": b"2", "Locks": b"3", "Stacks": b"4", "flame graph": b"f",
         "Timeline": b"5", "Findings": b"6", "Chains": b"7"}
DOWN = b"\x1bOB"
RECORDED, SETTLING, PRESSES = 30, 0.4, 6


def replay_cpu(path, option):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    before = used()
    subprocess.run([THREADTOP, "--replay", path, option], check=True, stdout=subprocess.DEVNULL)
    return used() - before


def key_cpu(screen, key):
    def used():
        return int(pathlib.Path(f"/proc/{screen.process.pid}/schedstat").read_text().split()[0])
    before = used()
    screen.press(key)
    screen.read(SETTLING)
    return (used() - before) / 1e9


def view_cpus(path):
    """The screen is paused, so that only keys cost anything. A view's figure is that of opening it,
    or of a cursor key if that is more."""
    with monitor(THREADTOP, "--replay", path) as screen:
        screen.read(60, rb" Hz")
        screen.read(3)
        for key in VIEWS.values():
            opening = key_cpu(screen, key)
            yield max(opening, statistics.median(key_cpu(screen, DOWN) for _ in range(PRESSES)))


def outputs():
    place = BUILD / "bench"
    place.mkdir(exist_ok=True)
    subprocess.run(["cc", "-O2", "-g", "-D_GNU_SOURCE", "-pthread", "-o", place / "diverse",
                    pathlib.Path(__file__).with_name("diverse.c")], check=True)
    columns = []
    for size in SIZES:
        path = place / f"diverse-{size}.gz"
        path.unlink(missing_ok=True)
        with ready(place / "diverse", size) as target:
            subprocess.run([THREADTOP, "-p", str(target.pid), "--record", path, "--quiet",
                            "--duration", str(RECORDED)], check=True)
        columns.append([*(replay_cpu(path, option) for option in OUTPUTS), *view_cpus(path)])
    table(f"CPU time in ms: each output of a recording of {RECORDED} s, and a key in each view",
          "output or view", *(f"{size:,} threads" for size in SIZES))
    for name, *times in zip([*OUTPUTS, *VIEWS], *columns):
        row(name, *(f"{seconds * 1000:.0f}" for seconds in times))
