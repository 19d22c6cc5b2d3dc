"""A master is watched with its workers, and their rows carry their titles."""

import re

from replaying import recording, replay, scenarios
from support import output


def text_of(name, *args):
    return output("--replay", recording(name), "--report", *args)


@scenarios("master-locked")
def test_workers_that_are_held_up_show_under_their_master(name):
    data = replay(name)
    assert len(data["processes"]) == 5
    assert data["states"]["kernel"] > 2.9
    text = text_of(name)
    assert "+4 (with children)" in text.splitlines()[0]
    assert len(re.findall(r"^ *\d+ +\d+ …\S* ?idle in transaction ", text, re.M)) == 1
    assert len(re.findall(r"^ *\d+ +\d+ …\S* ?UPDATE waiting ", text, re.M)) == 3
    assert "shop: master process " in text
    assert re.search(r"\d \+\S* ?idle in transaction ", text_of(name, "--ascii"))


@scenarios("master-idle")
def test_workers_with_like_titles_fold(name):
    assert len(replay(name)["processes"]) == 31
    assert re.search(r" \*\(\*\) idle \(30\) ", text_of(name))


@scenarios("service-with-helper")
def test_a_threaded_service_is_watched_without_its_helper(name):
    assert len(replay(name)["processes"]) == 1
    assert "children" not in text_of(name).splitlines()[0]
