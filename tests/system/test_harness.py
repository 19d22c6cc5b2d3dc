"""The harness's crash detection and retry rules, on a stand-in for threadtop that fails once."""

import re
import shutil
import sys

import pytest
from support import ENV, ROOT, built, need, need_root, run

HEAD = """
import os, subprocess
from support import *
from tolerance import *
def test_it(spawn, terminal, session):
    tries = []
    def measure():
        tries.append(1)
        open("tries", "a").write("x")
        {}
    measured(measure)
"""
WAYS = {
    "run": "run()",
    "pipeline": 'run("-c", f"{THREADTOP} | cat", program="sh")',
    "time": 'run(THREADTOP, program="time")',
    "spawn": "spawn(THREADTOP).wait()",
    "spawned pipeline": 'spawn("sh", "-c", f"{THREADTOP} | cat").wait()',
    "pty": "session().process.wait()",
    "tmux": 'terminal([THREADTOP]).until("status=")',
    "pipeline in tmux": "terminal(f'{THREADTOP} | cat').until('status=')",
}
SANITIZED = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


@pytest.fixture
def suite(tmp_path):
    """Runs a test with this body. Returns pytest's output, and how often the body ran."""
    def start(body, fault="none", *flags):
        shutil.copy(built("gcc", "fail_once.c", "-pthread", *flags), tmp_path / "threadtop")
        (tmp_path / "test_it.py").write_text(HEAD.format(body))
        env = {key: value for key, value in ENV.items() if not key.endswith("SAN_OPTIONS")}
        result = run("-m", "pytest", "-q", "-p", "conftest", "-p", "no:cacheprovider", "test_it.py",
                     program=sys.executable, cwd=tmp_path,
                     env={**env, "PYTHONPATH": str(ROOT / "tests/system"), "FAULT": fault,
                          "THREADTOP_BUILD": str(tmp_path), "MARK": str(tmp_path / "mark"),
                          "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
        assert (result.returncode == 0) == bool(re.search("^1 passed in", result.stdout, re.M))
        return result.stdout, len((tmp_path / "tries").read_text())
    return start


@pytest.mark.parametrize("way", WAYS)
def test_a_crash_fails_at_once_even_if_the_figure_is_off(suite, way):
    text, tries = suite(f"{WAYS[way]}; near('a figure', len(tries), 2, 0)", "abort")
    assert "threadtop crashed" in text
    assert tries == 1


def test_a_crash_fails_a_test_that_ignores_the_status(suite):
    text, _ = suite("os.waitid(os.P_PID, spawn(THREADTOP).pid, os.WEXITED | os.WNOWAIT)", "abort")
    assert "killed by signal 6" in text


def test_an_expected_signal_is_not_a_crash(suite):
    text, _ = suite("crashes.expect_signal(6); assert run().returncode == -6", "abort", *SANITIZED)
    assert "1 passed" in text


@pytest.mark.parametrize("fault, report", [("overflow", "ubsan_handle"), ("leak", "LeakSanitizer"),
                                           ("freed", "heap-use-after-free")])
def test_a_sanitizer_report_fails_where_status_and_output_are_ignored(suite, fault, report):
    text, _ = suite("subprocess.run(THREADTOP, env=ENV, capture_output=True)", fault, *SANITIZED)
    assert "threadtop crashed" in text
    assert report in text


def test_a_data_race_fails_too(suite):
    text, _ = suite("subprocess.run(['setarch', '-R', THREADTOP], env=ENV)", "race",
                    "-fsanitize=thread")
    assert "ThreadSanitizer: data race" in text


def test_a_sanitizer_report_of_another_user_with_its_own_options(suite):
    need_root()
    need("setpriv")
    text, _ = suite("fd = os.open(THREADTOP, os.O_RDONLY); run('--reuid=61001', f'/dev/fd/{fd}', "
                    "program='setpriv', pass_fds=[fd], "
                    "env={**ENV, 'ASAN_OPTIONS': 'detect_leaks=0'})", "freed", *SANITIZED)
    assert "heap-use-after-free" in text


def test_a_failed_assertion_is_final(suite):
    text, tries = suite("assert len(tries) == 2")
    assert "1 failed" in text
    assert tries == 1


def test_a_tolerance_is_tried_again_and_the_summary_says_so(suite):
    text, tries = suite("near('a figure', len(tries), 2, 0)")
    assert "MEASURED AGAIN test_it.py::test_it: a figure is 1" in text
    assert "1 passed" in text
    assert tries == 2


def test_a_tolerance_gets_no_third_try(suite):
    text, tries = suite("near('a figure', len(tries), 3, 0)")
    assert "1 failed" in text
    assert tries == 2


def test_measurements_do_not_nest(suite):
    text, tries = suite("measured(lambda: None)")
    assert "do not nest" in text
    assert tries == 1
