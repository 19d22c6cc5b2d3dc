"""The evidence that can prove a deadlock across processes, and the evidence that must not."""

from evidence import Evidence
from replaying import recording, scenarios


def readings(seen, wait):
    return [(relation["task"], relation["role"], relation.get("certain", False))
            for relation in seen.relations_of(wait)]


@scenarios("child-unread-pipe")
def test_a_parent_and_its_child_wait_for_each_other(name):
    seen = Evidence(recording(name))
    parent, = seen.on(resource="child", certain=True)
    child = seen.waits[parent["peer"]]
    assert seen.waits[child["peer"]] == parent
    assert readings(seen, child)[:2] == 2 * [(child["peer"], "reads", True)]


@scenarios("child-one-of-two")
def test_a_wait_for_any_of_several_children_has_no_peer(name):
    parent, = Evidence(recording(name)).on(resource="child")
    assert not parent.get("peer")


@scenarios("pipe-two-writers")
def test_one_of_several_writers_is_never_certain(name):
    seen = Evidence(recording(name))
    reader, = seen.on(resource="stdin")
    assert set(readings(seen, reader)) == {(reader["peer"], "writes", False)}


@scenarios("flock-two-files")
def test_each_holder_in_a_cycle_of_file_locks_is_read_twice(name):
    seen = Evidence(recording(name))
    first, second = seen.on(resource="file")
    assert seen.waits[first["peer"]] == second
    for wait in (first, second):
        assert readings(seen, wait)[:2] == 2 * [(wait["peer"], "holds", True)]


@scenarios("static-objects")
def test_a_condition_variable_is_named_only_if_it_is_static(name):
    waits = Evidence(recording(name)).on(resource="condvar")
    assert {wait.get("resource_name") for wait in waits} == {"job_ready", None}


@scenarios("static-objects")
def test_an_rwlock_that_readers_hold_has_no_owner(name):
    relations = Evidence(recording(name)).relations
    assert {(relation["role"], relation.get("task", 0)) for relation in relations} == {("reads", 0)}
