"""What a scenario is, and how its program is built."""

import dataclasses
import typing

from support import ROOT, built, need_libc

SOURCE_DIR, WORK_DIR = "/usr/src/threadtop", "/srv/db"


def compiled(compiler, source, *flags):
    """A program with no path of this machine in its debug information."""
    remap = {"rustc": f"--remap-path-prefix={ROOT}={SOURCE_DIR}", "go": "-trimpath"}
    return lambda: [built(compiler, source, *flags,
                          remap.get(compiler, f"-ffile-prefix-map={ROOT}={SOURCE_DIR}"))]


def workload_with(compiler, *flags):
    def command():
        need_libc(compiler, *flags)
        return compiled(compiler, None, "-O2", "-g", *flags)()
    return command


WORKLOAD = workload_with("gcc")


@dataclasses.dataclass
class Scenario:
    args: str                                      # the workload's parts, or a program's arguments
    seconds: typing.Optional[float] = 1.5          # None runs it as a command, to its end
    program: typing.Callable = WORKLOAD            # returns the start of the command line
    env: dict = dataclasses.field(default_factory=dict)
    setup: typing.Optional[typing.Callable] = None  # is given pytest's request, and the pid
    options: str = ""                              # threadtop's options
    without: typing.Optional[str] = None           # what threadtop's kernel seems to lack
    wrapper: str = ""                              # the command that starts threadtop
