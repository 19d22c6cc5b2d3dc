"""--dump of Go, Java and Python."""

import re
import sys

from dumps import dump, entries_of, entry_with
from support import PROGRAMS, built, need, parked


def test_goroutines_are_grouped_and_those_held_up_come_first(spawn):
    text = dump("-p", parked(spawn(built("go", "crossed.go"), 50, ready=True).pid))
    first, second = entries_of(text)[:2]
    assert re.match(r"goroutine \d+: held up", first.heading)
    assert first.has_frame("main.transfer (crossed.go:20)")
    assert {entry.details[0].split(",")[0] for entry in (first, second)} == {
        "waiting on sync.Mutex main.account", "waiting on sync.Mutex main.ledger"}
    workers = entry_with(text, "main.worker")
    assert re.fullmatch(r"50 goroutines, such as \d+: idle \(chan receive\)", workers.heading)
    assert "estimated" not in text


def test_a_sample_of_goroutines_is_said_to_be_one(spawn):
    pid = parked(spawn(built("go", "crossed.go"), 100000, ready=True).pid)
    text = dump("-p", pid, "--duration", 1.5)  # under the ordinary CPU budget
    assert "Counts are estimated from a sample of" in text
    assert entry_with(text, "main.worker").heading.startswith("about ")


def assert_crossed(text, debit_frame):
    """The threads debit and credit each hold the lock that the other waits for."""
    assert text.split("\n\n")[1].startswith("! Deadlock of 2 threads")
    debit = entry_with(text, '"debit-with-a-long-name"')
    credit = entry_with(text, '"credit-with-a-long-name"')
    assert debit.has_frame(debit_frame)
    for waiter, holder in ((debit, credit), (credit, debit)):
        lock = waiter.details[0].removeprefix("waiting on ").split(",")[0]
        assert waiter.details[1] == f"held by {holder.heading.split(':')[0]}"
        assert holder.details[2] == f"holds {lock}"


def test_java_frames_have_their_package_and_locks_their_holders(spawn):
    need("java")
    java = spawn("java", "-cp", built("javac", "Crossed.java"), "bank.Crossed", ready=True)
    assert_crossed(dump("-p", java.pid), "bank.Crossed.debit (Crossed.java:23)")


def test_python_threads_have_their_frames_and_rlocks_their_owners(spawn):
    python = spawn(sys.executable, PROGRAMS / "crossed.py", ready=True)
    assert_crossed(dump("-p", parked(python.pid)), "debit (crossed.py:13)")
