"""Recorded loops that wait, and loops that look like them and work."""

from pytest import approx
from replaying import diagnosed, replay, scenarios
from support import kinds, missing, tids


@scenarios(("spin-flag", "on_flag"), ("spin-exchange", "on_exchange"), ("spin-poll", "on_poll"),
           columns=["function"])
def test_a_thread_that_only_waits_is_spinning(name, function):
    data, finding = diagnosed(name, "spinning")
    assert kinds(data) == ["spinning"]
    assert finding["tids"] == tids(data, function)
    assert finding["subject"] == function
    assert finding["threads"] == approx(1, abs=0.15)
    assert not missing(data)


@scenarios("spin-gomp", "spin-llvm-omp")
def test_a_team_that_spins_through_a_serial_part(name):
    data, finding = diagnosed(name, "spinning")
    assert finding["tids"] == [max(thread["tid"] for thread in data["threads"])]
    assert finding["threads"] > 0.7
    assert "OpenMP" in finding["summary"]
    assert "prepare_step" in finding["summary"]
    assert len(finding["summary"]) <= 160
    assert not missing(data)


@scenarios("spin-brief")
def test_a_short_spin_before_sleeping_is_no_finding(name):
    assert kinds(replay(name)) == ["healthy"]


@scenarios("free-spin-lock", "atomic-counter")
def test_exchanges_that_succeed_are_work_on_atomic_instructions(name):
    _, finding = diagnosed(name, "serial")
    assert "atomic" in finding["summary"]


@scenarios(("system-time", "read_zeros"), ("busy-event-loop", "serve_pipe"), columns=["thread"])
def test_system_calls_that_do_work_are_time_in_the_kernel(name, thread):
    data, finding = diagnosed(name, "kernel_cpu")
    assert finding["tids"] == tids(data, thread)
    assert "spinning" not in kinds(data)


@scenarios("system-time-and-io")
def test_time_in_the_kernel_names_the_io_that_the_same_threads_wait_for(name):
    _, finding = diagnosed(name, "kernel_cpu")
    assert "/srv/db/noise" in finding["summary"]


@scenarios("spin-stripped")
def test_a_stripped_program_is_seen_to_spin_and_its_package_is_named(name):
    data, finding = diagnosed(name, "spinning")
    assert "busy_loops+0x" in finding["summary"]
    assert "built from loops" in missing(data)["symbols"]
