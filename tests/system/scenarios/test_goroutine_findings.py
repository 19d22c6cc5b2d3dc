"""Recorded Go programs, whose goroutines take part in findings and in no total of states."""

from pytest import approx
from replaying import diagnosed, recording, replay, scenarios
from support import kinds, missing, output
from table_goroutines import SCENARIOS


def groups_in(data, function):
    return [group for group in data["goroutines"]["groups"]
            if group["site"] and group["site"]["function"] == function]


@scenarios(*SCENARIOS)
def test_goroutines_add_up_and_are_not_threads(name):
    data = replay(name)
    goroutines = data["goroutines"]
    assert sum(group["count"] for group in goroutines["groups"]) == goroutines["total"]
    assert sum(data["states"].values()) == approx(len(data["threads"]), abs=1)
    assert "goroutines" not in missing(data)


@scenarios("go-rest")
def test_workers_generators_and_open_connections_are_idle(name):
    data = replay(name)
    assert kinds(data) == ["idle"]
    assert all(group["idle"] for group in data["goroutines"]["groups"] if group["wait"])
    assert [group["count"] for group in groups_in(data, "main.retryFailed")] == [5]


@scenarios("go-quick-proxy")
def test_a_server_whose_backend_answers_quickly_is_not_held_up(name):
    data = replay(name)
    assert kinds(data) in (["idle"], ["healthy"])
    assert sum(group["mean"] for group in groups_in(data, "main.lookUpRate")) > 4


@scenarios("go-rest")
def test_the_user_can_say_that_goroutines_are_held_up(name):
    finding = replay(name, "--held-in", "main.retryFailed")["findings"][0]
    assert (finding["kind"], finding["of_goroutines"]) == ("resource_wait", True)
    assert finding["threads"] == approx(5, abs=0.1)


@scenarios(("go-mutex", "lock_contention", 11, "main.postEntry"),
           ("go-full-channel", "queue_full", 6, "main.quote"),
           ("go-empty-pool", "resource_wait", 8, "main.placeOrder"),
           ("go-slow-backend", "network_wait", 10, "main.lookUpRate"),
           ("go-slow-proxy", "network_wait", 6, "main.lookUpRate"),
           ("go-stuck-handlers", "backlog", 6, "main.renderInvoice"),
           ("go-one-processor", "cpu_saturated", 19, "main.factorise"),
           columns=["kind", "count", "function"])
def test_goroutines_in_trouble_are_the_one_finding(name, kind, count, function):
    data, finding = diagnosed(name, kind)
    assert kinds(data) == [kind]
    assert finding["of_goroutines"] and not finding["tids"]
    assert finding["threads"] == approx(count, abs=0.6)
    assert function in finding["summary"]


@scenarios(("go-mutex", "main.syncReplica"), ("go-full-channel", "main.archive"),
           columns=["function"])
def test_the_goroutine_that_they_wait_for_is_inferred(name, function):
    finding = replay(name)["findings"][0]
    assert [step["certain"] for step in finding["chain"]] == [True, False]
    assert function in finding["summary"]


@scenarios("go-slow-backend")
def test_an_http_client_gets_its_peer_from_the_sockets(name):
    assert replay(name)["findings"][0]["subject"].startswith("127.0.0.1:")


@scenarios(("go-deadlock", "stuck"), ("go-deadlock-among-others", "lock_contention"),
           columns=["kind"])
def test_two_mutexes_that_nobody_gets_are_named_together(name, kind):
    _, finding = diagnosed(name, kind)
    assert all(word in finding["summary"] for word in ("main.debit", "main.audit", "deadlock"))


@scenarios("go-forgotten-done")
def test_a_wait_for_tasks_while_none_is_at_work_is_not_called_idle(name):
    _, finding = diagnosed(name, "futex_wait")
    assert "main.importLedger" in finding["summary"]


@scenarios("go-gc")
def test_the_collector_comes_before_the_queue_that_it_causes(name):
    data, _ = diagnosed(name, "gc")
    assert "cpu_saturated" not in kinds(data)


@scenarios("go-empty-pool")
def test_a_replay_that_starts_after_the_last_reading_has_the_goroutines(name):
    assert kinds(replay(name, "--from", "2s", "--to", "2.3s")) == ["resource_wait"]


@scenarios("go-mutex")
def test_a_replay_from_the_middle_has_the_goroutines(name):
    data = replay(name, "--from", "1.5s")
    assert data["locks"][0]["waiters"] == approx(11, abs=0.6)
    assert data["locks"][0]["of_goroutines"]


@scenarios("go-rest")
def test_folded_stacks_are_of_threads_alone(name):
    assert "main.retryFailed" not in output("--replay", recording(name), "--folded")
