"""THREADTOP_DEBUG=FILE, the log of why each wait was classified as it was."""

import os
import shlex
import shutil
import stat

import pytest
from support import ENV, FIXTURE, output, run


def logging_to(path):
    return {**ENV, "THREADTOP_DEBUG": str(path)}


def assert_refused(result):
    assert result.returncode == 1
    assert result.stdout == ""
    [message] = result.stderr.splitlines()
    assert "THREADTOP_DEBUG" in message


@pytest.mark.parametrize("args", [("--replay", FIXTURE), ("--", "true")], ids=["replay", "live"])
def test_a_new_log_is_private(tmp_path, args):
    output(*args, env=logging_to(tmp_path / "log"), umask=0)
    assert stat.S_IMODE((tmp_path / "log").stat().st_mode) == 0o600


def test_an_existing_log_keeps_its_content(tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    output("--replay", FIXTURE, env=logging_to(tmp_path / "log"))
    assert (tmp_path / "log").read_text().startswith("earlier\n")


def test_the_report_is_the_same_with_a_log(tmp_path):
    with_log = output("--replay", FIXTURE, env=logging_to(tmp_path / "log"))
    assert with_log == output("--replay", FIXTURE)


def test_an_empty_value_is_the_same_as_none(tmp_path):
    result = run("--replay", FIXTURE, env=logging_to(""), cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    assert list(tmp_path.iterdir()) == []


def test_a_command_does_not_inherit_the_log(tmp_path):
    log = tmp_path.resolve() / "log"
    descriptors = output("--", "ls", "-l", "/proc/self/fd/", env=logging_to(log))
    assert log.exists()
    assert "pipe:" in descriptors
    assert str(log) not in descriptors


@pytest.mark.parametrize("name", ["no/such/log", ".", "fifo"])
def test_a_log_that_cannot_be_opened_is_refused_before_the_command_runs(tmp_path, name):
    os.mkfifo(tmp_path / "fifo")
    assert_refused(run("--record", "new", "--", "touch", "ran", env=logging_to(name), cwd=tmp_path))
    assert [path.name for path in tmp_path.iterdir()] == ["fifo"]


def test_a_recording_is_not_appended_to(tmp_path):
    recording = shutil.copy(FIXTURE, tmp_path / "recording")
    assert_refused(run("--replay", recording, env=logging_to(recording)))
    assert recording.read_bytes() == FIXTURE.read_bytes()


def test_the_log_cannot_be_the_new_recording(tmp_path):
    assert_refused(run("--record", "both", "--", "true", env=logging_to("both"), cwd=tmp_path))
    assert list(tmp_path.iterdir()) == []


def test_the_log_is_not_truncated_as_the_output(tmp_path):
    log = tmp_path / "log"
    log.write_text("earlier\n")
    assert_refused(run("--replay", FIXTURE, "--output", log, env=logging_to(log)))
    assert log.read_text() == "earlier\n"


def test_the_log_gives_the_evidence_the_rule_and_the_kind(tmp_path):
    output("--replay", FIXTURE, env=logging_to(tmp_path / "log"))
    entries = [dict(pair.split("=", 1) for pair in shlex.split(line))
               for line in (tmp_path / "log").read_text().splitlines()]
    assert all({"letter", "rule", "kind"} <= set(entry) for entry in entries)
    assert [entry for entry in entries if entry["kind"] == "mutex" and entry["call"] == "futex"
            and entry["resource"] == "mutex" and "post_entry" in entry.get("stack", "")]


def test_a_live_watch_is_logged(tmp_path):
    output("--", "sleep", "1", env=logging_to(tmp_path / "log"))
    assert "nanosleep" in (tmp_path / "log").read_text()
