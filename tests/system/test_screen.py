"""The real screen, driven through tmux."""

import os
import re
import signal

from support import THREADTOP, is_parked, wait_until

MIXED = "spin pipefull:1 flock:1 sleep:3"


def rows(text):
    return re.findall(r"^ *(\d+) (\S+) +(?:running|runnable|futex|io|kernel|sleep) ", text, re.M)


def names(text):
    return [name for _, name in rows(text)]


def ids(text):
    return [int(tid) for tid, _ in rows(text)]


def test_the_first_screen_is_complete_at_80_by_24(watch):
    screen = watch(MIXED)
    # The first frame does not wait for symbols, and IN shows once a function is known.
    text = screen.until(lambda text: len(names(text)) == 7 and "Top wait channels:" in text and
                        re.search(r"WAITING ON +IN", text))
    assert re.search(r"^workload \d+  7 threads  last .* s  .* Hz  own CPU .*%.*\d\d:\d\d", text)
    assert re.search(r"Parallelism [\d.]+ of \d+ CPUs?  [█▓▒░]{20}", text)
    assert re.search(r"running [\d.]+  runnable [\d.]+  futex [\d.]+  io [\d.]+  kernel", text)
    assert re.search(r"TID NAME +STATE▼ +RUN% .*WAITING ON +IN", text)
    assert screen.lines()[-1].endswith("q Quit")
    screen.press("q")
    assert "Parallelism" not in screen.until("status=0")


def test_sorting(watch):
    screen = watch(MIXED)
    screen.until(lambda text: names(text)[:3] == ["spin-0", "pipefull-0", "flock-0"])
    screen.press("N")
    rising = sorted(ids(screen.until(lambda text: "TID▲" in text and len(ids(text)) == 7)))
    screen.until(lambda text: ids(text) == rising)
    screen.press("R")
    screen.until(lambda text: ids(text) == rising[::-1])
    screen.press(">")
    screen.until(lambda text: "NAME▲" in text and names(text)[0] == "flock-0")
    screen.press("T")
    screen.until(lambda text: "TIME▼" in text and names(text)[0] == "spin-0")
    screen.click("WAITING ON", "NAME")
    screen.until(lambda text: "WAITING ON▲" in text and names(text)[0] == "flock-0")
    screen.press("F6")
    screen.until("Sort by")
    screen.press("End", "Enter")
    screen.until(lambda text: "SYSCALL▲" in text and names(text)[0] == "sleep-0")
    screen.press("s")
    screen.until(lambda text: "STATE▼" in text and names(text)[0] == "spin-0")


def test_filter_hide_and_fold(watch):
    screen = watch(MIXED)
    screen.type("/KERNEL")
    screen.until(lambda text: names(text) == ["flock-0"])
    screen.type("q\n")
    screen.until("Nothing matches the filter")
    screen.press("Escape")
    screen.until(lambda text: len(names(text)) == 7)
    screen.press("i")
    screen.until(lambda text: names(text) == ["spin-0", "pipefull-0", "flock-0"])
    screen.press("i", "g")
    screen.until(lambda text: "sleep-* (3)" in text and "sleep-1" not in text)
    screen.press("End", "Enter")
    screen.until(lambda text: names(text) == ["sleep-0", "sleep-1", "sleep-2"])


def test_the_selection_follows_its_thread(workload, terminal):
    pid = workload("flock:1 sleep:60")
    wait_until(lambda: is_parked(pid))  # a thread that is caught starting sorts elsewhere
    screen = terminal([THREADTOP, "-p", pid])
    screen.until("sleep-* (60)")
    screen.press("g", "g")
    screen.until("sleep-5 ")
    screen.press("End")
    screen.until("sleep-59: ")
    screen.press("R")
    screen.until(lambda text: "STATE▲" in text and "sleep-59: " in text)
    screen.press("Home", "Down", "NPage", "PPage")
    screen.until("sleep-0: ")
    screen.click("sleep-3", "sleep-3")
    wait_until(lambda: "sleep-3" in screen.selected())


def test_thread_detail(watch):
    screen = watch("flock:1", height=50)
    screen.until("flock-0: ")
    screen.press("Enter")
    text = screen.until("Kernel stack")
    assert re.search(r"flock-0  thread \d+ of workload", text) and "syscall flock" in text
    assert re.search(r"Kernel stack\n(  \w+\n)*  \w*flock" if os.geteuid() == 0 else "root", text)
    screen.press("Escape")
    screen.until("STATE▼")


def test_waits_view_lists_the_threads_in_a_wait(watch):
    screen = watch("flock:3 tcp:1 sleep:5")
    screen.press("2")
    text = screen.until(lambda text: re.search(r"WHY.*\n +3\.00 .*kernel .*take_flock", text))
    assert text.index("1.00") < text.index("5.00")
    screen.press("Enter")
    screen.until(lambda text: names(text) == ["flock-0", "flock-1", "flock-2"])


def test_window_interval_pause_and_help(watch):
    screen = watch(MIXED)
    screen.press("w", "w")
    screen.until(lambda text: re.search(r"  all \d+ s", text))
    screen.type("wdsoon\n")
    screen.until("a number of seconds")
    screen.type("d2\n")
    screen.until(lambda text: re.search(r"last (2\.\d|1\.9) s", text))
    screen.press("Z")
    screen.until("PAUSED")
    screen.press("Space")
    screen.until(lambda text: "PAUSED" not in text)
    screen.press("F1")
    screen.until("wants a CPU and has none")
    screen.press("End")
    screen.until("q F10")
    screen.press("F10")
    screen.until("status=0")


def test_wait_channels_show_in_a_wider_terminal_or_by_shifting(watch):
    screen = watch(MIXED)
    screen.press(*["Right"] * 20)
    screen.until("WCHAN          ")
    screen.press(*["Left"] * 20)
    screen.resize(160, 40)
    screen.until(lambda text: re.search(r"RUN%.*WCHAN +SYSCALL", text) and "Machine" in text)


def test_the_last_figures_stay_when_the_target_exits(watch):
    screen = watch(MIXED)
    screen.until("flock-0")
    os.kill(screen.target, signal.SIGKILL)
    assert "spin-0" in names(screen.until("EXITED"))
    screen.press("2")
    screen.until("file lock")


def test_a_count_of_refreshes_ends_the_screen(terminal, workload):
    terminal([THREADTOP, "-p", workload("pool"), "-n", 2]).until("status=0")


def test_a_report_shows_its_progress(terminal, workload):
    screen = terminal([THREADTOP, "-p", workload("spin"), "--report", "--duration", 100], height=60)
    screen.until("of 100 s")
    screen.tmux("send-keys", "C-c")
    assert "of 100 s" not in screen.until("Parallelism")


def test_the_screen_names_the_lock_and_shows_its_chain(watch):
    screen = watch("sleepy:3 pool:220 tcp:1")
    screen.until(lambda text: "holder-0, which is asleep" in text and "network_wait" in text and
                 "\n! 3 threads wait for mutex ledger_lock in post_entry " in text)
    screen.press("3")
    screen.until(lambda text: re.search(r"3\.00 +3 +\d+ .* mutex +ledger_lock .*holder-0", text))
    screen.press("Enter")
    screen.until("sleepy-0 waits for mutex ledger_lock,\n  held by holder-0, which is asleep")
    screen.until(lambda _: screen.press("End") or
                 "| pthread_mutex_lock(chosen_lock);" in screen.text())
    screen.press("6")
    screen.until(lambda text: "lock_contention" in text and "Next: " in text)
    screen.press("End")
    screen.until("so many threads running")
