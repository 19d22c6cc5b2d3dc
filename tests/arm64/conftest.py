"""One guest serves all the tests, with everything that they run."""

import pytest
from arm_guest import ARM64
from arm_programs import build_all
from guest_shell import running_guest
from support import PROGRAMS, ROOT


@pytest.fixture(scope="session")
def guest(tmp_path_factory):
    files = {".": ARM64 / "bookworm", "trixie": ARM64 / "trixie/usr", "built": build_all(),
             "programs": PROGRAMS, "fixtures": ROOT / "tests/fixtures"}
    with running_guest(tmp_path_factory.mktemp("arm64"), files) as shell:
        yield shell
