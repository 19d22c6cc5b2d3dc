"""What the text report folds and leaves out, and what it keeps when asked."""

import os
import re
import signal

from metering import watching
from support import ROOT, WORKLOAD, kinds, output, parked

MIXED = ROOT / "tests/fixtures/v2.jsonl.gz"
MAX_LINES = 60


def test_like_findings_are_counted(spawn, work):
    count = 30
    shell = spawn("sh", "-c", f"for i in $(seq {count}); do {WORKLOAD} deadlock & done; wait",
                  start_new_session=True)
    try:
        for _ in range(count):
            assert shell.stdout.readline() == "ready\n"
        with watching(shell.pid, work / "run", "--children", "--max-overhead", 50) as watch:
            watch.until(lambda data: kinds(data).count("deadlock") == count)
    finally:
        os.killpg(shell.pid, signal.SIGKILL)
    report = output("--replay", work / "run")
    assert len(report.splitlines()) <= MAX_LINES
    assert report.count("! Deadlock") == 2
    assert re.search(rf"more findings: {count - 2} deadlock", report)
    refresh = output("--replay", work / "run", "-b", "-d", 1000)
    assert refresh.count("! Deadlock") == 2
    assert len(re.findall(r"^ *\d+ +\d+ ", refresh, re.M)) == count * 3 + 1


def test_idle_threads_are_folded_or_counted(workload):
    report = output("-p", parked(workload("sleep:300")), "-n", 1)
    assert "sleep-* (300)" in report
    assert "sleep-1" not in report[report.index("TID "):]
    unlike = output("-p", parked(workload("names")), "-n", 1)
    assert re.search(r"^and \d more threads, all idle$", unlike, re.M)


def test_chosen_columns_and_order_list_every_thread_of_a_small_process():
    report = output("--replay", MIXED, "--columns", "tid,wchan", "--sort", "tid")
    assert re.search(r"^ *TID WCHAN$", report, re.M)
    tids = re.findall(r"^ *(149\d\d)\b", report[report.index("TID WCHAN"):], re.M)
    assert len(tids) == 17
    assert tids == sorted(tids)
    assert len(report.splitlines()) <= MAX_LINES
