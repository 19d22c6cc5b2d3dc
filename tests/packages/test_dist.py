"""Each file of `make dist`, installed outside the checkout, names a deadlock."""

import json
import os
import platform
import re
import shutil
import subprocess
import time

import pytest
from arm_guest import boot_arm64
from support import (BUILD, ENV, ROOT, TIMEOUT, Process, checked, has_names, kinds, lines_of,
                     output, tids)

DIST = BUILD / "dist"
WORKLOAD = BUILD / "workload-static"
# These take a licence, and a maintainer with an address to sign a changelog.
UNMET_POLICY = {"no-copyright-file", "malformed-contact", "no-changelog"}


def one(pattern, directory=DIST):
    path, = directory.glob(pattern)
    return path


def command(*words, **options):
    """For builds and downloads, which may take long. They get no flags from the outer make."""
    env = {key: value for key, value in ENV.items() if not re.match("MAKE|MFLAGS|BUILD$", key)}
    subprocess.run(list(map(str, words)), check=True, env=env, stdin=subprocess.DEVNULL, **options)


def is_complete(data):
    return kinds(data)[:1] == ["deadlock"] and len(data["locks"]) == 2 and has_names(data)


def assert_names_the_deadlock(data):
    assert kinds(data)[0] == "deadlock"
    assert sorted(data["findings"][0]["tids"]) == tids(data, "deadlock")
    assert "ring" in [lock["name"] for lock in data["locks"]]
    for lock in data["locks"]:
        assert lock["sites"][0]["function"] == "transfer"
        assert lock["sites"][0]["file"] == "locks.c"


def watch_deadlock(program, root="/", workload=WORKLOAD):
    """Runs both in namespaces of their own, so that a root can have its /proc."""
    watcher = Process(["unshare", "--map-root-user", "--pid", "--kill-child", "--mount-proc",
                       f"--root={root}", "--wd=/", program, "-b", "--json", "-d", 0.3, "--",
                       workload, "deadlock"],
                      stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    deadline = time.monotonic() + TIMEOUT
    try:
        for line in lines_of(watcher.stderr):
            assert line.startswith(b"{"), line
            data = checked(json.loads(line))
            if is_complete(data) or time.monotonic() > deadline:
                return data
        pytest.fail(f"threadtop ended with status {watcher.wait()}")
    finally:
        watcher.kill()
        watcher.wait()


def watch_in_root(root, program):
    (root / "proc").mkdir(exist_ok=True)
    shutil.copy(WORKLOAD, root / "workload")
    return watch_deadlock(program, root, "/workload")


def test_every_file_has_its_checksum_and_the_version():
    lines = output("--check", "--strict", "SHA256SUMS", program="sha256sum", cwd=DIST).splitlines()
    version = output("--version", program=one("*-x86_64")).split()[1]
    names = {f"threadtop-{version}-linux-x86_64", f"threadtop-{version}-linux-aarch64",
             f"threadtop-{version}.tar.gz", f"threadtop_{version}_amd64.deb"}
    assert {line.removesuffix(": OK") for line in lines} == names
    assert set(os.listdir(DIST)) == names | {"SHA256SUMS"}


def test_the_x86_program_in_an_empty_root(tmp_path):
    shutil.copy(one("*-x86_64"), tmp_path / "threadtop")
    assert_names_the_deadlock(watch_in_root(tmp_path, "/threadtop"))


def test_the_arm64_program_in_a_guest(tmp_path):
    outputs = boot_arm64(tmp_path, ROOT / "tests/packages/cases.sh",
                         {"bin/threadtop": one("*-aarch64")})
    assert_names_the_deadlock(checked(json.loads(outputs["deadlock"])))


def test_the_debian_package_with_only_its_dependencies(tmp_path):
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    command("sh", ROOT / "src/packaging/unpack.sh", suite, "amd64", tmp_path, one("*.deb"))
    command("dpkg-deb", "--extract", one("*.deb"), tmp_path)
    assert not list(tmp_path.rglob("bin/sh"))
    assert_names_the_deadlock(watch_in_root(tmp_path, "/usr/bin/threadtop"))


def test_dpkg_installs_verifies_and_removes_the_package(tmp_path):
    (tmp_path / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["--map-root-user", "dpkg", f"--root={tmp_path}", f"--log={os.devnull}",
            "--force-depends", "--force-bad-path"]
    output(*dpkg, "--install", one("*.deb"), program="unshare")
    assert (tmp_path / "usr/bin/threadtop").exists()
    assert output(*dpkg, "--verify", "threadtop", program="unshare") == ""
    output(*dpkg, "--remove", "threadtop", program="unshare")
    assert not (tmp_path / "usr").exists()


def test_lintian_misses_only_a_licence_and_a_maintainer():
    text = output("--display-info", "--pedantic", "--fail-on", "none", one("*.deb"),
                  program="lintian")
    assert {line.split()[2] for line in text.splitlines()} == UNMET_POLICY


def test_the_archive_builds_and_installs(tmp_path):
    command("tar", "-x", "-f", one("*.tar.gz"), "-C", tmp_path)
    source = one("threadtop-*", tmp_path)
    command("make", "-s", f"-j{os.cpu_count()}", "install", f"PREFIX={tmp_path}/prefix", cwd=source)
    shutil.rmtree(source)
    assert_names_the_deadlock(watch_deadlock(tmp_path / "prefix/bin/threadtop"))


def test_the_archive_is_the_same_each_time(tmp_path):
    command("make", "-s", "archive", f"BUILD={tmp_path}", cwd=ROOT, umask=0o077)
    assert one("*.tar.gz", tmp_path).read_bytes() == one("*.tar.gz").read_bytes()


def test_the_rpm_package(tmp_path):
    """Debian's rpm knows of no installed package, so it cannot check the spec's BuildRequires."""
    command("make", "-s", "rpm", f"BUILD={tmp_path}",
            f"RPMBUILD=rpmbuild --nodeps --dbpath {tmp_path}/db", cwd=ROOT)
    root = tmp_path / "root"
    command("unshare", "--map-root-user", "rpm", "--install", "--nodeps", f"--root={root}",
            "--dbpath=/db", one("*.rpm", tmp_path))
    assert list(root.glob("usr/share/man/man1/threadtop.1*"))
    assert_names_the_deadlock(watch_deadlock(root / "usr/bin/threadtop"))
