"""The key c, which follows a process's descendants or stops."""

import json
import os
import signal

import pytest
from support import FIXTURE, THREADTOP, WORKLOAD, checked, named, output


@pytest.fixture
def shell(spawn):
    """A shell whose child has a contended lock."""
    process = spawn("sh", "-c", f"{WORKLOAD} sleepy:2; :", ready=True, start_new_session=True)
    yield process
    os.killpg(process.pid, signal.SIGKILL)


def title(text):
    return text.splitlines()[0]


def start_following(screen):
    screen.press("c")
    screen.until(lambda text: "Following descendants" in text and "with children" in title(text) and
                 "holder-0" in text and "mutex ledger_lock" in text)


def stop_following(screen):
    screen.press("c")
    return screen.until(lambda text: "No longer following" in text and "dropped" in text and
                        "with children" not in title(text))


@pytest.mark.threaded
def test_following_starts_and_stops_and_the_recording_replays(shell, terminal, work):
    screen = terminal([THREADTOP, "-p", shell.pid, "--no-children", "--record", work / "run"])
    assert "with children" not in title(screen.until(" Hz"))
    start_following(screen)
    assert "exited" not in stop_following(screen).lower()
    start_following(screen)
    screen.press("q")
    screen.until("status=0")

    data = checked(json.loads(output("--replay", work / "run", "--json")))
    assert data["children"]
    assert len(named(data, "sleepy-0")) == 2
    assert not any(row["exited"] for row in data["threads"] + data["processes"])


def test_children_that_were_detected_are_not_detected_again(shell, terminal):
    screen = terminal([THREADTOP, "-p", shell.pid])
    screen.until(lambda text: "with children" in text and "holder-0" in text)
    stop_following(screen)
    assert "with children" not in title(screen.until(lambda text: "holder-0" not in text))


def test_following_cannot_change_once_the_target_has_exited(watch):
    screen = watch("pool:1")
    os.kill(screen.target, signal.SIGKILL)
    screen.until("EXITED")
    screen.press("c")
    screen.until("the target has exited")


def test_following_cannot_change_in_a_replay(terminal):
    screen = terminal([THREADTOP, "--replay", FIXTURE])
    screen.until("REPLAY")
    screen.press("c")
    screen.until("Cannot change which processes a recording follows")
