"""The scenarios that `make scenarios` records into tests/fixtures/scenarios.

To add one, add a row to SCENARIOS here or in a table_TOPIC.py, and a test with @scenarios("NAME")
to a file beside this one. Then run `make scenarios SCENARIOS=NAME`.
"""

import importlib
import os
import pathlib
import signal
import subprocess

from scenario import Scenario, compiled, workload_with
from support import CPUS, PROGRAMS, built, need, need_root, report_when, state_of, wait_until


def send(number):
    return lambda request, pid: os.kill(pid, number)


def stop_and_continue(request, pid):
    os.kill(pid, signal.SIGSTOP)
    report_when(pid, lambda data: data["states"]["stopped"] > len(data["threads"]) - 0.1)
    os.kill(pid, signal.SIGCONT)


def await_core_dump(request, pid):
    status = pathlib.Path(f"/proc/{pid}/status")
    wait_until(lambda: "CoreDumping:\t1" in status.read_text(), "the core dump")


def attach_gdb(request, pid):
    need("gdb")
    request.getfixturevalue("spawn")("gdb", "-q", "-nx", "-iex", "set debuginfod enabled off",
                                     "-p", pid, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)
    wait_until(lambda: state_of(pid) == "t", "the debugger")


def confine(controller, limits):
    return lambda request, pid: request.getfixturevalue("cgroup")(controller, pid, limits)


def beside(parts):
    return lambda request, pid: request.getfixturevalue("workload")(parts)


def java():
    need("java")
    return ["java", "-cp", built("javac", "Contend.java"), "Contend"]


def python():
    return ["/usr/bin/python3", PROGRAMS / "contend.py"]


def shell(script):
    return lambda: ["sh", "-c", script]


IDLE = "pool:6 sem:3 epoll select join accept accepted"
HALF_A_CPU = confine("cpu", {"cpu.cfs_quota_us": "50000", "cpu.max": "50000"})
FREEZE = confine("freezer", {"freezer.state": "FROZEN", "cgroup.freeze": "1"})
FAST = "--rate 100 --max-overhead 50"
NO_CAPABILITIES = "setpriv --bounding-set=-all --inh-caps=-all"
RUST = compiled("rustc", "contend.rs", "-O", "-g")
OPENMP = compiled("g++", "openmp.cc", "-O2", "-fopenmp")
PASSIVE = {"OMP_WAIT_POLICY": "passive"}
LIBCS = {"i386": workload_with("gcc", "-m32"), "musl": workload_with("musl-gcc"),
         "musl-static": workload_with("musl-gcc", "-static")}
LIBC_PARTS = {"idle": "pool sem join epoll select accepted", "sleepy": "sleepy:3 pool",
              "abandoned": "recursive abandoned:2", "rwlock": "rwlock:4", "tcp": "tcp:1"}

SCENARIOS = {
    # Locks
    "mutex": Scenario("mutex:4 pool:220", 2),
    "mutex-timed": Scenario("timed:4"),
    "mutex-robust": Scenario("robust mutex:4"),
    "mutex-pi": Scenario("pi mutex:4"),
    "mutex-recursive": Scenario("recursive mutex:4"),
    "mutex-8": Scenario("mutex:8"),
    "sleepy": Scenario("sleepy:3"),
    "heap": Scenario("heap sleepy:2"),
    "abandoned": Scenario("abandoned:3"),
    "deadlock-1": Scenario("deadlock:1 mutex:8 pool"),
    "deadlock-2": Scenario("deadlock:2 mutex:8 pool"),
    "deadlock-3": Scenario("deadlock:3 mutex:8 pool"),
    "deadlock-8": Scenario("deadlock:8"),
    "joinlock": Scenario("joinlock"),
    "wal": Scenario("wal:4", 2),
    "rwlock": Scenario("rwlock:4"),
    "readlock": Scenario("readlock:2"),
    "stdio": Scenario("stdio:3"),
    "barrier": Scenario("barrier:2"),
    "malloc": Scenario("malloc:8", 2, env={"MALLOC_ARENA_MAX": "1"}),
    "continued": Scenario("sleepy:0 timed:3 wait:100", setup=stop_and_continue),
    # CPUs
    "idle": Scenario(IDLE),
    "serial": Scenario(f"{IDLE} spin"),
    "relay": Scenario("churn"),
    "duty": Scenario("duty", 2),
    "healthy": Scenario(f"spin:{CPUS} wait:500", 2),
    "affinity": Scenario("pin spin:4"),
    "saturated": Scenario(f"spin:{4 * CPUS}"),
    "neighbours": Scenario("spin wait:500", 2, setup=beside(f"spin:{3 * CPUS} wait:500")),
    "quota": Scenario("spin:2", 2, setup=HALF_A_CPU),
    "quota-mainexit": Scenario("spin:2 mainexit", 2, setup=HALF_A_CPU),
    "yield": Scenario(f"yield:{2 * CPUS}"),
    # Waits in the kernel
    "mmap": Scenario("mmap:8"),
    "inode": Scenario("overwrite:4"),
    "fsync": Scenario("fsync:4"),
    "memory-high": Scenario("grow:2", 3, setup=confine("memory", {"memory.high": "24M"})),
    "pipefull": Scenario("pipefull:4"),
    "pipeempty": Scenario("pipeempty"),
    "tcp": Scenario("tcp:4"),
    "tcppoll": Scenario("tcppoll"),
    "sendpoll": Scenario("sendpoll"),
    "unix": Scenario("unix"),
    "flock": Scenario("flock:4"),
    "fcntl": Scenario("fcntl"),
    "stopped": Scenario("sleepy:2", setup=send(signal.SIGSTOP)),
    "debugged": Scenario("spin pool:2", setup=attach_gdb),
    "frozen": Scenario("spin pool:3 sleep wait:100", setup=FREEZE),
    "crowd": Scenario("pool:2090 mutex:4 tcp:5", 2),
    "mixed": Scenario("mutex pool:200 tcp pipefull flock names", 1),
    # Commands and phases
    "pipeline": Scenario("", None, shell("head -c 5000000 /dev/urandom | cat | xz -9 -T1 >out")),
    "phases": Scenario("work:1200 mmap:8 exit:2000", None),
    "steady": Scenario("mutex:4 duty wait:300", 4),
    "too-short": Scenario("", None, lambda: ["true"]),
    # Programs that are easy to misdiagnose
    "nested": Scenario("nested:24", 3, options=FAST),
    "nested-pinned": Scenario("pin nested:24 spin:2", 3, options=FAST),
    "mutex-storm": Scenario("mutex:32 storm", 3, options=FAST),
    "brieflock-1": Scenario("brieflock:1 pool"),
    "brieflock-2": Scenario("brieflock:2", 2),
    "brieflock-8": Scenario("brieflock:8", 2),
    "brieflock-handover": Scenario("brieflock:8 handover", 2),
    "spinlock": Scenario("spinlock:2", 2),
    "ownlock": Scenario("ownlock"),
    "turns": Scenario("fasttick:50 turns", 7),
    "forked": Scenario("forked", options="--children"),
    "twolocks": Scenario("twolocks", 3),
    "jobs": Scenario("jobs duty"),
    "rows": Scenario("rows", 15, options="--rate 200 --max-overhead 50"),
    "brief-waits": Scenario("briefsleep", 10),
    "forks-reaped": Scenario("forks", 5, options="--children"),
    "forks-ignored": Scenario("sigignore forks", 5, options="--children"),
    "forks-nocldwait": Scenario("nocldwait forks", 5, options="--children"),
    "core-dump": Scenario("pool:3 ballast:2048 crash", 1, setup=await_core_dump),
    # Evidence that is missing
    "no-wchan": Scenario("sleepy:3 pool pipefull:2 flock:1 tcp:1 epoll wait:200", without="wchan"),
    "no-wchan-mmap": Scenario("mmap:8", without="wchan"),
    "no-schedstat": Scenario("pin spin:4 sleepy:2 pool", 2, without="schedstat"),
    "no-syscall": Scenario("sleepy:3 pool:4 pipefull:2", without="syscall"),
    "no-sock-diag": Scenario("unix", 2, without="sock_diag"),
    "no-perf": Scenario("mutex", without="perf"),
    "no-permission": Scenario("nodump sleepy:2 pool:4", wrapper=NO_CAPABILITIES,
                              setup=lambda request, pid: need_root()),
    # Runtimes and C libraries
    "java-idle": Scenario("0", 3, java),
    "java": Scenario("6", 3, java),
    "python-idle": Scenario("0", 3, python),
    "python": Scenario("6", 3, python),
    "rust-idle": Scenario("0", 3, RUST),
    "rust": Scenario("6", 3, RUST),
    "rust-receiver": Scenario("", 2, compiled("rustc", "receiver.rs", "-O", "-g")),
    "go": Scenario("", 1.5, compiled("go", "contend.go")),
    "openmp-critical": Scenario("critical", 1.5, OPENMP, PASSIVE),
    "openmp-barrier": Scenario("barrier", 1.5, OPENMP, PASSIVE),
    **{f"{libc}-{name}": Scenario(parts, 1.5, program)
       for libc, program in LIBCS.items() for name, parts in LIBC_PARTS.items()},
}

for path in sorted(pathlib.Path(__file__).parent.glob("table_*.py")):
    SCENARIOS |= importlib.import_module(path.stem).SCENARIOS
