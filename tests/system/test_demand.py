"""What sockets say of requests, on real connections."""

import json
import sys

import pytest
from support import PROGRAMS, need, need_root, report_when, run

OWN_NETWORK = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
WAITING = {
    "unaccepted": {"unaccepted", "outstanding"},
    "unread": {"unread", "outstanding"},
    "abandoned": {"unread"},
    "first-request": {"unanswered", "outstanding"},
    "later-request": {"unanswered", "outstanding"},
    "full": {"unread", "outstanding"},
    "unix:unaccepted": {"unaccepted", "outstanding"},
    "unix:unread": {"unread", "outstanding"},
}
FINE = {"keep-alive": {"quiet"}, "subscription": {"quiet"}, "log": {"quiet"}, "unused": set(),
        "heartbeat": set(), "unix:keep-alive": set()}


@pytest.fixture
def converse(spawn, work):
    """Returns the program's id, and a function that gives the rows of each conversation."""
    def start(*names, before=()):
        process = spawn(*before, sys.executable, PROGRAMS / "conversations.py", *names, ready=True)
        addresses = json.loads((work / "addresses").read_text())
        return process.pid, lambda data, name: [row for row in data["backlog"]
                                                if row["address"] == addresses[name]]
    return start


def shows(rows_of, expected):
    return lambda data: all({row["kind"] for row in rows_of(data, name)} == {"listening", *kinds}
                            for name, kinds in expected.items())


def need_own_network():
    need_root()
    need("unshare", "ip", "setpriv")
    if run(*OWN_NETWORK[1:], "true", program="unshare").returncode:
        pytest.skip("cannot make a network namespace")


def test_requests_that_wait_are_seen_from_both_ends_with_their_age(converse):
    pid, rows_of = converse(*WAITING)

    def have_aged(data):
        return all((row["oldest_seconds"] or 0) > 0.4 for name in WAITING
                   for row in rows_of(data, name) if row["kind"] != "listening")
    data = report_when(pid, lambda data: shows(rows_of, WAITING)(data) and have_aged(data))
    for name in WAITING:
        assert all(row["connections"] == row["share"] for row in rows_of(data, name)), name


def test_connections_with_nothing_due_are_not_requests(converse):
    pid, rows_of = converse(*FINE)
    data = report_when(pid, shows(rows_of, FINE))
    assert rows_of(data, "unix:keep-alive")[0]["unjudged"] == 1
    assert rows_of(data, "unused")[0]["unjudged"] == 0


def test_an_ipv6_connection_is_read(converse):
    if run("-c", "import socket; socket.socket(socket.AF_INET6).bind(('::1', 0))",
           program=sys.executable).returncode:
        pytest.skip("it takes IPv6")
    pid, rows_of = converse("tcp6:first-request")
    report_when(pid, shows(rows_of, {"tcp6:first-request": WAITING["first-request"]}))


def test_shared_sockets_count_once_and_each_process_listens(converse):
    pid, rows_of = converse("unaccepted", "fork")

    def kinds_of(data):
        return sorted(row["kind"] for row in rows_of(data, "unaccepted"))
    # The child may be found only after the first reading.
    data = report_when(pid, lambda data: kinds_of(data) == [
        "listening", "listening", "outstanding", "unaccepted"], "--children")
    queue, = (row for row in rows_of(data, "unaccepted") if row["kind"] == "unaccepted")
    assert queue["pid"] == pid


def test_another_network_namespace_is_entered(converse):
    need_own_network()
    expected = {name: WAITING[name] for name in ("first-request", "unix:unread")}
    pid, rows_of = converse(*expected, before=OWN_NETWORK)
    report_when(pid, shows(rows_of, expected))


def test_the_queues_are_read_where_the_namespace_may_not_be_entered(converse):
    need_own_network()
    expected = {"unaccepted": {"unaccepted"}, "unread": {"unread"}, "first-request": set()}
    drop = ["setpriv", "--bounding-set", "-sys_admin"]
    pid, rows_of = converse(*expected, before=OWN_NETWORK)
    data = report_when(pid, shows(rows_of, expected), before=drop)
    assert rows_of(data, "first-request")[0]["unjudged"] == 1
