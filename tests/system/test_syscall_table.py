"""The committed numbers of system calls, against the kernel's headers that are installed."""

import pathlib
import platform
import re

import pytest
from support import ROOT, run

GENERATOR = ROOT / "src/evidence/syscall_numbers.sh"
TABLE = ROOT / "src/evidence/syscall_numbers.def"


def numbers(text, numberings):
    """Maps (numbering, number) to a call's name."""
    rows = re.findall(r"NUMBER\((\w+), (\d+), (\w+)\)", text)
    return {(numbering, int(number)): name for numbering, number, name in rows
            if numbering in numberings}


def installed_headers(machine):
    places = [f"/usr/include/{machine}-linux-gnu", f"/usr/{machine}-linux-gnu/include"]
    if machine == platform.machine():
        places.append("/usr/include")
    return next((place for place in places if pathlib.Path(place, "asm/unistd.h").exists()), None)


@pytest.mark.parametrize("machine, numberings", [
    ("x86_64", {"X86_64", "I386", "SOCKETCALL", "IPC"}),
    ("aarch64", {"AARCH64"}),
])
def test_the_table_agrees_with_the_installed_headers(machine, numberings, tmp_path):
    headers = installed_headers(machine)
    if not headers:
        pytest.skip(f"the kernel's headers for {machine} are not installed")
    # Empty headers stand for the other architecture, which need not be installed.
    (tmp_path / "asm").mkdir()
    for name in ("unistd.h", "unistd_32.h", "unistd_64.h"):
        (tmp_path / "asm" / name).touch()
    directories = (headers, tmp_path) if machine == "x86_64" else (tmp_path, headers)
    result = run(GENERATOR, *directories, "/usr/include", program="sh")
    assert result.returncode == 0, result.stderr

    installed = numbers(result.stdout, numberings)
    committed = numbers(TABLE.read_text(), numberings)
    assert {numbering for numbering, _ in installed} == numberings
    # Headers that are newer than the table may add calls after its last one.
    last = max(number for _, number in committed)
    expected = {key: name for key, name in installed.items() if key[1] <= last}
    assert {key: committed.get(key) for key in expected} == expected


def test_the_names_are_sorted_for_the_binary_search():
    names = re.findall(r"NAME\((\w+)\)", TABLE.read_text())
    assert "futex" in names
    assert names == sorted(names)


def test_the_generator_prints_nothing_if_a_header_is_missing(tmp_path):
    result = run(GENERATOR, tmp_path, tmp_path, tmp_path, program="sh")
    assert result.returncode != 0
    assert "unistd_64.h" in result.stderr
    assert result.stdout == ""
