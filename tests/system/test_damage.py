"""All that precedes damage in a recording replays, and nothing that follows it."""

import gzip
import json
import random
import re
import subprocess

import pytest
from support import FIXTURE, THREADTOP, WORKLOAD, checked, inflated, output, run

TEXT = gzip.decompress(FIXTURE.read_bytes())
LINES = TEXT.splitlines(keepends=True)
HALF = b"".join(LINES[:len(LINES) // 2])
GZIP_HEADER_LEN = 10  # with no name or comment
GARBAGE = random.Random(1).randbytes(3000)


def replayed(content, *args):
    """The report on a recording that comes through a pipe, and whether it reports damage."""
    data = checked(json.loads(output("--replay", "-", "--json", *args, input=content, text=False)))
    missing = data.pop("missing")
    return data, "recording" in [entry["source"] for entry in missing]


def flushes_in(content):
    """The offset after each flush, which is an empty deflate block."""
    flushes = [found.end() for found in re.finditer(b"\x00\x00\xff\xff", content)]
    assert len(flushes) >= 3
    return flushes


@pytest.fixture(scope="module")
def fresh():
    """A recording as today's threadtop writes it, flushed five times a second."""
    with subprocess.Popen([WORKLOAD, "tick:4"], stdout=subprocess.DEVNULL) as target:
        try:
            return output("-p", target.pid, "--record", "-", "--duration", 1.5, text=False)
        finally:
            target.kill()


@pytest.mark.parametrize("tail", [bytes(5), bytes(100000), GARBAGE, b'{"sample":-5}\n' + TEXT,
                                  b"y" * 100000, bytes(4096) + TEXT[len(HALF):]],
                         ids=["few zeros", "zeros", "garbage", "bad line", "long line", "hole"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_damaged_text(pack, tail):
    assert replayed(pack(HALF + tail)) == replayed(HALF)


@pytest.mark.parametrize("eighths", range(2, 8))
def test_zeros_in_compressed_data_are_never_decoded(eighths):
    start = FIXTURE.read_bytes()[:FIXTURE.stat().st_size * eighths // 8].rstrip(b"\0")
    expected = replayed(inflated(start))
    assert expected[1]
    assert replayed(start + bytes(100)) == expected
    assert replayed(start + bytes(4096) + GARBAGE) == expected


@pytest.mark.parametrize("content", [
    FIXTURE.read_bytes()[:-8] + bytes(8), FIXTURE.read_bytes()[:-8] + GARBAGE[:8],
    FIXTURE.read_bytes() + GARBAGE, FIXTURE.read_bytes() * 2,
], ids=["zeroed trailer", "wrong CRC", "garbage after", "twice"])
def test_damage_after_the_last_sample(content):
    assert replayed(content) == (replayed(TEXT)[0], True)


def test_several_gzip_members_are_one_recording():
    assert replayed(gzip.compress(HALF) + gzip.compress(TEXT[len(HALF):])) == replayed(TEXT)


def test_a_wrong_checksum_loses_the_samples_since_the_last_flush(fresh):
    header = fresh[:fresh.index(b"threadtop crc\0")] + b"threadtop crc\0"
    text = inflated(fresh)
    for flush in flushes_in(fresh)[:-1]:
        good = inflated(fresh[:flush])
        changed = good + text[len(good):].replace(b":", b": ", 1)  # still valid JSON
        broken = header + gzip.compress(changed)[GZIP_HEADER_LEN:]
        assert replayed(broken) == replayed(good)


def test_a_flipped_bit_keeps_what_was_flushed_and_adds_nothing_wrong(fresh):
    """A flip may leave later text intact, so more may replay than was flushed."""
    text = inflated(fresh)
    reports = {line.end(): replayed(text[:line.end()])[0]
               for line in re.finditer(rb'^\{"(sample|end)":.*\n', text, re.MULTILINE)}
    flushes = flushes_in(fresh)
    for start, end in zip(flushes, flushes[1:]):
        broken = bytearray(fresh)
        broken[(start + end - 6) // 2] ^= 0x10
        flushed = len(inflated(fresh[:start]))
        assert replayed(bytes(broken))[0] in [reports[at] for at in reports if at >= flushed]


def test_garbage_in_a_recording_without_checksums_adds_no_sample():
    whole = FIXTURE.read_bytes()
    flushes = flushes_in(whole)
    for start, end in zip(flushes, flushes[1:]):
        assert replayed(whole[:(start + end) // 2] + GARBAGE) == replayed(whole[:start])


def test_an_edited_recording_is_not_held_to_its_checksums(fresh):
    data, noted = replayed(gzip.compress(inflated(fresh).replace(b"tick-0", b"hidden")))
    assert "hidden" in [thread["name"] for thread in data["threads"]]
    assert not noted


@pytest.mark.parametrize("form", ["--folded", "--trace"])
def test_the_message_says_where_and_why(work, form):
    (work / "crashed").write_bytes(HALF + bytes(4096))
    result = run("--replay", work / "crashed", form)
    assert result.returncode == 0
    assert f"line {len(LINES) // 2 + 1} " in result.stderr
    assert "zeros" in result.stderr


@pytest.mark.parametrize("content", [bytes(4096), LINES[0] + bytes(4096), b"\x1f\x8b" + GARBAGE])
def test_damage_before_the_first_sample_is_refused(content):
    result = run("--replay", "-", input=content, text=False)
    assert (result.returncode, result.stdout) == (1, b"")


def test_a_pipe_may_deliver_one_byte_at_a_time(spawn, fresh):
    process = spawn(THREADTOP, "--replay", "-", "--json", stdin=subprocess.PIPE, text=False,
                    bufsize=0)
    for byte in fresh:
        process.stdin.write(bytes([byte]))
    process.stdin.close()
    assert process.stdout.read() == output("--replay", "-", "--json", input=fresh, text=False)
