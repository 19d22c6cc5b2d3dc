"""Boots a kernel under QEMU, with no network, and returns what a script printed there."""

import pathlib
import shutil
import subprocess

HERE = pathlib.Path(__file__).parent


def pack(place, files):
    """Writes place/initrd. `files` maps each path in the guest to a file or a directory here."""
    root = place / "root"
    for name in ("bin", "proc", "sys", "dev", "etc", "tmp"):
        (root / name).mkdir(parents=True)
    for target, source in files.items():
        (root / target).parent.mkdir(parents=True, exist_ok=True)
        if pathlib.Path(source).is_dir():
            shutil.copytree(source, root / target, symlinks=True, dirs_exist_ok=True)
        else:
            shutil.copy(source, root / target)
    for path in (root, *root.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o1777 if path == root / "tmp" else 0o755)
    (root / "bin/sh").symlink_to("busybox")
    subprocess.run("find . | cpio --quiet -o -H newc -R 0:0 >../initrd", shell=True, cwd=root,
                   check=True)
    shutil.rmtree(root)


def boot(place, machine, kernel, cases, files, console="ttyS0", accel="tcg"):
    """Runs init.sh, and through it the script `cases`. `machine` is QEMU's command with the options
    that choose the hardware. Returns the output of each case by its name."""
    pack(place, {"init": HERE / "init.sh", "cases.sh": cases, **files})
    subprocess.run([*machine, "-accel", accel, "-smp", "2", "-nic", "none", "-display", "none",
                    "-no-reboot", "-kernel", kernel, "-initrd", "initrd",
                    "-append", f"console={console} quiet loglevel=1 panic=-1",
                    "-serial", "file:console"],
                   cwd=place, check=True, timeout=1200, stdin=subprocess.DEVNULL)
    text = (place / "console").read_text(errors="replace")
    parts = text.split("@@ ")
    assert parts[-1].startswith("end"), text[-8000:]
    return dict(part.split("\n", 1) for part in parts[1:])
