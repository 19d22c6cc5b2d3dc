"""The demand that recordings hold."""

import collections

from replaying import replay, scenarios


def connections_by_kind(data):
    totals = collections.Counter()
    for row in data["backlog"]:
        totals[row["kind"]] += row["connections"]
    return {kind: round(total) for kind, total in totals.items()}


@scenarios("requests-wait")
def test_requests_wait_at_each_stage(name):
    data = replay(name)
    assert connections_by_kind(data) == {"listening": 4, "unaccepted": 1, "unread": 1,
                                         "unanswered": 2, "outstanding": 4}
    ages = sorted(row["oldest_seconds"] for row in data["backlog"] if row["kind"] == "outstanding")
    assert ages[0] < 0.5
    assert ages[1] > 2


@scenarios("requests-none")
def test_keep_alive_a_subscription_and_a_log_are_quiet(name):
    assert connections_by_kind(replay(name)) == {"listening": 3, "quiet": 3}


@scenarios("requests-wait")
def test_a_replay_from_the_middle_has_the_demand(name):
    assert connections_by_kind(replay(name, "--from", "0.7"))["unaccepted"] == 1
