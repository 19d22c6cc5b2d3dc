"""Reports and screens of recordings, character for character. RENEW=1 writes them anew."""

import os

import pytest
from support import ENV, ROOT, THREADTOP, output

FIXTURES = ROOT / "tests/fixtures"


def compare(name, text):
    path = FIXTURES / "exact" / f"{name}.txt"
    if os.environ.get("RENEW"):
        path.write_text(text)
    assert text == path.read_text()


@pytest.mark.parametrize("version, form", [("v1", "report"), ("v2", "report"), ("v2", "dump")])
def test_text(version, form):
    compare(f"{version}-{form}",
            output(FIXTURES / f"{version}.jsonl.gz", f"--{form}", env={**ENV, "TZ": "UTC"}))


@pytest.mark.parametrize("name, recording, size, keys, options", [
    ("timeline", "v1", (80, 24), "5", ""),
    ("threads", "scenarios/mixed", (80, 24), "", ""),
    ("threads-ascii", "scenarios/mixed", (80, 24), "", "--ascii --no-color"),
    ("threads-narrow", "scenarios/mixed", (40, 14), "", ""),
    ("threads-large", "v2", (160, 48), "", ""),
    ("java-deadlock", "scenarios/java-read-deadlock", (80, 24), "", ""),
    ("server", "scenarios/master-locked", (80, 24), "", ""),
    ("no-permission", "scenarios/no-permission", (80, 24), "", ""),
    ("waits", "scenarios/mixed", (80, 24), "2", ""),
    ("stacks", "scenarios/mixed", (80, 24), "4", ""),
    ("flame", "v2", (80, 24), "4f", ""),
    ("chains", "scenarios/slow-consumer", (80, 24), "7", ""),
    ("chains-cycle", "scenarios/deadlock-3", (80, 24), "7", ""),
])
def test_screen(terminal, name, recording, size, keys, options):
    screen = terminal([THREADTOP, FIXTURES / f"{recording}.jsonl.gz", *options.split()], *size,
                      TZ="UTC")
    text = screen.until("q Quit")
    for key in keys:
        screen.press(key)
        text = screen.until(lambda now: now != text and "q Quit" in now)
    compare(f"screen-{name}", text)
