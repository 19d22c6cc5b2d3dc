"""A shell in the running guest, so that a test can wait there for a condition."""

import concurrent.futures
import contextlib
import itertools
import json
import os
import pathlib
import signal
import socket
import tempfile
import time

from arm_guest import boot_arm64
from support import checked

PATIENCE = 120  # seconds; emulation on a busy machine is very slow
# Emulation makes each read many times dearer.
WATCH = "threadtop --max-overhead 50"


class Shell:
    def __init__(self, connection, place):
        self.connection, self.place = connection, place
        self.numbers = itertools.count()
        connection.settimeout(PATIENCE)
        self.lines = connection.makefile("rb")
        self.answer()

    def answer(self):
        data = b""
        while b"@@ status " not in (line := self.lines.readline()):
            assert line, f"the guest has ended: {data[-2000:]}"
            data += line
        last, _, status = line.rpartition(b"@@ status ")
        return int(status), data + last

    def bytes(self, command):
        self.connection.sendall(f'{{ {command}\n}} </dev/null; echo "@@ status $?"\n'.encode())
        status, data = self.answer()
        assert status == 0, (command, data[-2000:])
        return data

    def run(self, command):
        return self.bytes(command).decode(errors="replace")

    def until(self, pid, read, condition):
        """The first result of `read` that meets the condition, while that process lives."""
        deadline = time.monotonic() + PATIENCE
        while not condition(result := read()):
            self.run(f"kill -0 {pid} || {{ cat /tmp/work-*/out; false; }}")
            assert time.monotonic() < deadline, f"the condition was never met: {result}"
            time.sleep(0.5)
        return result

    def until_parked(self, pid):
        """Waits until all the process's threads are asleep."""
        self.until(pid, lambda: self.run(f"cat /proc/{pid}/task/*/stat").splitlines(),
                   lambda lines: all(") S " in line for line in lines))

    @contextlib.contextmanager
    def background(self, command):
        """Yields its pid and its working directory, where `in` is its input and `out` its output.
        """
        work = f"/tmp/work-{next(self.numbers)}"
        self.run(f"mkdir {work} && touch {work}/out && mkfifo {work}/in")
        pid = int(self.run(f"(cd {work} && exec setsid {command} 0<>in >>out 2>&1) & echo $!"))
        try:
            yield pid, work
        finally:
            self.run(f"kill -9 {pid} -{pid}; wait {pid}; rm -r {work}")

    @contextlib.contextmanager
    def target(self, command):
        """The same, once it has printed "ready"."""
        with self.background(command) as (pid, work):
            self.output_when(pid, work, lambda text: "ready" in text.splitlines())
            yield pid, work

    def output_when(self, pid, work, condition):
        return self.until(pid, lambda: self.run(f"cat {work}/out"), condition)

    def report_when(self, pid, condition):
        """The first refresh that meets the condition."""
        with self.background(f"{WATCH} -p {pid} -b --json -d 1") as (watcher, work):
            def latest():
                line = self.run(f"tail -n 1 {work}/out")
                return line.endswith("\n") and checked(json.loads(line))
            return self.until(watcher, latest, lambda data: data and condition(data))

    def recording_when(self, pid, parse, condition):
        """The same for a recording, which `parse` reads from a path."""
        copy = self.place / f"recording-{next(self.numbers)}.gz"
        copy.touch()
        with self.background(f"{WATCH} -p {pid} --record run.gz --quiet") as (watcher, work):
            def so_far():
                start = copy.stat().st_size + 1
                rest = self.bytes(f"tail -c +{start} {work}/run.gz 2>/dev/null || :")
                with copy.open("ab") as file:
                    file.write(rest)
                return parse(copy)
            return self.until(watcher, so_far, condition)


@contextlib.contextmanager
def running_guest(place, files):
    # A socket's path must be short.
    with (tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server,
          concurrent.futures.ThreadPoolExecutor() as pool):
        server.bind(f"{folder}/port")
        server.listen()
        server.settimeout(1)
        port = ["-chardev", f"socket,id=port,path={folder}/port",
                "-device", "pci-serial,chardev=port", "-pidfile", f"{folder}/pid"]
        server_script = pathlib.Path(__file__).with_name("serve.sh")
        machine = pool.submit(boot_arm64, place, server_script, files, port)
        connection = None
        while not connection:
            assert not machine.done(), machine.result()
            with contextlib.suppress(TimeoutError):
                connection, _ = server.accept()
        with connection:
            try:
                yield Shell(connection, place)
            finally:
                # Its shell may be stuck in a command.
                os.kill(int(pathlib.Path(folder, "pid").read_text()), signal.SIGTERM)
