"""Reads stacks, names and resources out of a recording that is being written, for the tests of the
CPython reader."""

import contextlib
import json

from support import THREADTOP, Process, recorded_text, wait_until


class Recording:
    def __init__(self, path):
        self.text = recorded_text(path)
        self.tids = {}     # by the name that Python has
        self.waits = {}    # each thread's last detail
        self.owners = {}   # the last relation of each lock, by its address
        self.samples = []  # the stacks of CPU samples
        self.stacks = {}
        frames, threads, relation = {}, {}, {}
        for line in map(json.loads, self.text.split(b"\n")[:-1]):
            kind = next(iter(line))
            key = line[kind]
            if kind == "new_frame":
                frames[key] = line
            elif kind == "new_stack":
                self.stacks[key] = line | {"frames": [frames[number] for number in line["frames"]]}
            elif kind == "named_thread":
                self.tids[line.get("name")] = key
            elif kind == "thread":
                self.waits[key] = threads[key] = threads.get(key, {}) | line
            elif kind == "detail":
                self.waits[key] = line
            elif kind == "relation":
                self.owners[key] = relation = relation | line
            elif kind == "cpu_sample" and line.get("stack"):
                self.samples.append(self.stacks[line["stack"]]["frames"])

    def wait(self, name):
        return self.waits.get(self.tids.get(name), {})

    def frames(self, wait):
        """Innermost first; empty if its stack is not known."""
        return self.stacks.get(wait.get("stack"), {}).get("frames", [])

    def owner(self, name):
        """Of the lock that this thread waits for."""
        return self.owners.get(self.wait(name).get("address"), {})


def in_python(frames):
    return [frame for frame in frames if frame.get("language") == "python"]


def functions(frames):
    """Of the Python frames, without their classes, which versions before 3.11 lack."""
    return [frame["function"].rpartition(".")[2] for frame in in_python(frames)]


@contextlib.contextmanager
def recorded(pid, path, *args, before=(), program=THREADTOP, **options):
    """Yields a function that returns the Recording once it meets a condition."""
    watcher = Process([*before, program, "-p", pid, "--record", path, "--quiet", *args], **options)

    def until(condition):
        def attempt():
            recording = Recording(path)
            return condition(recording) and recording
        return wait_until(attempt, lambda: f"not in {Recording(path).text[-6000:]}")
    try:
        yield until
        watcher.terminate()
        assert watcher.wait() == 0
    finally:
        watcher.kill()
        watcher.wait()
