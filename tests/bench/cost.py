"""What threadtop itself costs, beside its peers."""

import contextlib
import gzip
import os
import random
import re
import statistics
import subprocess
import tempfile
import time

from harness import THREADTOP, monitor, row, spread, table, workload

ROUNDS, WARM_UP, SECONDS = 3, 10, 6
PEERS = {"top": ["top", "-H", "-d", "1", "-p"], "htop": ["htop", "-d", "10", "-p"],
         "pidstat": ["pidstat", "-t", "1", "-p"]}


def server(threads):
    return f"pool:{threads - threads // 50} tick:{threads // 50}"


def shown_rate(screen):
    """From the title, after Ctrl-L has had it drawn whole."""
    start = len(screen.seen)
    os.write(screen.terminal, b"\x0c")
    screen.read(0.3)
    return re.findall(rb"([\d.]+) Hz( \(slowed\))?", screen.seen[start:])[0]


def pinned_megabytes():
    """The machine's kernel memory that cannot be reclaimed."""
    with open("/proc/meminfo") as info:
        return next(int(line.split()[1]) for line in info if line.startswith("SUnreclaim")) / 1024


def own_round(target):
    """CPU and memory, then the rate and what the held descriptors pin."""
    pinned = pinned_megabytes()
    with monitor(THREADTOP, "-p", target.pid) as screen:
        screen.read(WARM_UP)
        figures = screen.cpu_share(SECONDS) * 100, screen.megabytes("VmHWM")
        return figures, (shown_rate(screen), screen.descriptors(), pinned_megabytes() - pinned)


def peer_round(command, target, turn):
    """A peer works once a second, so each round starts at another point of that second."""
    with monitor(*command, target.pid) as screen:
        screen.read(2 + (turn + 0.5) / ROUNDS)
        return screen.cpu_share(SECONDS) * 100, screen.megabytes("VmHWM")


def compare_with(peers):
    """The tools take turns, as the speed of a virtual CPU drifts."""
    table("Own CPU, in percent of one, and peak resident memory", "workload", "threadtop", "rate",
          *peers, f"CPU against {peers[0]}", "held descriptors")
    for name, parts in [*((f"server of {n}", server(n)) for n in (100, 1000, 10000)),
                        ("500 all awake", "tick:500"),
                        ("pool of 1,000 that takes turns", "sem:1000 post"),
                        ("server of 1,000 with churn", f"{server(1000)} churn")]:
        rounds = []
        with workload(parts) as target:
            for turn in range(ROUNDS):
                own, (rate, held, pinned) = own_round(target)
                rounds.append([own, *(peer_round(PEERS[peer], target, turn) for peer in peers)])
        tools = [(statistics.mean(cpu for cpu, _ in tool), max(peak for _, peak in tool))
                 for tool in zip(*rounds)]
        cells = [f"{cpu:.2f}%, {peak:.1f} MB" for cpu, peak in tools]
        row(name, cells[0], b" Hz".join(rate).decode(), *cells[1:],
            spread([own[0] / peer[0] for own, peer, *_ in rounds], ".2f"),
            f"{held}, and {pinned:.1f} MB of kernel memory")


def cost():
    compare_with(["top"])


def peers():
    compare_with(["htop", "pidstat"])


def batch():
    table("Own CPU at 20,000 threads, in percent of one", "output", "threadtop")
    with workload(server(20000)) as target:
        for options in (["-b"], ["-b", "--json"]):
            with monitor(THREADTOP, "-p", target.pid, *options, "--output", os.devnull) as run:
                run.read(15)
                row(" ".join(options), f"{run.cpu_share(20) * 100:.1f}")


def response():
    table("Time to the first frame, and to answer a key: median and worst", "workload",
          "first frame", "key")
    for threads in (100, 10000):
        frames, keys = [], []
        with workload(server(threads)) as target:
            for _ in range(5):
                with monitor(THREADTOP, "-p", target.pid) as screen:
                    frames.append(screen.read(5, rb"\(idle\)") - screen.began)
                    screen.read(1)
                    for key, sign in [(b"2", b"WHY"), (b"1", b"TID"), (b"g", rb"tick-\*"),
                                      (b"g", rb"(pool|tick)-\d"),  # either may sort first
                                      (b"4", b"bottom-up"), (b"5", b"a cell")]:
                        screen.read(random.uniform(0.1, 0.3))
                        keys.append(screen.response(key, sign))
        row(f"server of {threads}",
            *(f"{statistics.median(times) * 1000:.0f} ms, {max(times) * 1000:.0f} ms"
              for times in (frames, keys)))


def link():
    table("Output to the terminal at 80x24", "workload", "kB a second")
    for parts in ("seconds:60 random:40", "spin:40"):
        with workload(parts) as target, monitor(THREADTOP, "-p", target.pid) as screen:
            screen.read(2)
            before = len(screen.seen)
            screen.read(10)
            row(parts, f"{(len(screen.seen) - before) / 10000:.1f}")


def memory():
    """All are watched at once, as this takes long and times do not matter."""
    minutes, step = int(os.environ.get("MEMORY_MINUTES", 24)), 3
    loads = {"server of 10,000": server(10000), "with churn": f"{server(10000)} churn",
             "500 all awake": "tick:500"}
    table("Peak resident memory so far, in MB", "minute", *loads)
    with contextlib.ExitStack() as stack:
        targets = [stack.enter_context(workload(parts)) for parts in loads.values()]
        peaks = []
        for target in targets:
            with monitor(*PEERS["top"], target.pid) as screen:
                screen.read(5)
                peaks.append(f"{screen.megabytes('VmHWM'):.1f}")
        row("top, after 5 s", *peaks)
        screens = [stack.enter_context(monitor(THREADTOP, "-p", t.pid)) for t in targets]
        for minute in range(step, minutes + 1, step):
            for _ in range(step * 60):
                for screen in screens:
                    screen.read(1 / len(screens))
            row(minute, *(f"{screen.megabytes('VmHWM'):.1f}" for screen in screens))


def recording():
    """An hour's worth of samples, taken at fifty times the rate. The threads are told to wake that
    much more often, so that each sample has as many changes as it would have."""
    table("A recording of a server of 100 threads", "samples", "size", "replay", "memory",
          "to its last second")
    with tempfile.TemporaryDirectory() as place, workload("pool:98 fasttick:2") as target:
        subprocess.run([THREADTOP, "-p", str(target.pid), "--record", f"{place}/hour", "--quiet",
                        "--rate", "1000", "--max-overhead", "100", "--duration", "72"], check=True)
        result = subprocess.run(["time", "-f", "%e %M", THREADTOP, "--replay", f"{place}/hour"],
                                check=True, capture_output=True, text=True)
        seconds, kilobytes = result.stderr.split()
        began = time.monotonic()
        subprocess.run([THREADTOP, f"{place}/hour", "--from", "71"], check=True,
                       stdout=subprocess.DEVNULL)
        skipping = time.monotonic() - began
        with gzip.open(f"{place}/hour") as lines:
            samples = sum(line.startswith(b'{"sample"') for line in lines)
        row(samples, f"{os.path.getsize(f'{place}/hour') / 1e6:.1f} MB", f"{seconds} s",
            f"{int(kilobytes) / 1024:.1f} MB", f"{skipping:.2f} s")
