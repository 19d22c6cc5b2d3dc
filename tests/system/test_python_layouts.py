"""The CPython reader's offsets, against the headers of each installation."""

import pytest
from runtimes import on_each
from support import PROGRAMS, ROOT, need, output, run


@on_each("python3")
def test_the_layout_is_that_of_the_headers(runtime, work):
    need("gcc")
    headers = output("-c", "import sysconfig; print(sysconfig.get_path('include'))",
                     program=runtime / "python3").strip()
    if not (ROOT / headers / "internal/pycore_pystate.h").exists():
        pytest.skip("Python's headers are not installed")
    reader = ROOT / "src/runtime/readers/cpython"
    output("-w", "-x", "c", f"-I{headers}", f"-I{headers}/internal", "-iquote", reader, "-o",
           work / "check", PROGRAMS / "python_layout.c.in", reader / "layout.c", program="gcc")
    result = run(program=work / "check")
    assert result.stderr == ""
    assert int(result.stdout) > 30
