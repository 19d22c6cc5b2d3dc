"""The length and the English of every scenario's report."""

import json
import re

from replaying import recording, scenarios
from support import output
from table import SCENARIOS

MAX_LINES = 60
COUNTED = r"(?:more |other )?(?:thread|goroutine|lock|request|connection|sample|file|pipe|peer)"
ONE = r"(?<![\w.:-])(?<!thread )1"
MANY = r"(?<![\w.:-])(?:[02-9]|\d\d+|\d+\.\d+)"
FAULTS = {
    "a whole count with a decimal": rf"\b\d+\.0 (?:{COUNTED}|(?:more )?(?:wait|do|are|in)\b)",
    "a plural noun after 1": rf"{ONE} (?:{COUNTED}|CPU|processe)s\b",
    "a plural verb after 1": rf"{ONE} (?:{COUNTED} |more )?(?:wait|are|have|do|want|queue|spin)\b",
    "a singular noun after a plural count": rf"{MANY} {COUNTED}\b",
    "a singular verb after a plural count": rf"{MANY} (?:{COUNTED}s |more )(?:waits|is|has)\b",
    "a plural pronoun for one thread": rf"^{ONE} (?:thread|goroutine) [^;:]*\b(?:they|their)\b",
    "the wrong article": r"\ba (?!u)[aeiou]|\ban [bcdgjkpqtvwyz]",
    "a doubled word": r"\b(a|an|the|in|on|of|for|by|to|is|and) \1\b",
    "stray spacing or punctuation": r"  | [,;]|[,;:][,;.]|[,;: ]$",
    "a missing value": r"\(null\)|\b(?:nan|inf)\b|(?<![\w-])-\d",
}


def faults_in(text):
    return [(fault, text) for fault, pattern in FAULTS.items() if re.search(pattern, text)]


def test_the_patterns_find_faults():
    for text in ["1.0 threads wait", "1 threads", "1 thread wait", "; 1 more wait", "2 thread ",
                 "3 threads waits", "1.0 wait in f", "1 thread waits for their client", "a epoll",
                 "in in f", "x,; y", "held by (null)"]:
        assert faults_in(text), text
    assert not faults_in("1 thread waits for a lock; 2.1 more wait behind it, on 1 CPU")


@scenarios(*SCENARIOS)
def test_findings_are_plain_english(name):
    """Over the whole time and in each refresh, whose figures differ."""
    lines = [output("--replay", recording(name), "--json"),
             *output("--replay", recording(name), "--json", "-b").splitlines()]
    texts = {finding[key] for line in lines for finding in json.loads(line)["findings"]
             for key in ("summary", "evidence", "advice")}
    assert texts
    assert not [fault for text in texts for fault in faults_in(text)]


@scenarios(*SCENARIOS)
def test_the_report_leads_with_the_answer_and_fits_a_ticket(name):
    lines = output("--replay", recording(name)).splitlines()
    first = json.loads(output("--replay", recording(name), "--json"))["findings"][0]
    assert len(lines) <= MAX_LINES
    assert "".join(lines[2:]).replace(" ", "")[1:].startswith(first["summary"].replace(" ", ""))
    assert "--dump" in lines[-1] and "--json" in lines[-1]
