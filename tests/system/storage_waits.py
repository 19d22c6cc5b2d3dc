"""What must be reported of the waits that tests/vm/storage.sh provokes, live and in replay."""

import collections

from support import ROOT, kinds, missing

# The last two are the process's owner, without and with Yama.
WATCHERS = ("root", "owner", "yama")

Case = collections.namedtuple("Case", "finding reason target without_wchan page_waits")
CASES = {
    "fuse": Case("disk_io", "FUSE daemon", "/srv/db/data", "FUSE daemon", True),
    "nfs": Case("disk_io", "NFS server", "/srv/db/data", "NFS server", True),
    "swap": Case("memory_pressure", "swap", None, "swap", True),
    "journal": Case("disk_io", "file system journal", None, "file system", False),
    "dirty": Case("disk_io", "dirty page throttling", "/srv/db/log-0", "file system", False),
}
STALLED = ("fuse", "nfs")


def recording(kernel, case, watcher):
    return ROOT / f"tests/fixtures/kernels/{kernel}-{case}-{watcher}.jsonl.gz"


def has_wchan(kernel, watcher):
    return kernel != "5.10" or watcher == "root"


def expectation(kernel, case, watcher):
    """The findings that may come first, and the reasons that its threads may be given."""
    if watcher != "yama":
        return {case.finding}, {case.reason if has_wchan(kernel, watcher) else case.without_wchan}
    if not has_wchan(kernel, watcher):
        return {"unknown_wait"}, {"uninterruptible wait", "unknown"}
    if case.page_waits:
        return {case.finding, "disk_io"}, {case.reason, "page I/O"}
    return {case.finding}, {case.reason}


def check(data, kernel, name, watcher):
    case = CASES[name]
    findings, reasons = expectation(kernel, case, watcher)
    assert kinds(data)[0] in findings, data["findings"]
    assert ("wchan" not in missing(data)) == has_wchan(kernel, watcher)
    assert ("syscall" in missing(data)) == (watcher == "yama")

    # The main thread only waits for a signal.
    waits = [wait for wait in data["waits"] if wait["reason"] != "signal"]
    assert not any(wait["idle"] for wait in waits), waits
    expected = sum(wait["threads"] for wait in waits if wait["reason"] in reasons)
    share = expected / sum(wait["threads"] for wait in waits)
    assert share > (0.99 if name in STALLED else 0.5), waits
    if case.target and watcher != "yama":
        assert case.target in [wait["target"] for wait in waits], waits
