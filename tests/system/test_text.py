"""Text from the target stays text in every output."""

import gzip
import json
import re
import shutil
import unicodedata

import pytest
from metering import watching
from support import FIXTURE, THREADTOP, WORKLOAD, checked, has_sites, output, parked, report

NAMES = ["a) R 1 (b", "two\nlines", "", "\x1b[2J\x1b]0;x\a", "\x9b31m\ufffd", "%s%n%s%n",
         'a;b "c" \\', "日本語の名", "ab日本語の\ufffd"]
AWKWARD = "a;b\n\x1b[2J\x9b%s%n\"日本\u202e"


def assert_is_text(text):
    assert not [c for c in text if c != "\n" and unicodedata.category(c) in ("Cc", "Cf")]


def width(text):
    return sum(1 + (unicodedata.east_asian_width(c) == "W") for c in text)


def assert_states_are_aligned(text):
    heading = next(line for line in text.splitlines() if " NAME " in line)
    rows = re.findall(r"^( *\d+ .*?)sleep  ", text[text.index(heading):], re.M)
    assert len(rows) == len(NAMES) + 1
    assert {width(row) for row in rows} == {heading.index("STATE")}


def test_thread_names_in_json(workload):
    data = report(parked(workload("names")), 0.3)
    assert sorted(thread["name"] for thread in data["threads"]) == sorted([*NAMES, "workload"])
    assert {thread["state"] for thread in data["threads"]} == {"sleep"}


@pytest.mark.parametrize("form", ["--report", "-b"])
def test_thread_names_in_a_table(workload, form):
    text = output("-p", parked(workload("names")), form, "-n", 1, "--sort", "tid")
    assert_is_text(text)
    assert_states_are_aligned(text)
    assert "%s%n%s%n" in text and "a) R 1 (b" in text


def test_thread_names_on_the_screen(watch):
    screen = watch("names wait:100")
    text = screen.until("ab日本語の?")
    assert_states_are_aligned(text)
    assert "two?lines" in text and "?[2J?]0;x?" in text and text.startswith("workload")


def check_outputs(*source):
    for form in ("--report", "-b", "--folded"):
        text = output(*source, form)
        assert_is_text(text)
        assert "%s%n" in text
        if form == "--folded":
            assert all(re.fullmatch(r"[a-z]+(;[^;]+)+ \d+", line) for line in text.splitlines())
            assert "a:b" in text and "a;b" not in text
        else:
            assert max(map(width, text.splitlines())) <= 80
    for form in ("--json", "--trace"):
        text = output(*source, form)
        assert text.isascii() and json.loads(text) and "%s%n" in text
        assert_is_text(text)


def test_paths_and_the_programs_own_name(spawn, work):
    place = work / AWKWARD
    place.mkdir()
    program = shutil.copy(WORKLOAD, place / AWKWARD)
    output("--strip-all", program, program="objcopy")
    pid = spawn(program, "flock:1", "sleepy", ready=True, cwd=place).pid
    with watching(pid, work / "run") as watch:
        watch.until(lambda data: has_sites(data) and any(str(place) in (wait["target"] or "")
                                                         for wait in data["waits"]))
    check_outputs("--replay", work / "run")


def test_a_folded_stack_ends_in_one_number(work):
    text = gzip.decompress(FIXTURE.read_bytes()).decode()
    (work / "odd").write_text(re.sub(r'("function": ?"\w+)"', r'\1 12"', text))
    folded = output("--replay", work / "odd", "--folded")
    assert re.search(r"_12 \d+$", folded, re.M)
    assert not re.search(r" \d+ \d+$", folded, re.M)


def test_every_text_in_a_recording(work, terminal):
    lines = [json.loads(line) for line in gzip.decompress(FIXTURE.read_bytes()).splitlines()]
    for line in lines:
        for key in {"name", "wchan", "target", "function", "module", "file"} & set(line):
            line[key] = line[key] and AWKWARD + line[key]
    (work / "odd").write_text("\n".join(map(json.dumps, lines)))
    check_outputs("--replay", work / "odd")
    assert checked(json.loads(output("--replay", work / "odd", "--json")))["threads"][0][
        "name"].startswith(AWKWARD)

    screen = terminal([THREADTOP, "--replay", work / "odd"])
    for key, sign in zip("123456", ["RUN%", "WHY", "WAITERS", "bottom-up", "a cell", "Next"]):
        screen.press(key)
        text = screen.until(sign)
        assert text.startswith("a;b??[2J?%s%n") and text.splitlines()[23].endswith("q Quit")
