"""Starts JVMs, and reads what jstack and a recording say of their threads."""

import contextlib
import dataclasses
import json
import os
import re

from evidence import Evidence
from support import THREADTOP, Process, built, output, recorded_text, wait_until

# The frames that stack traces leave out, and that jstack prints.
HIDDEN = re.compile(r"\$\$Lambda|LambdaForm\$|\$Holder\.|^Thread\.runWith$")
FRAME = re.compile(r"\tat (?:([\w.]+)\.)?([\w$/]+\.[\w$<>]+)\((?:.*/)?([^:)]*)(?::(\d+))?\)")


def classes(source):
    """Compiled once, for all versions."""
    return built("javac", source, "--release", "11")


def version_of(runtime):
    return int(re.search(r"\d+", output("--version", program=runtime / "java"))[0])


@dataclasses.dataclass
class JavaThread:
    name: str
    frames: list   # of (package, function, line)
    awaits: str    # the address of the object, or None
    holds: set


def parse_thread(text):
    frames = [(package or "(default)", function, int(line or 0))
              for package, function, _, line in FRAME.findall(text) if not HIDDEN.search(function)]
    assert len(FRAME.findall(text)) == text.count("\tat "), text
    awaits = re.search(r"- (?:waiting to (?:re-)?lock|parking to wait for)[^<]*<(0x\w+)>", text)
    released = set(re.findall(r"- waiting (?:on|to re-lock in wait\(\)) <(0x\w+)>", text))
    return JavaThread(name=text[1:text.index('" ')], frames=frames, awaits=awaits and awaits[1],
                      holds=set(re.findall(r"\t- (?:locked )?<(0x\w+)>", text)) - released)


def jstack(runtime, pid):
    """The threads that have Java frames, by their ids."""
    text = output("-J-Dfile.encoding=UTF-8", "-J-XX:TieredStopAtLevel=1", "-l", pid,
                  program=runtime / "jstack")
    os.unlink(f"/tmp/.java_pid{pid}")  # the JVM's attach socket, which would outlast a kill
    return parse_dump(text)


def parse_dump(text):
    return {int(re.search(r" nid=(\w+)", part)[1], 0): parse_thread(part)
            for part in re.split(r'\n(?=")', text) if " nid=" in part and "\tat " in part}


class JavaEvidence(Evidence):
    """Adds the stacks, the CPU samples' stacks, and the threads' full names."""

    def __init__(self, path):
        super().__init__(path)
        text = recorded_text(path)
        frames, self.stacks, self.samples, self.names = {}, {}, [], {}
        for line in map(json.loads, text.split(b"\n")[:-1]):
            if "new_frame" in line:
                frames[line["new_frame"]] = line
            elif "new_stack" in line:
                self.stacks[line["new_stack"]] = line | {
                    "frames": [frames[number] for number in line["frames"]]}
            elif "named_thread" in line:
                self.names[line["named_thread"]] = line["name"]
            elif "cpu_sample" in line and line.get("stack"):
                self.samples.append(self.stacks[line["stack"]])

    def stack_of(self, tid):
        return self.stacks.get(self.waits.get(tid, {}).get("stack"), {"frames": []})

    def tid_of(self, name):
        return next((tid for tid, known in self.names.items() if known == name), None)

    def wait_of(self, name):
        return self.waits.get(self.tid_of(name), {})

    def holder_of(self, wait):
        """The last reading of the lock's owner; {} if there is none."""
        return next((relation for relation in reversed(self.relations)
                     if relation["relation"] == wait.get("address")), {})


@contextlib.contextmanager
def recorded(pid, path, program=(THREADTOP,)):
    """Records the process. Yields a function that repeats a check of the JavaEvidence so far, until
    its assertions hold; they must within the usual time."""
    watcher = Process([*program, "-p", pid, "--record", path, "--quiet", "--max-overhead", 50])

    def eventually(check):
        failures = []

        def attempt():
            try:
                check(evidence := JavaEvidence(path))
                return evidence
            except AssertionError as failure:
                failures[:] = [failure]
                return None
        return wait_until(attempt, lambda: str(failures[0]))
    try:
        yield eventually
        watcher.terminate()
        assert watcher.wait() == 0
    finally:
        watcher.kill()
        watcher.wait()


def java_frames(stack):
    """In the form of JavaThread.frames."""
    return [(frame["module"], frame["function"], frame.get("line", 0))
            for frame in stack["frames"] if frame.get("language") == "java"]
