"""Usage: structure.py ROOT OBJECT...

Checks that includes go only in the direction of USES, that a private header is included only from
its own folder or one below it, and that no object files refer to each other in a circle.
Prints one line for each violation, and exits with status 1 if there is any.
"""

import collections
import os
import pathlib
import re
import subprocess
import sys

# Each layer may use those in its row, and whatever they may use. A file belongs to the layer with
# the longest name that matches its path under src/ or include/threadtop/, without the extension.
USES = {
    "base": [],
    "evidence": ["base"],
    "runtime/rules": ["evidence"],
    "os": ["evidence"],
    "symbols": ["os", "runtime/rules"],
    "runtime": ["symbols"],  # the readers
    "collect": ["runtime"],
    "record": ["evidence"],
    "history": ["evidence"],
    "analysis": ["history", "runtime/rules"],
    "report": ["analysis"],
    "ui": ["report"],
    "app": ["collect", "record", "ui"],
    "packaging": [],
}
PRIVATE, PUBLIC = pathlib.Path("src"), pathlib.Path("include/threadtop")
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<(threadtop/[^>]+)>)')
UNDEFINED = "Uvw"  # nm's types for a symbol that an object refers to and does not define


def layer_of(path):
    """None if the file is in no layer."""
    for top in (PRIVATE, PUBLIC):
        if path.is_relative_to(top):
            name = path.relative_to(top).with_suffix("")
            return max((layer for layer in USES if name.is_relative_to(layer)), key=len,
                       default=None)
    return None


def usable_by(layer):
    return {layer}.union(*map(usable_by, USES[layer]))


def find_header(root, source, name):
    """Searches as the compiler does: beside the source, then in include/. None if not found."""
    for directory in (source.parent, PUBLIC.parent):
        header = pathlib.Path(os.path.normpath(directory / name))
        if (root / header).is_file():
            return header
    return None


def include_violation(source, header):
    """Why the source may not include the header, or None if it may."""
    if not header or not layer_of(header):
        return "is not a header of any layer"
    if header.is_relative_to(PRIVATE) and not source.is_relative_to(header.parent):
        return f"is private to {header.parent}"
    if layer_of(header) not in usable_by(layer_of(source)):
        return f"is in {layer_of(header)}, which {layer_of(source)} may not use"
    return None


def check_includes(root):
    sources = [path.relative_to(root) for top in (PRIVATE, PUBLIC)
               for path in (root / top).rglob("*") if path.suffix in (".c", ".h", ".def")]
    for source in sorted(sources):
        if not layer_of(source):
            yield f"{source}: is in no layer; add its folder to USES in tests/structure.py"
            continue
        lines = (root / source).read_text(encoding="utf-8").splitlines()
        for number, line in enumerate(lines, 1):
            if match := INCLUDE.match(line):
                name = match[1] or match[2]
                if why := include_violation(source, find_header(root, source, name)):
                    yield f"{source}:{number}: {name} {why}"


def read_references(objects):
    """Maps each object to the objects that it refers to, each with one symbol as an example.
    Data counts as much as functions: a cycle through a table of pointers is still a cycle."""
    listing = subprocess.run(["nm", "--extern-only", "--portability", "--print-file-name",
                              *objects], check=True, stdout=subprocess.PIPE, text=True).stdout
    defined_in, undefined = {}, []
    for line in listing.splitlines():
        path, _, entry = line.rpartition(": ")
        symbol, kind = entry.split()[:2]
        if kind in UNDEFINED:
            undefined.append((path, symbol))
        else:
            defined_in[symbol] = path
    references = collections.defaultdict(dict)
    for path, symbol in undefined:
        if symbol in defined_in:
            references[path].setdefault(defined_in[symbol], symbol)
    return references


def shortest_cycle(references, start):
    """The objects on the shortest path from `start` back to it, both ends included; or None."""
    paths, seen = collections.deque([[start]]), set()
    while paths:
        path = paths.popleft()
        for target in references[path[-1]]:
            if target == start:
                return path + [start]
            if target not in seen:
                seen.add(target)
                paths.append(path + [target])
    return None


def check_cycles(objects):
    """Every object that is on a cycle appears in at least one line."""
    references, reported = read_references(objects), set()
    for start in sorted(references):
        if start not in reported and (cycle := shortest_cycle(references, start)):
            reported.update(cycle)
            steps = [f"{references[user][used]} in {used}" for user, used in zip(cycle, cycle[1:])]
            yield f"cycle: {start} uses {', which uses '.join(steps)}"


def main(root, *objects):
    violations = [*check_includes(pathlib.Path(root)), *check_cycles(objects)]
    for violation in violations:
        print(violation)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
