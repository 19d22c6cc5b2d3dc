"""Waits for FUSE, NFS, swap, the journal and dirty pages, which storage.sh provokes. With RENEW=1,
each case that passes replaces its recording in tests/fixtures/kernels."""

import base64
import gzip
import json
import os

import pytest
from scenarios.scenario import SOURCE_DIR
from storage_waits import CASES, WATCHERS, check, recording
from support import ROOT, checked, output

# QEMU's limit on each disk, in the order of storage.sh.
DISKS = {"swap": "iops-read=100", "journal": "bps-write=500000", "dirty": "bps-write=1000000"}


@pytest.fixture(scope="module")
def outputs(run_cases, tmp_path_factory):
    place = tmp_path_factory.mktemp("storage")
    drives = []
    for name, limit in DISKS.items():
        with open(place / name, "wb") as disk:
            disk.truncate(1 << 30)
        if name != "swap":  # the smallest journal, and no inode tables to fill in later
            output("-q", "-t", "ext4", "-J", "size=4", "-E", "root_owner=1001:1001",
                   "-O", "^uninit_bg,^metadata_csum", "-N", 4096, place / name,
                   program="/sbin/mke2fs")
        drives += ["-drive", f"file={name},format=raw,if=virtio,cache=unsafe,throttling.{limit}"]
    yield run_cases(place, "storage.sh", *drives)
    for name in DISKS:
        (place / name).unlink()


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("watcher", WATCHERS)
def test_a_wait_for_storage(outputs, kernel, case, watcher):
    name = f"{case}-{watcher}"
    check(checked(json.loads(outputs[name])), kernel, case, watcher)
    if os.environ.get("RENEW"):
        text = gzip.decompress(base64.b64decode(outputs[f"{name}.recording"]))
        text = text.replace(bytes(ROOT), SOURCE_DIR.encode())
        recording(kernel, case, watcher).write_bytes(gzip.compress(text, mtime=0))
