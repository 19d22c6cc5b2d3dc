"""Boots Debian's arm64 kernel, from what `make guest-arm64` has built and unpacked."""

from guest import boot
from support import BUILD

ARM64 = BUILD / "arm64"
# The standard algorithm of pointer authentication is slow to emulate, and so are SVE and SME.
MACHINE = ["qemu-system-aarch64", "-M", "virt", "-cpu", "max,pauth-impdef=on,sve=off,sme=off",
           "-m", "2048"]


def boot_arm64(place, cases, files, devices=()):
    """As guest.boot. The guest also has busybox, threadtop and the workload."""
    [kernel] = (ARM64 / "kernel/boot").glob("vmlinuz-*")
    programs = {"bin/busybox": ARM64 / "kernel/bin/busybox",
                "bin/threadtop": ARM64 / "threadtop-static",
                "bin/workload": ARM64 / "workload-static"}
    return boot(place, [*MACHINE, *devices], kernel, cases, programs | files, console="ttyAMA0")
