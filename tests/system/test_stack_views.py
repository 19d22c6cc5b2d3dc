"""Stacks and the flame graph, on recordings."""

import re

import pytest
from support import ROOT, THREADTOP


@pytest.fixture
def stacks(terminal):
    """Opens the Stacks view of a scenario's recording."""
    def start(name, *args, width=80, height=24, **env):
        path = ROOT / f"tests/fixtures/scenarios/{name}.jsonl.gz"
        screen = terminal([THREADTOP, "--replay", path, *args], width, height, **env)
        screen.until("REPLAY")
        screen.press("4")
        screen.until("bottom-up")
        return screen
    return start


@pytest.fixture
def flame(stacks):
    def start(name, *args, **options):
        screen = stacks(name, *args, **options)
        screen.press("f")
        screen.until("FLAME GRAPH")
        return screen
    return start


def body(text):
    """The lines between the view's heading and the key bar."""
    return re.split(r"^(?:THREADS|FLAME GRAPH) .*\n", text, flags=re.M)[1].splitlines()[:-1]


def groups(text):
    """The mean threads and the text of each group."""
    found = (re.match(r" *(\d+\.\d\d) (\S.*)", line) for line in body(text))
    return [(float(match[1]), match[2]) for match in found if match]


def selects(screen, name):
    return screen.until(lambda text: f"▶{name}" in text)


def test_what_is_held_up_hot_or_parked_comes_before_tiny_stacks(stacks):
    listed = groups(stacks("mixed").text())
    heads = [text.split()[0] for _, text in listed]
    assert set(heads[:3]) == {"take_flock", "write_pipe", "read_forever"}
    assert heads[3:6] == ["post_entry", "recompute", "await_job"]
    assert listed[5][0] == 200
    tiny = [threads < 0.05 for threads, _ in listed]
    assert any(tiny)
    assert tiny == sorted(tiny)


@pytest.mark.parametrize("name", ["sleepy", "java-read-contention", "python-contended",
                                  "go-mutex", "go-slow-backend", "empty-pool"])
def test_a_group_is_headed_by_the_frame_that_the_finding_names(stacks, name):
    text = stacks(name, width=200).text()
    place = re.search(r"^[!?] .*? in (\S+ \(\S+:\d+\))", text, re.M)[1]
    assert any(line.startswith(f"{place} [") for _, line in groups(text))


def test_a_runtimes_own_idle_threads_are_one_line(stacks):
    text = stacks("java-read-contention").text()
    assert (16.99, "[JVM service (idle)] GC Thread#0 and others") in groups(text)
    assert "pthread_cond" not in text


def test_the_flame_graph_of_a_recording(flame):
    assert body(flame("sleepy").until("5.00 threads"))[:6] == [
        "▶all " + "━" * 75,
        "▏futex                                          ▏sleep          ▏idle",
        "▏thread_main                                    ▏thread_main    ▏main",
        "▏contend                                        ▏hold_asleep    ▏park",
        "▏post_entry                                     ▏nap            ▏[signal (idle)]",
        "▏[mutex ledger_lock]                            ▏[timer]"]


def test_the_flame_graph_needs_neither_unicode_nor_colour(flame):
    screen = flame("sleepy", LC_ALL="C", NO_COLOR="1")
    screen.press("Down")
    text = screen.until(">futex")
    assert text.isascii()
    assert body(text)[1] == ">futex " + "=" * 41 + "|sleep          |idle"
    assert not re.search(r"\x1b\[[\d;]*38;5", screen.text("-e"))


def test_each_state_has_its_colour_in_the_flame_graph(flame):
    row = flame("sleepy").text("-e").split("▏futex")
    colours = re.findall(r"38;5;(\d+)m", row[0])[-1:] + re.findall(r"38;5;(\d+)m", row[1])[:2]
    assert len(set(colours)) == 3


def test_the_arrows_walk_the_flame_graph(flame):
    screen = flame("sleepy")
    screen.press(*["Down"] * 4)
    text = selects(screen, "post_entry")
    assert body(text)[-2:] == ["post_entry (locks.c:24)",
                               "3.00 threads, 60.0% of all, 100.0% of futex"]
    screen.press("Up", "Right")
    assert body(selects(screen, "hold_asleep"))[-2] == "hold_asleep (locks.c:82)"
    screen.press("Left")
    selects(screen, "contend")
    screen.press("End")
    selects(screen, "[mutex ledger_lock]")
    screen.press("Home")
    selects(screen, "all")


@pytest.mark.parametrize("back", ["Escape", "BSpace"])
def test_enter_zooms_in_and_going_back_zooms_out_before_it_leaves(flame, back):
    screen = flame("sleepy")
    screen.press("Down", "Right", "Enter")
    assert body(screen.until("zoomed"))[1:4] == ["▶sleep " + "━" * 73, "▏thread_main",
                                                 "▏hold_asleep"]
    screen.press(back)
    assert "▶sleep" in screen.until("▏contend")
    screen.press(back)
    screen.until("bottom-up")


def test_enter_on_the_zoomed_frame_shows_its_stacks(flame):
    screen = flame("sleepy")
    screen.press("Down", "Right", "Enter", "Enter")
    assert "post_entry" not in screen.until("innermost frame first").split("innermost")[1]


def test_clicks_select_and_zoom(flame):
    screen = flame("sleepy")
    screen.click("hold_asleep", "▏hold_asleep")
    assert "zoomed" not in selects(screen, "hold_asleep")
    screen.click("hold_asleep", "▶hold_asleep")
    assert "contend" not in screen.until("zoomed")
    screen.click("all", "▏all")
    assert "▏contend" in selects(screen, "all")


def test_the_flame_graph_has_the_mode_and_the_filter_of_the_list(stacks):
    screen = stacks("mixed")
    screen.press("m", "f")
    assert body(screen.until("FLAME GRAPH on a CPU"))[1] == "▏running"
    screen.press("m")
    screen.type("/take_flock\n")
    screen.until(lambda text: "held up" in text and body(text)[1] == "▏kernel")
    screen.press("f")
    assert [threads for threads, _ in groups(screen.until("THREADS held up"))] == [4]


def test_the_flame_graph_follows_the_time_cursor(flame):
    screen = flame("phases")
    screen.until("▏kernel")
    screen.press(*[","] * 5)
    screen.until(lambda text: "AT 1 s" in text and "▏kernel" not in text)


def test_goroutines_are_counted_apart_from_threads(flame):
    screen = flame("go-slow-backend")
    screen.until(lambda text: re.search(r"^[\d.]+ threads and [\d.]+ goroutines$", text, re.M))
    screen.press("Down")
    screen.until(lambda text: re.search(r"\(goroutines\)\n[\d.]+ goroutines, ", text))
