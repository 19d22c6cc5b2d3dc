"""tests/structure.py, which `make lint` runs, on small made-up trees."""

import sys

import pytest
from support import ROOT, output, run


@pytest.fixture
def violations(tmp_path):
    """Writes a tree from {path: text}, and returns the lines that the script prints for it.
    `programs` are the texts of C files, which become 0.o, 1.o and so on."""
    def check(files, programs=("int unused;",)):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        objects = [f"{number}.o" for number in range(len(programs))]
        for name, text in zip(objects, programs):
            output("-c", "-x", "c", "-", "-o", name, program="cc", input=text, cwd=tmp_path)
        result = run(ROOT / "tests/structure.py", ".", *objects, program=sys.executable,
                     cwd=tmp_path)
        assert result.stderr == ""
        assert result.returncode == (1 if result.stdout else 0)
        return result.stdout.splitlines()
    return check


@pytest.mark.parametrize("source, header, allowed", [
    ("src/ui/a.c", "base/b.h", True),
    ("src/ui/a.c", "os/b.h", False),
    ("include/threadtop/os/a.h", "collect/b.h", False),
    ("src/record/a.c", "history/b.h", False),
    ("src/symbols/a.c", "runtime/rules.h", True),
    ("src/analysis/detectors/a.c", "runtime/futex.h", False),
    ("src/runtime/readers/a.c", "symbols/b.h", True),
    ("src/runtime/rules/a.c", "os/b.h", False),
])
def test_includes_go_only_in_the_direction_of_the_table(violations, source, header, allowed):
    found = violations({source: f'#include <stdio.h>\n#include "threadtop/{header}"\n',
                        f"include/threadtop/{header}": ""})
    assert [line.split()[0] for line in found] == ([] if allowed else [f"{source}:2:"])


@pytest.mark.parametrize("source, name, allowed", [
    ("src/analysis/a.c", "private.h", True),
    ("src/analysis/detectors/a.c", "../private.h", True),
    ("src/report/a.c", "../analysis/private.h", False),
    ("src/report/a.c", "analysis/private.h", False),
    ("include/threadtop/analysis/a.h", "../../../src/analysis/private.h", False),
])
def test_a_private_header_is_for_its_folder_and_those_below(violations, source, name, allowed):
    found = violations({source: f'#include "{name}"\n', "src/analysis/private.h": ""})
    assert [line.split()[0] for line in found] == ([] if allowed else [f"{source}:1:"])


def test_a_folder_that_is_not_in_the_table_is_reported(violations):
    [line] = violations({"src/new/a.c": ""})
    assert line.startswith("src/new/a.c:")


def calls(caller, *callees):
    body = "".join(f"void {callee}(void); {callee}();" for callee in callees)
    return f"void {caller}(void) {{ {body} }}"


def test_two_paths_to_one_object_are_not_a_cycle(violations):
    assert violations({}, [calls("a", "b", "c"), calls("b", "c"), calls("c", "external")]) == []


def test_a_cycle_of_calls_is_reported_once_with_its_symbols(violations):
    found = violations({}, [calls("a", "b"), calls("b", "c"), calls("c", "a"), calls("d", "a")])
    assert found == ["cycle: 0.o uses b in 1.o, which uses c in 2.o, which uses a in 0.o"]


def test_a_cycle_through_data_is_reported(violations):
    found = violations({}, ["extern void *b; void *a = &b;", "extern void *a; void *b = &a;"])
    assert found == ["cycle: 0.o uses b in 1.o, which uses a in 0.o"]
