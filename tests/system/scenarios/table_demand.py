"""Scenarios for what sockets say."""

import time

from scenario import Scenario
from support import PROGRAMS


def conversations():
    return ["/usr/bin/python3", PROGRAMS / "conversations.py"]


def let_connections_age(request, pid):
    time.sleep(1.5)


SCENARIOS = {
    "requests-wait": Scenario("unaccepted unread next-request slow", 1.5, conversations,
                              setup=let_connections_age),
    "requests-none": Scenario("keep-alive subscription log", 1.5, conversations,
                              setup=let_connections_age),
}
