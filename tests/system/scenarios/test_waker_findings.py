"""Who sets the pace of a pipeline, from its wake-ups alone."""

import json
import re

from replaying import diagnosed, recording, replay, scenarios
from support import THREADTOP, output


def stages(data):
    return sorted((thread for thread in data["threads"] if thread["tid"] != thread["pid"]),
                  key=lambda thread: thread["tid"])


@scenarios(*((f"stage-{stage}-busy", stage) for stage in range(5)), columns=["slow"])
def test_the_busy_stage_is_named_and_wakes_its_neighbours(name, slow):
    data, finding = diagnosed(name, "serial")
    threads = stages(data)
    tid = threads[slow]["tid"]
    assert finding["tids"] == [tid] and "threads wait for it" in finding["summary"]
    for index, thread in enumerate(threads):
        if index != slow:
            nearer = threads[index + 1 if index < slow else index - 1]
            assert thread["woken_by"][0]["tid"] == nearer["tid"]
    chains = " ".join(output(recording(name)).partition("WHO WAITS FOR WHOM")[2].split())
    assert f"by stages ({tid}), which is busy" in chains and "probably" not in chains


@scenarios(("stage-0-asleep", 0), ("stage-4-asleep", 4), columns=["slow"])
def test_a_pipeline_that_is_paced_by_a_sleep_at_one_end_is_idle(name, slow):
    data, finding = diagnosed(name, "idle")
    pacer = stages(data)[slow]
    assert f"({pacer['tid']}), which is asleep" in finding["summary"]
    assert pacer["woken_by"][0]["kind"] == "timer"


@scenarios("stage-2-asleep")
def test_a_stage_that_sleeps_between_two_queues_is_not_called_idle(name):
    data, finding = diagnosed(name, "futex_wait")
    assert not finding["warning"]
    assert finding["chain"][-1]["tasks"] == [stages(data)[2]["tid"]]
    assert finding["chain"][-1]["certain"]


@scenarios("stage-2-asleep")
def test_a_trace_has_arrows_between_neighbours(name):
    events = json.loads(output(recording(name), "--trace"))["traceEvents"]
    ends = {(event["bind_id"], event["name"]): event for event in events if "bind_id" in event}
    arrows = {(start["tid"], ends[key, "woken"]["tid"]) for (key, name), start in ends.items()
              if name == "wakes"}
    tids = [thread["tid"] for thread in stages(replay(name))]
    assert arrows >= {(tids[a], tids[b]) for a, b in [(2, 1), (1, 0), (2, 3), (3, 4)]}
    for end in ends.values():
        assert any(event.get("dur") and event["tid"] == end["tid"] and
                   event["ts"] <= end["ts"] <= event["ts"] + event["dur"] for event in events)


@scenarios("stage-2-asleep")
def test_the_detail_of_a_thread_leads_to_its_waker(name, terminal):
    screen = terminal([THREADTOP, recording(name), "-o", "tid"], height=33)
    tids = [thread["tid"] for thread in stages(replay(name))]
    screen.until("q Quit")
    screen.press("Down", "Enter")
    screen.until(lambda text: re.search(rf"Woken by\n *[\d.]+% stages \({tids[1]}\)", text))
