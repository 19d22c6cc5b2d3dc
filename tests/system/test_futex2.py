"""Waits in futex_wait and futex_waitv, live."""

import pytest
from support import built, has_names, kinds, named, need_libc, parked, refreshes, report_when, tids


@pytest.fixture(params=["-O2", "-m32"])
def start(request, spawn):
    """Returns the program's id, and the identities of its left and right mutex."""
    def start(mode):
        need_libc("gcc", request.param)
        process = spawn(built("gcc", "futex2.c", request.param, "-g", "-pthread"), mode)
        word, *addresses = process.stdout.readline().split()
        if word == "lacking":
            pytest.skip("the kernel lacks or refuses this call")
        return parked(process.pid), [f"memory:{process.pid}:{address}" for address in addresses]
    return start


def resource_of(data, name):
    return named(data, name)[0]["resource"] or ""


@pytest.mark.parametrize("mode", ["wait", "waitv"])
def test_a_wait_on_one_futex_has_its_lock_and_holder(start, mode):
    pid, (left, right) = start(mode)
    data = report_when(pid, lambda data: kinds(data)[0] == "deadlock" and has_names(data))
    assert sorted(data["findings"][0]["tids"]) == tids(data, "cross")
    assert {lock["name"]: [lock["owner"]] for lock in data["locks"]} == {
        "left_lock": tids(data, "cross-left"), "right_lock": tids(data, "cross-right")}
    assert [resource_of(data, "cross-left"), resource_of(data, "cross-right")] == [right, left]
    assert named(data, "cross")[0]["syscall"] == f"futex_{mode}"


@pytest.mark.parametrize("mode", ["wait", "waitv", "several"])
def test_a_futex_in_shared_memory_has_a_shared_identity(start, mode):
    report_when(start(mode)[0], lambda data: resource_of(data, "shared").startswith("shared:"))


def test_a_wait_on_several_futexes_shows_the_first_and_proves_no_deadlock(start):
    pid, (left, right) = start("several")
    with refreshes(pid, interval=1) as until:
        until(lambda data: (resource_of(data, "cross-left"), resource_of(data, "cross-right"))
              == (right, left))
        data = until(lambda data: True)
    assert kinds(data) == ["futex_wait"]
    assert not data["locks"]
