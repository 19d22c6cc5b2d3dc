"""The advice on which package would name a stripped program's code."""

import shutil

import pytest
from support import built, missing, need_perf, output, report_when


@pytest.mark.parametrize("link, advice", [
    ("/usr/lib/debug/.dwz/x86_64-linux-gnu/loops-2.debug", "install loops-2-dbgsym"),
    ("/usr/lib/debug/.dwz/x86_64-linux-gnu/a$b.debug", "install its debug package")],
    ids=["debian", "not a plain name"])
def test_the_package_is_read_from_the_dwz_link(spawn, work, link, advice):
    program = shutil.copy(built("gcc", "busy_loops.c", "-O2", "-s", "-D_GNU_SOURCE", "-pthread"),
                          work)
    (work / "link").write_bytes(link.encode() + bytes(21))
    output("--add-section", f".gnu_debugaltlink={work / 'link'}", program, program="objcopy")
    pid = spawn(program, "count_up", ready=True).pid
    data = report_when(pid, lambda data: {"symbols", "perf"} & set(missing(data)))
    need_perf(data)
    assert advice in missing(data)["symbols"]
