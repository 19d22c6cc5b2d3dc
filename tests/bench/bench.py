"""Usage: bench.py BUILD_DIRECTORY [PART...]. Run nothing else on the machine meanwhile."""

import os
import platform
import sys

import accuracy
import cost
import languages
import outputs
import slowdown

QUICK = (cost.cost, cost.response, cost.link, cost.batch, cost.recording, outputs.outputs,
         slowdown.wakers, accuracy.pidstat)
LONG = (cost.peers, cost.memory, slowdown.slowdown, accuracy.accuracy, languages.languages,
        languages.languages_slowdown)
PARTS = {part.__name__: part for part in QUICK + LONG}

if unknown := set(sys.argv[2:]) - set(PARTS):
    sys.exit(f"no part is called {unknown.pop()}; there are: {' '.join(PARTS)}")
with open("/proc/cpuinfo") as info:
    model = next((line.split(": ")[1].strip() for line in info if "model name" in line), "")
print(f"Linux {platform.release()}, {len(os.sched_getaffinity(0))} CPUs, {model}")
for part in [PARTS[name] for name in sys.argv[2:]] or QUICK:
    part()
