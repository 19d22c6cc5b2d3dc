"""Reading symbol and source files: permissions, stalled mounts and the limit on debug info."""

import json
import lzma
import os
import pathlib
import re
import shutil
import signal
import struct
import subprocess
import tempfile
import zlib

import pytest
from support import (PROGRAMS, THREADTOP, TIMEOUT, WORKLOAD, build, is_parked, is_running, kinds,
                     need, need_root, output, run, wait_until)

USER, STAFF = 61001, 61010
WAIT_LINE = next(number for number, line
                 in enumerate((PROGRAMS / "ledger.cc").read_text().split("\n"), 1)
                 if "// the wait" in line)
MB = 1 << 20


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A static ledger.cc, which runs under any root. Its DWARF puts the source in /tmp/sources."""
    need("objcopy")
    return build("g++", "ledger.cc", tmp_path_factory.mktemp("ledger") / "ledger", "-O2", "-g",
                 "-pthread", "-static", "-Wl,--build-id",
                 f"-fdebug-prefix-map={PROGRAMS}=/tmp/sources")


@pytest.fixture
def public(built):
    """A directory that anyone may enter, with a copy of the program."""
    with tempfile.TemporaryDirectory() as place:
        os.chmod(place, 0o755)
        os.chmod(shutil.copy(built, place), 0o755)
        yield pathlib.Path(place)


@pytest.fixture
def start(spawn):
    def start(*command, **options):
        pid = spawn(*command, ready=True, **options).pid
        wait_until(lambda: is_parked(pid))
        return pid
    return start


class Watch:
    """A threadtop that records to a pipe until it has seen what a test waits for."""

    def __init__(self, spawn, work, pid):
        self.report = pathlib.Path(tempfile.mkdtemp(dir=work)) / "report.json"
        self.process = spawn(THREADTOP, "-p", pid, "--json", "--duration", TIMEOUT / 4, "--output",
                             self.report, "--record", "-", stderr=subprocess.PIPE, text=False,
                             start_new_session=True)
        self.inflater = zlib.decompressobj(wbits=31)
        self.text = ""

    def until(self, *words):
        while not all(word in self.text for word in words):
            data = os.read(self.process.stdout.fileno(), MB)
            assert data, self.text
            self.text += self.inflater.decompress(data).decode()
        return self

    def helpers(self):
        return [pid for path in pathlib.Path(f"/proc/{self.process.pid}/task").glob("*/children")
                for pid in path.read_text().split()]

    def peak_memory(self):
        status = pathlib.Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024

    def finish(self):
        """Presses Ctrl-C, and returns the report once nothing holds threadtop's output open."""
        os.killpg(self.process.pid, signal.SIGINT)
        rest, errors = self.process.communicate(timeout=TIMEOUT / 4)
        assert (self.process.returncode, errors) == (0, b"")
        self.text += self.inflater.decompress(rest).decode()
        self.missing = set()
        for line in self.text.splitlines():
            self.missing |= set(json.loads(line).get("missing", ())) & {"debug_info", "files"}
        return json.loads(self.report.read_text())

    def site(self):
        """The function and line at which the threads of ledger.cc are reported to wait."""
        lock, = self.finish()["locks"]
        return lock["sites"][0]["function"], lock["sites"][0].get("line") or None


@pytest.fixture
def follow(spawn, work):
    """Watches until the lock has a name, which is looked up after the waiters' stacks."""
    return lambda pid: Watch(spawn, work, pid).until('"resource_name"', '"new_stack"')


def objcopy(*args):
    output(*args, program="objcopy")


def split_debug(program, debug):
    objcopy("--only-keep-debug", program, debug)
    objcopy("--strip-all", f"--add-gnu-debuglink={debug}", program)


def jailed(root):
    need_root()
    need("unshare")
    return ["unshare", f"--root={root}", "/ledger"]


@pytest.mark.parametrize("mode, group, readable", [(0o600, 0, False), (0o640, STAFF, True)])
def test_a_debug_file_is_read_with_the_targets_rights(public, start, follow, mode, group, readable):
    need_root()
    split_debug(public / "ledger", public / "ledger.debug")
    os.chown(public / "ledger.debug", 0, group)
    os.chmod(public / "ledger.debug", mode)
    watch = follow(start(public / "ledger", USER))
    watch.finish()
    assert ("post_entry" in watch.text) == readable


def test_root_in_a_user_namespace_is_not_root(public, start, follow):
    need_root()
    enter = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--clear-groups", "unshare", "-r"]
    need("setpriv", "unshare")
    if run(*enter[1:], "true", program=enter[0]).returncode:
        pytest.skip("user namespaces are not allowed here")
    split_debug(public / "ledger", public / "ledger.debug")
    os.chmod(public / "ledger.debug", 0o600)
    assert "post_entry" not in follow(start(*enter, public / "ledger")).text


def test_a_server_that_dropped_its_privileges_keeps_its_names(public, start, follow):
    need_root()
    os.chmod(public, 0o700)
    assert follow(start(public / "ledger", USER)).site() == ("post_entry", WAIT_LINE)


@pytest.mark.parametrize("link, found", [("/inside", True), ("../../inside", True),
                                         ("{public}/inside", False)])
def test_links_are_resolved_inside_the_targets_root(public, start, follow, link, found):
    split_debug(public / "ledger", public / "ledger.debug")
    (public / "ledger.debug").rename(public / "inside")
    (public / "ledger.debug").symlink_to(link.format(public=public))
    assert ("post_entry" in follow(start(*jailed(public))).text) == found


def test_a_link_does_not_climb_out_of_the_hosts_debug_directory(public, work, start, follow):
    if not os.path.isdir("/usr/lib/debug"):
        pytest.skip("there is no /usr/lib/debug")
    split_debug(public / "ledger", work / "outside")
    name = f"/usr/lib/debug/../../..{work}/outside".lstrip("/").encode()
    (work / "link").write_bytes(name + bytes(4 - len(name) % 4) + bytes(4))
    objcopy(f"--update-section=.gnu_debuglink={work}/link", public / "ledger")
    assert "post_entry" not in follow(start(*jailed(public))).text


@pytest.mark.parametrize("mode, shown", [(0o644, True), (0o600, False)])
def test_a_source_line_is_read_with_the_targets_rights(public, start, terminal, mode, shown):
    command = jailed(public)
    for directory in ("tmp", "tmp/sources"):
        (public / directory).mkdir()
        os.chmod(public / directory, 0o755)
    os.chmod(shutil.copy(PROGRAMS / "ledger.cc", public / "tmp/sources"), mode)
    screen = terminal([THREADTOP, "-p", start(*command, USER)], 120, 40)
    screen.until(" Hz")
    screen.press("4")
    screen.until("[mutex ledger]")
    screen.press("Enter")
    assert ("// the wait" in screen.until(f"post_entry (ledger.cc:{WAIT_LINE})")) == shown


def share_with_dwz(public, name):
    need("dwz")
    shutil.copy(public / "ledger", public / "twin")
    output("-m", public / "shared.dwz", "-M", name, public / "ledger", public / "twin",
           program="dwz")
    os.chmod(public / "shared.dwz", 0o644)


@pytest.mark.parametrize("name", ["/shared.dwz", "shared.dwz"])
def test_a_dwz_file_in_a_container(public, start, follow, name):
    share_with_dwz(public, name)
    watch = follow(start(*jailed(public)))
    assert watch.site() == ("post_entry", WAIT_LINE)
    assert "std::mutex::lock" in watch.text


def test_a_fifo_as_the_dwz_file(public, start, follow):
    os.mkfifo(public / "fifo")
    share_with_dwz(public, public / "fifo")
    assert follow(start(public / "ledger")).site()[0] == "post_entry"


@pytest.mark.parametrize("version", [4, 5])
def test_split_dwarf(work, start, follow, version):
    pid = start(build("g++", "ledger.cc", work / "ledger", "-O2", f"-gdwarf-{version}", "-pthread",
                      "-gsplit-dwarf"))
    assert follow(pid).site() == ("post_entry", None)
    dwo, = work.glob("*.dwo")
    dwo.unlink()
    os.mkfifo(dwo)
    os.mkfifo(work / "ledger.dwp")
    assert follow(pid).site() == ("post_entry", None)


def replace_section(program, name, contents, compressed):
    """Points a section of a 64-bit file at new contents, which are appended to the file."""
    data = bytearray(program.read_bytes())
    index = int(re.search(rf"\[ *(\d+)\] {name} ", output("-SW", program, program="readelf"))[1])
    header = struct.unpack_from("<Q", data, 0x28)[0] + 64 * index
    flags, address, offset, size = struct.unpack_from("<4Q", data, header + 8)
    data += bytes(-len(data) % 8)
    new = contents(bytes(data[offset:offset + size]))
    struct.pack_into("<4Q", data, header + 8, flags | 0x800 * compressed, address, len(data),
                     len(new))
    program.write_bytes(data + new)


def padded(megabytes, stated=None):
    """Makes the contents of an SHF_COMPRESSED section, with zeros after the original's."""
    def contents(original):
        packer = zlib.compressobj(wbits=-15)
        start = packer.compress(original) + packer.flush(zlib.Z_FULL_FLUSH)
        zeros = packer.compress(bytes(MB)) + packer.flush(zlib.Z_FULL_FLUSH)
        checksum = zlib.adler32(original)
        for _ in range(megabytes):
            checksum = zlib.adler32(bytes(MB), checksum)
        return (struct.pack("<IIQQ", 1, 0, stated or len(original) + megabytes * MB, 1)
                + b"\x78\x9c" + start + zeros * megabytes + packer.flush()
                + struct.pack(">I", checksum))
    return contents


@pytest.mark.parametrize("megabytes, stated, line, missing", [
    (1, None, WAIT_LINE, set()), (300, None, None, {"debug_info"}), (300, MB, None, set())])
def test_compressed_debug_info(public, start, follow, megabytes, stated, line, missing):
    replace_section(public / "ledger", ".debug_info", padded(megabytes, stated), True)
    watch = follow(start(public / "ledger"))
    assert watch.peak_memory() < 200 * MB
    assert watch.site() == ("post_entry", line)
    assert watch.missing == missing


def test_the_limit_counts_the_dwz_file_too(public, start, follow):
    share_with_dwz(public, "shared.dwz")
    replace_section(public / "ledger", ".debug_line", padded(20), True)
    replace_section(public / "shared.dwz", ".debug_str", padded(180), True)
    watch = follow(start(public / "ledger"))
    assert watch.site()[0] == "post_entry"
    assert watch.missing == {"debug_info"}


def test_a_compressed_symbol_table_is_limited(public, start, follow):
    replace_section(public / "ledger", ".strtab", padded(300), True)
    watch = follow(start(public / "ledger"))
    assert watch.peak_memory() < 200 * MB
    assert kinds(watch.finish())[0] == "lock_contention"
    assert watch.missing == {"debug_info"}


def xz_block(data):
    """Without the stream's header, index and footer."""
    stream = lzma.compress(data, preset=0)
    index_size = (struct.unpack("<I", stream[-8:-4])[0] + 1) * 4
    return stream[12:-12 - index_size]


@pytest.mark.parametrize("megabytes, missing", [(0, set()), (300, {"debug_info"})])
def test_symbols_in_gnu_debugdata(public, start, follow, megabytes, missing):
    objcopy("--only-keep-debug", public / "ledger", public / "symbols")
    objcopy("--strip-debug", public / "symbols")
    packed = lzma.compress((public / "symbols").read_bytes(), preset=0)
    # The stream's index still gives the size without the blocks that are added here.
    (public / "symbols.xz").write_bytes(packed[:12] + xz_block(bytes(MB)) * megabytes + packed[12:])
    objcopy("--strip-all", f"--add-section=.gnu_debugdata={public}/symbols.xz", public / "ledger")
    watch = follow(start(public / "ledger"))
    assert watch.peak_memory() < 200 * MB
    watch.finish()
    assert ("post_entry" in watch.text) == (not missing)
    assert watch.missing == missing


@pytest.fixture
def on_mount(stalling_fs, public, work, spawn, start):
    """Starts the program from a mount that stalls while work/stall exists."""
    def on_mount():
        (work / "mount").mkdir()
        server = spawn("unshare", "--mount", stalling_fs, public, work / "mount", work / "stall",
                       ready=True)
        return start("nsenter", "--mount", "-t", server.pid, work / "mount/ledger")
    return on_mount


@pytest.mark.threaded
def test_an_executable_on_a_stalled_mount(on_mount, work, follow):
    pid = on_mount()
    (work / "stall").touch()
    watch = follow(pid)
    helpers = watch.helpers()
    assert kinds(watch.finish())[0] == "lock_contention"
    assert watch.missing == {"files"}
    (work / "stall").unlink()
    wait_until(lambda: not any(map(is_running, helpers)), "the helpers' end")


def test_a_mount_that_stalls_after_symbols_were_loaded(on_mount, work, follow):
    watch = follow(on_mount())
    (work / "stall").touch()
    assert watch.site() == ("post_entry", WAIT_LINE)


def test_a_large_file_on_a_mount_is_copied_without_its_dwarf(on_mount, public, follow):
    os.truncate(public / "ledger", 300 * MB)
    watch = follow(on_mount())
    assert watch.site() == ("post_entry", None)
    assert watch.missing == {"debug_info"}


def test_symbols_are_loaded_once_the_mount_responds(on_mount, public, work, spawn):
    shutil.copy(WORKLOAD, public / "workload")
    first = on_mount()
    pid = spawn("nsenter", "--mount", "-t", first, work / "mount/workload", "mutex:4",
                ready=True).pid
    (work / "stall").touch()
    watch = Watch(spawn, work, pid).until('"new_stack"')
    assert "thread_main" not in watch.text
    (work / "stall").unlink()
    watch.until("thread_main").finish()


@pytest.mark.threaded
def test_file_helpers_inherit_nothing_and_end_with_threadtop(public, start, follow):
    watch = follow(start(public / "ledger"))
    helpers = watch.helpers()
    assert helpers
    for helper in helpers:
        assert os.listdir(f"/proc/{helper}/fd") == ["0"]
        assert os.readlink(f"/proc/{helper}/fd/0").startswith("socket:")
    watch.process.kill()
    wait_until(lambda: not any(map(is_running, helpers)), "the helpers' end")


def test_a_helper_that_is_killed_does_not_end_the_watch(public, start, follow):
    pid = start(public / "ledger")
    watch = follow(pid)
    helpers = watch.helpers()
    for helper in helpers:
        os.kill(int(helper), signal.SIGKILL)
    wait_until(lambda: not any(map(is_running, helpers)), "the helpers' end")
    os.kill(pid, signal.SIGSTOP)
    watch.until('"state":"T"').finish()
