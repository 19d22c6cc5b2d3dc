"""Reads the waits' details and the relations out of a recording, for tests of look-ups."""

import contextlib
import json

from support import THREADTOP, Process, recorded_text, wait_until


class Evidence:
    """`waits` has each thread's last detail, by its id, and `relations` all of them, in order.
    A recording's line lists only the keys that have changed, so they are merged here."""

    def __init__(self, path):
        text = recorded_text(path)
        self.waits, self.relations = {}, []
        threads, relation = {}, {}
        for line in map(json.loads, text.split(b"\n")[:-1]):
            kind = next(iter(line))
            if kind == "thread":
                threads[line[kind]] = self.waits[line[kind]] = threads.get(line[kind], {}) | line
            elif kind == "detail":
                self.waits[line[kind]] = line
            elif kind == "relation":
                relation = relation | line
                self.relations.append(relation)

    def on(self, **keys):
        """The waits that have these values."""
        return [wait for wait in self.waits.values()
                if all(wait.get(key) == value for key, value in keys.items())]

    def relations_of(self, wait):
        return [relation for relation in self.relations if relation["relation"] == wait["id"]]


@contextlib.contextmanager
def recording_of(pid, path, *args):
    """Records the process. Yields a function that waits for a condition on the Evidence so far."""
    watcher = Process([THREADTOP, "-p", pid, "--record", path, "--quiet", *args])
    try:
        yield lambda condition: wait_until(lambda: condition(Evidence(path)),
                                           lambda: f"not in {vars(Evidence(path))}")
        watcher.terminate()
        assert watcher.wait() == 0
    finally:
        watcher.kill()
        watcher.wait()
