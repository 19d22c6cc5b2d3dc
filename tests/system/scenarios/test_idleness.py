"""Each kind of evidence that tells idle from held up, in trouble and in health."""

from pytest import approx
from replaying import diagnosed, replay, scenarios
from support import kinds, named


def wait_in(data, function):
    return max((wait for wait in data["waits"] if (wait["site"] or {}).get("function") == function),
               key=lambda wait: wait["threads"])


def tids_of(data, name):
    return {thread["tid"] for thread in named(data, name)}


@scenarios("slow-producer", "busy-consumers", "large-pool", "signal-daemon", "semaphore-daemon",
           "thread-burst", "accept-mutex", "service-thread", "paced-barrier", "quiet-backend",
           "requests-none", "master-idle", "pipe-two-writers", "prefork-accept", "helper-in-use",
           "timed-frames", "python-event-stream", "forwarder-answering")
def test_a_program_that_is_fine(name):
    assert kinds(replay(name)) in (["idle"], ["healthy"])


@scenarios("slow-consumer")
def test_a_full_queue_names_its_consumer_and_not_a_timer_thread(name):
    data, finding = diagnosed(name, "queue_full")
    producers, consumer = finding["chain"]
    assert set(producers["tasks"]) == tids_of(data, "maker")
    assert set(consumer["tasks"]) == tids_of(data, "storer") and not consumer["certain"]
    assert "store_record" in finding["summary"]
    assert wait_in(data, "enqueue_record")["idle"] is False
    assert wait_in(data, "store_record")["idle"] is False
    assert wait_in(data, "tick")["idle"] is True


@scenarios("slow-producer")
def test_idle_says_where_the_threads_wait(name):
    data, finding = diagnosed(name, "idle")
    assert "4 threads wait in dequeue_record" in finding["summary"]
    assert "dequeue_record" in wait_in(data, "dequeue_record")["idle_because"]


@scenarios("busy-consumers")
def test_back_pressure_is_idle_where_the_cpus_are_full(name):
    data, finding = diagnosed(name, "healthy")
    assert "store_record" in finding["summary"]
    assert wait_in(data, "enqueue_record")["idle"] is True


@scenarios("small-pool")
def test_an_exhausted_pool_names_what_its_users_do(name):
    _, finding = diagnosed(name, "resource_wait")
    assert finding["threads"] == approx(6, abs=0.5)
    assert "borrow_scanner" in finding["summary"] and "scan_page" in finding["summary"]


@scenarios("gate")
def test_waiters_at_a_hand_written_lock_outrank_its_holders_system_time(name):
    data, finding = diagnosed(name, "resource_wait")
    assert "kernel_cpu" in kinds(data)
    assert set(finding["chain"][1]["tasks"]) == tids_of(data, "reseed")


@scenarios("empty-pool")
def test_a_name_alone_raises_no_warning_and_allows_no_idle(name):
    data, finding = diagnosed(name, "futex_wait")
    assert "borrow_scanner" in finding["summary"]
    assert wait_in(data, "borrow_scanner")["idle"] is None


@scenarios("empty-pool")
def test_the_user_settles_a_doubt(name):
    assert kinds(replay(name, "--idle-in", "scan_doc*")) == ["idle"]
    data = replay(name, "--held-in", "borrow_*")
    assert kinds(data) == ["resource_wait"]
    assert wait_in(data, "borrow_scanner")["idle_because"] == "--held-in borrow_*"


@scenarios("empty-pool")
def test_the_innermost_frame_decides_between_the_users_rules(name):
    assert kinds(replay(name, "--idle-in", "borrow_*", "--held-in", "scan_doc*")) == ["idle"]


@scenarios("silent-client")
def test_the_user_overrules_a_lock(name):
    assert "lock_contention" not in kinds(replay(name, "--idle-in", "read_under_lock"))


@scenarios("lost-wakeup")
def test_a_process_that_nothing_can_wake_is_stuck(name):
    data, finding = diagnosed(name, "stuck")
    assert kinds(data) == ["stuck"] and len(finding["tids"]) == 4
    assert all(wait["idle"] is False for wait in data["waits"] if wait["threads"] > 0.5)


@scenarios("handler-daemon")
def test_it_may_not_be_stuck_if_a_signal_handler_could_wake_it(name):
    assert kinds(replay(name)) == ["futex_wait"]


@scenarios("paced-producers")
def test_a_producer_that_sleeps_between_items_waits_for_no_queue(name):
    assert kinds(replay(name)) == ["idle"]


@scenarios("polling-holder")
def test_a_holder_that_sleeps_in_poll_does_not_wait_for_work(name):
    diagnosed(name, "lock_contention")


@scenarios("thread-leak")
def test_threads_that_pile_up(name):
    _, finding = diagnosed(name, "thread_growth")
    assert len(finding["tids"]) == approx(29, abs=3)


@scenarios("accept-mutex")
def test_workers_behind_an_accept_mutex_are_idle(name):
    wait = next(wait for wait in replay(name)["waits"] if wait["reason"] == "mutex")
    assert wait["idle"] is True and wait["threads"] == approx(4, abs=0.3)


@scenarios("prefork-work")
def test_a_file_lock_is_trouble_if_its_waiters_have_requests(name):
    _, finding = diagnosed(name, "file_lock")
    assert finding["threads"] == approx(4, abs=0.5) and "others in turn" in finding["summary"]


@scenarios(("helper-unused", "unknown_wait"), ("helper-awaited", "input_wait"), columns=["kind"])
def test_a_silent_helper_process_is_trouble_only_if_the_main_thread_waits_for_it(name, kind):
    assert kinds(replay(name)) == [kind]


@scenarios("silent-client")
def test_workers_behind_a_read_from_one_client_are_not(name):
    _, finding = diagnosed(name, "lock_contention")
    assert finding["chain"][-1]["resource"].startswith("client request")


@scenarios("slow-party")
def test_a_barrier_names_the_thread_that_is_late(name):
    data, finding = diagnosed(name, "barrier_wait")
    assert set(finding["chain"][1]["tasks"]) == tids_of(data, "last")


@scenarios("late-frames")
def test_a_timed_loop_is_held_up_once_it_waits_longer_than_it_rests(name):
    _, finding = diagnosed(name, "barrier_wait")
    assert finding["subject"] == "barrier frame_done"


@scenarios("remote-party")
def test_a_barrier_that_other_processes_share_is_not_idle_because_this_one_rests(name):
    _, finding = diagnosed(name, "barrier_wait")
    assert finding["threads"] == approx(1, abs=0.1)


@scenarios("python-queued-requests")
def test_handlers_that_keep_waiting_are_held_up_if_their_clients_have_no_answer(name):
    _, finding = diagnosed(name, "resource_wait")
    assert finding["threads"] == approx(4, abs=0.2)


@scenarios("unwatched-helper")
def test_a_read_from_an_unwatched_helper_is_no_warning_in_a_server_with_no_requests(name):
    data, finding = diagnosed(name, "unknown_wait")
    assert not any(each["warning"] for each in data["findings"])
    assert "read_helper" in finding["summary"] and "--children" in finding["advice"]


@scenarios("stalled-subscriber")
def test_a_holder_that_is_blocked_on_a_socket_names_the_process_at_its_other_end(name):
    _, finding = diagnosed(name, "lock_contention")
    assert "opened by subscriber (pid" in finding["summary"]


@scenarios("full-server")
def test_a_sleep_is_not_idle_while_clients_wait(name):
    data, finding = diagnosed(name, "backlog")
    assert "8 connections" in finding["summary"] and "draw_chart" in finding["summary"]
    assert wait_in(data, "draw_chart")["idle"] is False


@scenarios("forwarder-stuck")
def test_a_proxys_readers_are_held_up_if_their_requests_are_outstanding(name):
    _, finding = diagnosed(name, "network_wait")
    assert finding["threads"] == approx(4, abs=0.1)


@scenarios(("forwarder-leaking", True), ("full-server", False), columns=["at_limit"])
def test_a_listen_queue_is_blamed_on_the_limit_of_open_files_only_at_that_limit(name, at_limit):
    data, finding = diagnosed(name, "backlog")
    assert ("limit of open files" in finding["summary"]) == at_limit
    assert ("over_limit" in [row["kind"] for row in data["backlog"]]) == at_limit


@scenarios("stuck-backend")
def test_an_event_loop_is_held_up_by_its_outstanding_requests(name):
    data, finding = diagnosed(name, "network_wait")
    assert finding["summary"].startswith("5 requests")
    assert finding["subject"] == data["backlog"][0]["address"]
    assert data["threads"][0]["idle"] is False


@scenarios("service-thread")
def test_a_thread_in_an_unknown_wait_is_idle_in_a_server_with_no_requests(name):
    assert wait_in(replay(name), "await_flag")["idle"] is True
