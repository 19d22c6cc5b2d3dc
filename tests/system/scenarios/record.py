"""What `make scenarios` runs, through pytest so that it has the fixtures. A new recording replaces
the old one only if it passes its tests, which for a busy target takes a quiet machine."""

import gzip
import os
import re
import shutil
import socket
import sys

import pytest
from replaying import RECORDINGS
from scenario import SOURCE_DIR, WORK_DIR
from support import ENV, ROOT, THREADTOP, kernel_without, output, run
from table import SCENARIOS


def capture(scenario, request, work):
    command = [*scenario.program(), *scenario.args.split()]
    spawn = request.getfixturevalue("spawn")
    if scenario.seconds is None:
        target = ["--", *command]
    else:
        pid = spawn(*command, ready=True, env={**ENV, **scenario.env}).pid
        if scenario.setup:
            scenario.setup(request, pid)
        target = ["-p", pid, "--duration", scenario.seconds]
    env = kernel_without(scenario.without) if scenario.without else ENV
    program, *args = [*scenario.wrapper.split(), THREADTOP, "--record", work / "raw", "--quiet",
                      *scenario.options.split(), *target]
    output(*args, program=program, cwd=work, env={**env, **scenario.env})
    spawn.kill_all()
    return gzip.decompress((work / "raw").read_bytes()).decode()


@pytest.fixture
def candidate(name, tmp_path):
    """Where the new recording goes."""
    assert name in SCENARIOS, f"{name} is not in tests/system/scenarios/table.py"
    return tmp_path / f"{name}.jsonl.gz"


@pytest.mark.parametrize("name", os.environ.get("SCENARIOS", "").split() or list(SCENARIOS))
def test_record(name, candidate, request, work):
    text = capture(SCENARIOS[name], request, work).replace(str(work), WORK_DIR)
    text = text.replace(str(ROOT), SOURCE_DIR)  # a script has its path in its frames
    text = re.sub(r'"host":"[^"]*"', '"host":"host"', text, count=1)
    assert not re.search(rf'"resource_name":"[^"]*\b{re.escape(socket.gethostname())}[:"]', text)
    candidate.write_bytes(gzip.compress(text.encode(), mtime=0))
    tests = run("-m", "pytest", "-c", ROOT / "tests/pytest.ini", os.path.dirname(__file__),
                "-k", f"[{name}]", program=sys.executable,
                env={**ENV, "THREADTOP_RECORDINGS": str(candidate.parent)})
    if tests.returncode:
        pytest.fail(f"{candidate} was not kept:\n{tests.stdout}{tests.stderr}", pytrace=False)
    shutil.copyfile(candidate, RECORDINGS / candidate.name)
