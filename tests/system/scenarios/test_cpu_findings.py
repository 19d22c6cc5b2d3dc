"""Recorded use of CPUs, and phases. Record these on a quiet machine with two CPUs or more."""

from pytest import approx
from replaying import diagnosed, replay, scenarios
from support import kinds, named, tids


@scenarios("idle")
def test_parked_pools_are_idle(name):
    data, finding = diagnosed(name, "idle")
    assert kinds(data) == ["idle"]
    assert not finding["warning"]
    reasons = {wait["reason"] for wait in data["waits"] if wait["idle"]}
    assert {"condvar", "semaphore", "epoll", "select", "join", "client request"} <= reasons


@scenarios("serial")
def test_one_busy_thread_is_serial(name):
    data, finding = diagnosed(name, "serial")
    assert finding["tids"] == tids(data, "spin")
    assert finding["subject"] == "crunch"
    assert "spin-0" in finding["summary"]


@scenarios("relay")
def test_brief_threads_that_take_turns_are_serial(name):
    data, _ = diagnosed(name, "serial")
    assert data["parallelism"] == approx(1, abs=0.2)
    assert data["short_lived"]["running"] > 0.6


@scenarios("duty")
def test_a_thread_busy_for_30_ms_of_every_100(name):
    data, _ = diagnosed(name, "healthy")
    thread, = named(data, "duty")
    assert thread["states"]["running"] == approx(0.3, abs=0.02)


@scenarios("healthy")
def test_one_spinner_a_cpu(name):
    data, _ = diagnosed(name, "healthy")
    assert data["concurrency"][int(data["cpus"])] > 0.6
    assert sum(data["concurrency"]) == approx(1, abs=0.01)


@scenarios("affinity")
def test_spinners_on_one_cpu(name):
    data, finding = diagnosed(name, "cpu_affinity")
    assert sorted(finding["tids"]) == tids(data, "spin")
    assert data["cpus"] == 1
    assert data["states"]["running"] == approx(1, abs=0.15)
    assert data["states"]["runnable"] == approx(3, abs=0.15)
    assert len(data["concurrency"]) == 2
    assert data["concurrency"][1] > 0.8


@scenarios("saturated")
def test_four_spinners_a_cpu(name):
    data, finding = diagnosed(name, "cpu_saturated")
    assert sorted(finding["tids"]) == tids(data, "spin")
    assert finding["threads"] > 2.5 * data["cpus"]


@scenarios("neighbours")
def test_other_processes_take_the_cpus(name):
    data, finding = diagnosed(name, "cpu_saturated")
    assert finding["tids"] == tids(data, "spin")
    assert data["cpu_limits"]["machine_busy"] - data["parallelism"] > data["cpus"] / 2


@scenarios("quota", "quota-mainexit")
def test_a_quota_on_an_ancestor(name):
    data, finding = diagnosed(name, "cpu_quota")
    assert sorted(finding["tids"]) == tids(data, "spin")
    assert data["cpus"] == 0.5
    assert data["parallelism"] == approx(0.5, abs=0.08)
    assert data["cpu_limits"]["throttled"] > 0.7
    assert data["concurrency"][0] > 0.4


@scenarios("yield")
def test_the_system_time_of_a_loop_that_yields_is_spinning(name):
    data, finding = diagnosed(name, "spinning")
    assert sorted(finding["tids"]) == tids(data, "yield")
    assert "kernel_cpu" not in kinds(data)


@scenarios("phases")
def test_phases(name):
    first, second = replay(name)["phases"]
    assert (first["finding"]["kind"], second["finding"]["kind"]) == ("serial", "mmap_lock")
    assert first["to"] == second["from"] == approx(1.2, abs=0.15)
    assert first["parallelism"] == approx(1, abs=0.15)


@scenarios("steady")
def test_a_steady_run_has_one_phase(name):
    phase, = replay(name)["phases"]
    assert phase["finding"]["kind"] == "lock_contention"


@scenarios("too-short")
def test_a_command_that_ends_at_once_is_too_short_to_diagnose(name):
    assert kinds(replay(name)) == ["too_short"]
