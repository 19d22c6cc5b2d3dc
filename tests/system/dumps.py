"""Takes thread dumps, and parses their entries."""

import dataclasses
import re

from support import output, wait_until


@dataclasses.dataclass
class Entry:
    heading: str
    details: list
    frames: list

    def has_frame(self, start):
        return any(frame.startswith(start) for frame in self.frames)


def entries_of(text):
    entries = []
    for heading, *lines in map(str.splitlines, text.split("\n\n")[1:]):
        if re.match(r'"|(about )?\d+ (thread|goroutine)s|goroutine \d', heading):
            entries.append(Entry(heading,
                                 [line.strip() for line in lines if not line.startswith("    ")],
                                 [line[7:] for line in lines if line.startswith("    at ")]))
    return entries


def entry_with(text, words):
    """The one entry with these words in its heading, or at the start of a frame."""
    entry, = [entry for entry in entries_of(text)
              if words in entry.heading or entry.has_frame(words)]
    return entry


def dump(*args):
    """A dump ends after 2 s whatever it lacks, as it may on a busy machine. It must say so then."""
    def complete():
        text = output(*args, "--dump")
        return "No stack is known" not in text and text
    return wait_until(complete, "a dump with every stack")
