"""The key W, which saves the report of what is on the screen."""

import re
import shlex

import pytest
from support import ROOT, THREADTOP, output

PHASES = ROOT / "tests/fixtures/scenarios/phases.jsonl.gz"
MIXED = ROOT / "tests/fixtures/v2.jsonl.gz"


@pytest.fixture
def opened(terminal, work):
    """Opens the screen in the test's directory, after the shell command `first`."""
    def start(*args, first=":", **options):
        command = shlex.join(map(str, [THREADTOP, *args]))
        screen = terminal(["sh", "-c", f"cd {shlex.quote(str(work))}; {first}; exec {command}"],
                          **options)
        screen.until(" Hz")
        return screen
    return start


def save(screen, *keys_after):
    """Presses W, and returns the name that the screen gives."""
    screen.press("Left")  # any key clears the last message
    screen.until("q Quit")
    screen.press("W", *keys_after)
    return re.search(r"^Saved (\S+)$", screen.until("Saved "), re.M)[1]


def thread_names(report):
    return re.findall(r"^ *\d+ +\d+ (\S+) ", report[report.index(" TID "):], re.M)


def test_a_whole_replay_is_saved_as_its_report(opened, work):
    screen = opened("--replay", MIXED)
    assert "W Save" in screen.lines()[-1]
    name = save(screen)
    assert re.fullmatch(r"threadtop-14955-\d{8}-\d{6}\.txt", name)
    assert (work / name).read_text() == output("--replay", MIXED)


def test_no_file_is_overwritten_and_no_link_is_followed(opened, work):
    screen = opened("--replay", MIXED)
    first = work / save(screen)
    first.write_text("mine")
    (work / f"{first.stem}-2.txt").symlink_to("elsewhere")
    assert save(screen) == f"{first.stem}-3.txt"
    assert first.read_text() == "mine"
    assert not (work / "elsewhere").exists()


def test_the_filter_and_order_are_those_at_the_key(opened, work):
    screen = opened("--replay", MIXED)
    screen.type("/flock\nNR")
    report = (work / save(screen, "R")).read_text()
    assert thread_names(report) == ["flock-1", "flock-0"]
    assert 'match "flock"' in report


def test_the_moment_and_window_are_those_on_the_screen(opened, work):
    screen = opened("--replay", PHASES)
    assert "memory-map lock" in (work / save(screen)).read_text()
    screen.press(*[","] * 100, ".")
    moment = re.search(r" AT ([\d.]+ s)", screen.until("does nearly all the work"))[1]
    report = (work / save(screen)).read_text()
    assert "does nearly all the work" in report
    assert "memory-map lock" not in report
    assert f" to {moment}." in report


@pytest.mark.threaded
def test_a_live_and_a_paused_screen(opened, workload, work):
    screen = opened("-p", workload("sleepy:2"))
    screen.until("mutex ledger_lock")
    assert "mutex ledger_lock" in (work / save(screen)).read_text()
    screen.until(lambda text: re.search(r"last [2-9]", text))
    screen.press("Z", ",")
    moment = re.search(r"PAUSED at ([\d.:]+)", screen.until("PAUSED"))[1]
    assert f" to {moment}" in (work / save(screen)).read_text()


def test_a_save_just_before_quitting_is_finished_and_named(opened, work):
    screen = opened("--replay", MIXED)
    screen.type("Wq")
    name = re.search(r"Saved (\S+)", screen.until("status=0"))[1]
    assert (work / name).read_text() == output("--replay", MIXED)


@pytest.mark.parametrize("first, cause", [("ulimit -f 1", "File too large"),
                                          ("mkdir gone; cd gone; rmdir ../gone", "No such file")])
def test_a_failure_is_shown_and_leaves_no_file(opened, work, first, cause):
    screen = opened("--replay", MIXED, first=first)
    screen.press("W")
    assert cause in screen.until("Cannot save")
    assert not list(work.iterdir())
    screen.press("q")
    screen.until("status=0")
