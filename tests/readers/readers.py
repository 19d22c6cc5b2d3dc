"""Asks Perfetto and speedscope what they understand of a file."""

import contextlib
import json
import subprocess

from support import BUILD, ENV, ROOT, TIMEOUT, lines_of

READERS = BUILD / "readers"
NODE = READERS / "node/bin/node"

# What each key of Perfetto's answer selects. Times are in nanoseconds.
PERFETTO_TABLES = {
    "problems": ("name value", "FROM stats WHERE value > 0 AND severity != 'info'"),
    "threads": ("pid tid name process", """FROM (
        SELECT pid, tid, thread.name, process.name AS process
        FROM thread JOIN process USING (upid) WHERE utid IN (SELECT utid FROM thread_track))"""),
    "slices": ("id tid ts dur depth category name target address", """FROM (
        SELECT slice.*, tid, extract_arg(arg_set_id, 'args.target') AS target,
            extract_arg(arg_set_id, 'args.address') AS address
        FROM slice JOIN thread_track ON track_id = thread_track.id JOIN thread USING (utid)
        ORDER BY ts)"""),
    "flows": ("slice_out slice_in", "FROM flow"),
    "counters": ("name ts value", """FROM (
        SELECT name, ts, value FROM counter JOIN counter_track ON track_id = counter_track.id
        ORDER BY ts)"""),
}


def perfetto_query():
    """One query that returns all of PERFETTO_TABLES as JSON."""
    def table(columns, source):
        pairs = ", ".join(f"'{column}', {column}" for column in columns.split())
        return f"json((SELECT json_group_array(json_object({pairs})) {source}))"
    tables = (f"'{name}', {table(*row)}" for name, row in PERFETTO_TABLES.items())
    return f"SELECT json_object({', '.join(tables)})"


@contextlib.contextmanager
def reader(script, *args, **request):
    """Starts one of the scripts here. Yields a function from a file to what is understood of it."""
    process = subprocess.Popen([NODE, ROOT / "tests/readers" / script, READERS, *args],
                               env={**ENV, "NODE_PATH": str(READERS / "node_modules")},
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    answers = lines_of(process.stdout)

    def read(path):
        process.stdin.write(json.dumps({"path": str(path), **request}).encode() + b"\n")
        process.stdin.flush()
        answer = json.loads(next(answers))
        assert "error" not in answer, answer["error"]
        return answer
    try:
        yield read
    finally:
        process.stdin.close()
        process.wait(TIMEOUT)
