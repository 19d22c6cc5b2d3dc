"""The Chains view, the pane and the key x, on recordings."""

import json
import re
import shlex

import pytest
from support import ROOT, THREADTOP, kinds, output


def recording(name):
    return ROOT / f"tests/fixtures/scenarios/{name}.jsonl.gz"


@pytest.fixture
def replay(terminal):
    def start(name, *args, **options):
        screen = terminal([THREADTOP, "--replay", recording(name), *args], **options)
        screen.until("REPLAY")
        return screen
    return start


def tree_lines(screen):
    """The lines of the Chains view, between its heading and the key bar."""
    screen.press("7")
    lines = screen.until("WHO WAITS FOR WHOM").splitlines()
    first = next(n for n, line in enumerate(lines) if "WHO WAITS FOR WHOM" in line) + 1
    return "\n".join(lines[first:-1]).rstrip().splitlines()


def unwrapped(lines):
    return " ".join(word for line in lines for word in line.split() if word != "│")


def test_a_deadlock_comes_first_and_is_marked_as_a_cycle(replay):
    assert tree_lines(replay("deadlock-3")) == [
        "    1.0  deadlock-2 waits for mutex ring in transfer (locks.c:131)",
        "         └─ held by deadlock-0, which waits for mutex ring+0x28 in transfer",
        "              (locks.c:131)",
        "            └─ held by deadlock-1, which waits for mutex ring+0x50 in transfer",
        "                 (locks.c:131)",
        "               └─ held by deadlock-2, which waits for mutex ring in transfer",
        "                    (locks.c:131)",
        "                  └─ cycle: a deadlock of 3 threads",
        "",
        "    7.0  mutex-* threads wait for mutex ledger_lock in post_entry (locks.c:24)",
        "         └─ held by mutex-4 and others in turn; the holder is busy in recompute"]


@pytest.mark.parametrize("name, steps", [
    ("joinlock", ["held by joinlock-0", "waiting for joined-0", "cycle: a deadlock"]),
    ("pipe-cycle", ["read by wait_chains (pid", "waiting for export (pid", "cycle: a deadlock"]),
    ("pipeline", ["read by cat (pid", "read by xz (pid 28239), which is busy in liblzma"]),
    ("file-chain", ["held by credit (pid"]),
    ("abandoned", ["held by thread 13154, which has exited"]),
    ("ownerless-cycle", ["probably held by trace", "probably held by log", "cycle: probably"]),
    ("go-full-channel", ["probably emptied by a goroutine that is asleep in main.archive"]),
])
def test_steps_say_how_they_are_linked_and_whether_that_is_known(replay, name, steps):
    found = unwrapped(tree_lines(replay(name))).split("└─ ")[1:]
    assert [step[:len(start)] for step, start in zip(found, steps)] == steps
    assert len(found) == len(steps)


@pytest.mark.parametrize("name, middle", [("chain", "and so on through 195 more steps"),
                                          ("star", "196.0 ├─ also 196 more groups lead here")])
def test_a_large_tree_shows_its_root_on_the_first_screen(replay, name, middle):
    text = unwrapped(tree_lines(replay(name)))
    assert middle in text
    assert text.endswith("which is asleep in sleep_with_lock (wait_chains.c:50)")


def test_a_narrow_ascii_terminal_loses_no_word(replay):
    wide = unwrapped(tree_lines(replay("wal", width=200)))
    narrow = unwrapped(tree_lines(replay("wal", width=40, height=33, LC_ALL="C")))
    assert "/srv/db/wal" in wide
    assert narrow == wide.replace("└─", "`-")


def test_enter_opens_a_lock_a_thread_and_a_wait(replay):
    screen = replay("deadlock-3")
    tree_lines(screen)
    screen.press("Enter")
    screen.until("\nmutex ring at 0x")
    screen.press("Escape")
    screen.until("WHO WAITS FOR WHOM")
    screen.press("Down", "Down", "Enter")
    screen.until("deadlock-1  thread 13236")

    screen = replay("lost-wakeup")
    tree_lines(screen)
    screen.press("Enter")
    screen.until("Evidence: nothing can wake it")


@pytest.mark.parametrize("text", ["ledger", "post_entry", "recompute", "mutex-4"])
def test_the_filter_keeps_the_trees_with_a_match(replay, text):
    screen = replay("deadlock-3")
    screen.type(f"/{text}\n")
    assert [line.split()[1] for line in tree_lines(screen)] == ["mutex-*", "held"]


def test_the_filter_finds_a_branch_that_was_only_counted(replay):
    screen = replay("star")
    assert "locks+0x1f18" not in unwrapped(tree_lines(screen))
    screen.type("/locks+0x1f18\n")
    screen.until("waits for mutex locks+0x1f18")
    screen.type("/x\n")
    screen.until("No chain matches the filter")


def test_an_idle_program_has_no_chains(replay):
    assert unwrapped(tree_lines(replay("idle"))).startswith("No wait counts as held up")


@pytest.mark.parametrize("name", ["saturated", "quota"])
def test_waiting_for_a_cpu_is_not_called_idle(replay, name):
    text = unwrapped(tree_lines(replay(name)))
    assert "Findings (6)" in text
    assert "idle" not in text


@pytest.mark.parametrize("name, words", [("stopped", "holder-0 is stopped by a signal in"),
                                         ("go-gc", "goroutines wait for the garbage collector")])
def test_a_label_that_is_no_noun_gets_a_verb(replay, name, words):
    assert words in unwrapped(tree_lines(replay(name)))


def test_the_page_of_a_lock_has_the_stack_of_its_probable_holder(replay):
    screen = replay("slow-reader", height=33)
    tree_lines(screen)
    screen.press("Enter")
    text = screen.until("probable holder's").partition("probable holder's")[2]
    assert re.search(r"^#\d +back_up_index \(wait_chains.c:158\)", text, re.M)


def test_locks_points_to_other_waits(replay):
    screen = replay("flock")
    screen.press("3")
    screen.until("Waits (2) has others")


def pane(screen, sign):
    """The lines under the pane's rule, once they show `sign`."""
    def lines(text):
        return text.rpartition("─" * 60)[2]
    return lines(screen.until(lambda text: sign in lines(text)))


@pytest.mark.parametrize("keys", ["/sleepy-0\n", "g/sleepy\n", "2", "3"],
                         ids=["thread", "pool", "wait", "lock"])
def test_the_pane_has_the_stack_beside_the_chain(replay, keys):
    screen = replay("sleepy", width=160, height=48)
    screen.type(keys)
    text = pane(screen, "pthread_mutex_lock")
    assert re.search(r"^STACK .* WHO WAITS FOR WHOM$", text, re.M)
    assert re.search(r"^#\d +post_entry \(locks.c:\d+\)", text, re.M)
    assert "└─ held by holder-0, which is asleep" in text


def test_the_pane_of_a_running_thread_shows_who_waits_for_it(replay):
    screen = replay("mixed", width=160, height=48)
    text = pane(screen, "STACK")
    assert re.search(r"^#\d +recompute \(", text, re.M)
    assert "held by mutex-1, which is busy" in text


def test_the_pane_of_a_running_thread_leaves_out_its_idle_wait(replay):
    screen = replay("java-read-gc", width=160, height=48)
    screen.type("/running\n")
    text = pane(screen, "Its main wait is idle")
    assert re.search(r"^STACK .* running +THREADS", text, re.M)


def test_the_pane_of_a_thread_that_waits_for_a_cpu_does_not_deny_that(replay):
    pane(replay("saturated", width=160, height=48), "It is hardly ever blocked")


def test_a_small_pane_keeps_the_programs_own_frames(replay):
    screen = replay("java-read-deadlock", height=36)
    text = pane(screen, "STACK")
    assert re.search(r"^STACK  \d of \d\d frames", text, re.M)
    assert re.search(r"^#\d+ +Trouble\.\S+ \(Trouble.java:\d+\)", text, re.M)
    assert "cycle: a deadlock" in text


def test_waits_show_their_function_and_evidence_at_80_columns(replay):
    screen = replay("mixed")
    screen.press("2")
    text = screen.until("WHY")
    assert re.search(r"file lock /srv/db/lockfile +take_flock +held up: its type$", text, re.M)
    assert re.search(r"condvar \(idle\) +await_job +idle: function name$", text, re.M)
    screen.type("/condvar\n")
    text = screen.until("\nidle: the name await_job\n")
    assert re.search(r"^condvar \(idle\) in await_job \(\S+:\d+\)$", text, re.M)


def test_locks_name_a_probable_holder_at_80_columns(replay):
    screen = replay("slow-reader")
    screen.press("3")
    text = screen.until("HELD BY")
    assert re.search(r"rwlock +index_lock .*probably backup \(sleep\)$", text, re.M)
    assert "which is asleep in back_up_index (wait_chains.c:158)" in unwrapped(
        text.partition("HELD BY")[2].splitlines())


@pytest.mark.parametrize("name", ["java-read-upgrade", "file-cycle", "wal", "go-deadlock"])
@pytest.mark.parametrize("keys, sign", [("6", "Next: "), ("2\n", "Evidence: ")],
                         ids=["findings", "wait"])
def test_findings_and_details_wrap_their_sentences(replay, name, keys, sign):
    screen = replay(name)
    screen.type(keys)
    body = screen.until(sign).partition("7 Chains")[2].partition("WAITING ON")[0]
    assert "…" not in body


def option_on(screen):
    return shlex.split(screen.until("To keep that: ").rpartition("To keep that: ")[2])


def test_x_makes_a_wait_idle_and_undoes_that(replay):
    screen = replay("flock")
    screen.press("2")
    before = screen.until("\nheld up: ")
    assert "\n! 4 threads wait for a file lock" in before
    screen.press("x")
    assert option_on(screen) == ["--idle-in", "take_flock"]
    assert "\n! " not in screen.until("\nidle: --idle-in take_flock")
    screen.press("x")
    after = screen.until("Dropped --idle-in take_flock")
    assert unwrapped(after.splitlines()[:-1]) == unwrapped(before.splitlines()[:-1])


def test_the_option_that_x_names_has_the_same_effect(replay):
    screen = replay("go-rest")
    screen.press("2")
    screen.until("x Overrule")
    screen.press("x")
    option = option_on(screen)
    assert option[0] == "--held-in"
    data = json.loads(output("--replay", recording("go-rest"), "--json", *option))
    assert kinds(data)[0] == "resource_wait"


def test_x_takes_an_unclear_wait_through_both_verdicts(replay):
    screen = replay("ownlock")
    screen.press("2")
    screen.until("\nunclear: ")
    for verdict in "idle: --idle-in", "held up: --held-in", "unclear: ":
        screen.press("x")
        screen.until(f"\n{verdict}")


def test_x_in_a_detail_drops_a_rule_of_the_command_line(replay):
    screen = replay("flock", "--held-in", "take_f*")
    screen.press("2", "Enter")
    screen.until("Evidence: --held-in take_f*")
    screen.press("x")
    assert "Dropped --held-in 'take_f*'" in screen.until("Evidence: usual for file lock")


def test_x_says_why_it_needs_a_stack(replay):
    screen = replay("no-permission")
    screen.press("2", "x")
    screen.until("this wait has no stack")


def test_x_works_on_a_live_process(watch):
    screen = watch("flock:2")
    screen.press("2")
    screen.until(
        lambda text: "in take_flock (" in " ".join(text.partition("WAITING ON")[2].split()))
    screen.until(lambda text: re.search(r"^! 2 threads wait for a file lock", text, re.M))
    screen.press("x")
    screen.until(lambda text: "idle: --idle-in take_flock" in text)
