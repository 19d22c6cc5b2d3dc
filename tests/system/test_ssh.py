"""`ssh host threadtop --record - | threadtop --replay -`, through a private sshd on loopback."""

import os
import pwd
import shlex
import signal
import socket
import subprocess

import pytest
from support import THREADTOP, TIMEOUT, need, output

SSHD = "/usr/sbin/sshd"
PASSPHRASE = "open sesame"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    need("ssh", "ssh-keygen", SSHD)
    if pwd.getpwuid(os.geteuid()).pw_shell.endswith(("/nologin", "/false")):
        pytest.skip("this account cannot log in")
    place = tmp_path_factory.mktemp("ssh")
    for name, passphrase in [("host", ""), ("user", PASSPHRASE)]:
        output("-t", "ed25519", "-a", 1, "-N", passphrase, "-f", place / name, program="ssh-keygen")
    (place / "known").write_text("test " + (place / "host.pub").read_text())
    (place / "sshd_config").write_text(
        f"HostKey {place}/host\nAuthorizedKeysFile {place}/user.pub\nStrictModes no\n"
        "AuthenticationMethods publickey\nPermitUserRC no\nDisableForwarding yes\n")
    (place / "ssh_config").write_text(
        f"IdentityFile {place}/user\nIdentitiesOnly yes\nIdentityAgent none\n"
        f"HostKeyAlias test\nUserKnownHostsFile {place}/known\n")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # its chroot, which the service would create
    return place


@pytest.mark.parametrize("flags", ["", "-n"])
def test_a_remote_watch(keys, terminal, workload, spawn, work, flags):
    remote = f"echo $$ >{work}/pid; exec {THREADTOP} -p {workload('pool')} --record -"
    with socket.create_server(("127.0.0.1", 0)) as server:
        line = (f"ssh {flags} -F {keys}/ssh_config -p {server.getsockname()[1]} 127.0.0.1 "
                f"{shlex.quote(remote)} | {THREADTOP} --replay -")
        screen = terminal(["sh", "-c", line])
        server.settimeout(TIMEOUT)
        with server.accept()[0] as link:
            spawn(SSHD, "-i", "-e", "-f", keys / "sshd_config", stdin=link, stdout=link,
                  stderr=subprocess.DEVNULL)
    assert "EXITED" not in screen.until("passphrase")
    screen.type(PASSPHRASE + "\n")
    assert "EXITED" not in screen.until("pool-0")

    screen.press("/")
    typed = "abcdefghijklmnopqrstuvwxyz0123"
    for key in typed:
        screen.type(key)
    screen.until(typed)
    screen.press("Escape")
    screen.until("pool-0")
    screen.press("F1")
    screen.until("this help")
    screen.press("Escape")
    screen.until("pool-0")

    if not flags:
        recorder = int((work / "pid").read_text())
        os.kill(recorder, signal.SIGSTOP)
        try:
            screen.until("NO DATA")
        finally:
            os.kill(recorder, signal.SIGCONT)
        screen.until(lambda text: "NO DATA" not in text)
    screen.press("q")
    assert "threadtop:" not in screen.until("status=0")
