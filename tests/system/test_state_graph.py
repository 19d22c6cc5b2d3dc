"""The graph of the states over time, in a tall terminal."""

import re

from support import ROOT, THREADTOP

# One thread runs for 1 s, and then eight fight over the memory map.
PHASES = ROOT / "tests/fixtures/scenarios/phases.jsonl.gz"
WIDTH, HEIGHT, SCALE = 160, 48, 7


def graph(text):
    """The legend, the rows from the top down, and the axis; the last two without the scale."""
    legend, *rows, axis = re.search(r"^Threads that are not idle:.*?^ +0 [└+].*?$", text,
                                    re.M | re.S)[0].splitlines()
    return legend, [row.ljust(WIDTH)[SCALE:] for row in rows], axis[SCALE:]


def column(rows, x):
    return "".join(row[x] for row in reversed(rows)).rstrip()


def test_a_recording_fills_the_width_with_its_phases(terminal):
    text = terminal([THREADTOP, "--replay", PHASES], WIDTH, HEIGHT).until("q Quit")
    legend, rows, axis = graph(text)
    assert legend.endswith("█ running  ▓ runnable  ▒K kernel")
    assert re.search(r"^ +9 ┤", text, re.M)
    assert re.fullmatch("[▁-█]", column(rows, axis.index("┴0.5 s")))
    assert re.fullmatch(r"[▁-█][▒K]{3,}\.?", column(rows, axis.index("┴2.5 s")))
    assert " " not in rows[-1]


def test_the_cursor_moves_over_a_graph_that_stands_still(terminal):
    screen = terminal([THREADTOP, "--replay", PHASES], WIDTH, HEIGHT)
    _, rows, axis = graph(screen.until("q Quit"))
    screen.press(*[","] * 5)
    _, moved, marked = graph(screen.until("AT 1 s"))
    x = marked.index("▲")
    assert abs(x - axis.index("┴1 s")) <= 1
    assert moved == [row[:x] + "│" + row[x + 1:] for row in rows]


def test_the_states_differ_in_ascii_without_colour(terminal):
    screen = terminal([THREADTOP, "--replay", PHASES], WIDTH, HEIGHT, LC_ALL="C", NO_COLOR="1")
    text = screen.until("q Quit")
    legend, rows, _ = graph(text)
    assert text.isascii()
    assert legend.endswith("# running  + runnable  =K kernel")
    assert "=K=" in "".join(rows)


def test_idle_threads_are_left_out(terminal):
    idle = PHASES.with_name("java-read-idle.jsonl.gz")
    text = terminal([THREADTOP, "--replay", idle], WIDTH, HEIGHT).until("q Quit")
    _, rows, _ = graph(text)
    assert re.search(r"^ +1 ┤", text, re.M)
    assert not "".join(rows[:-1]).strip()


def test_a_live_graph_grows_from_the_left(watch):
    screen = watch("flock:4 sleep:20", width=WIDTH, height=HEIGHT)
    text = screen.until(lambda text: "▒K kernel" in text and "▒" * 5 in graph(text)[1][0])
    assert graph(text)[2].startswith("┴0 s")
