"""What the first screen shows of recorded programs."""

import json
import re

import pytest
from support import ROOT, THREADTOP, output

SCENARIOS = ROOT / "tests/fixtures/scenarios"


@pytest.fixture
def replay(terminal):
    def replay(name, *args, **size):
        screen = terminal([THREADTOP, SCENARIOS / f"{name}.jsonl.gz", *args], **size)
        screen.until("q Quit")
        return screen
    return replay


def findings(name):
    return json.loads(output(SCENARIOS / f"{name}.jsonl.gz", "--json"))["findings"]


def heading(screen):
    return next(line for line in screen.lines() if "TID" in line)


@pytest.mark.parametrize("width, height", [(80, 24), (50, 16), (160, 48)])
@pytest.mark.parametrize("name", ["deadlock-3", "chain", "mixed", "go-mutex", "file-cycle",
                                  "java-read-contention"])
def test_the_first_finding_is_whole(replay, name, width, height):
    text = replay(name, width=width, height=height).text()
    assert findings(name)[0]["summary"] in " ".join(text.split())


def test_other_findings_are_whole_or_counted(replay):
    found = findings("mixed")
    small = replay("mixed").text()
    assert f"Findings ({len(found)})" in small
    assert re.search(rf"\+{len(found) - 1} more in Findings: {found[1]['kind']}", small)
    large = " ".join(replay("mixed", width=200, height=60).text().split())
    assert all(finding["summary"] in large for finding in found)


@pytest.mark.parametrize("name, bar", [("healthy", "#{19}"), ("saturated", r"#+\+{10}"),
                                       ("tcp", "={20} 4.0 held up"), ("idle", r"\.{20}")])
def test_the_bar_is_stacked(replay, name, bar):
    assert re.search(rf"CPUs?  {bar}", replay(name, "--ascii").text())


def test_columns_that_tell_nothing_give_way(replay):
    screen = replay("tcp")
    assert not {"RUNQ%", "FUTEX%", "KERN%"} & set(heading(screen).split())
    assert re.search(r"tcp-0 +io .* server reply 127\.0\.0\.1:\d+ +\w+", screen.text())
    screen.press("Right")
    screen.until("KERN%")
    assert "RUNQ%" in heading(replay("saturated"))


def test_a_target_that_is_cut_keeps_its_end(replay):
    assert re.search(r"tcp-0 .*reply \S*1:\d{4,5} ", replay("tcp", width=60).text())
    assert re.search(r"flock-0 .* …db/lockfile ", replay("flock", width=53).text())


def test_in_is_where_a_thread_waits_or_runs(replay):
    assert re.search(r"mutex ledger_lock +post_entry", replay("sleepy").text())
    assert re.search(r"running .* (crunch|spin\w*)", replay("serial").text())


def test_idle_pools_fold_only_when_the_rows_do_not_fit(replay):
    assert "pool-*" not in replay("idle", height=33).text()
    screen = replay("idle", height=14)
    assert re.search(r"pool-\* \(6\) +futex .*\(idle\)", screen.text())
    screen.click("pool-*", "pool-*")
    screen.press("Enter")
    screen.until("Esc Back")
    assert "no time in this window" not in screen.text()
    screen.press("Escape", "g", "g")
    screen.until(lambda text: "pool-0 " in text and "pool-*" not in text)


def test_threads_that_are_held_up_keep_their_rows(replay):
    assert re.search(r"mutex-\d ", replay("mutex-8", height=12).text())


def test_threads_of_one_name_have_their_ids_in_the_timeline(replay):
    threads = json.loads(output(SCENARIOS / "master-locked.jsonl.gz", "--json"))["threads"]
    names = [thread["name"] for thread in threads]
    twins = [thread for thread in threads if names.count(thread["name"]) > 1]
    screen = replay("master-locked", height=33)
    screen.press("5")
    text = screen.until("a cell")
    assert twins and all(f" {thread['tid']} " in text for thread in twins)


def test_a_filter_shows_beside_the_tabs_however_narrow(replay):
    screen = replay("mixed", width=50)
    screen.type("/ledger\n")
    screen.until(lambda text: re.search(r"1 Threads 2 .* 7 .*/ledger\n(.*\n)*.*q Quit", text))


def test_goroutines_that_wait_have_rows(replay):
    screen = replay("go-mutex")
    assert re.search(r"- goroutines \(\d+\) +futex .*sync.Mutex", screen.text())
    screen.click("goroutines (", "goroutines (")
    screen.press("Enter")
    assert "sync.(*Mutex).Lock" in screen.until("Esc Back")


def test_the_root_of_a_warning_comes_first_and_is_never_hidden(replay):
    root = r"TID .*\n *\d+ .*in transaction +sleep "
    assert re.search(root, replay("master-locked", "-i").text())


def test_the_filter_matches_functions_and_source_lines(replay):
    for text in ("take_fl", "io.c:194"):
        screen = replay("mixed")
        screen.type(f"/{text}\n")
        assert re.findall(r"^ *\d+ (\w+)-\d", screen.until(f"/{text}"), re.M) == ["flock"] * 4
