"""The kinds of wait in recorded libraries. unit/test_library_rules.c has those of servers."""

from replaying import replay, scenarios

# For each scenario, the reason of each thread, by its name.
HELD_UP = {
    "abseil": {"mutex": "Abseil mutex", "reader": "Abseil mutex", "barrier": "barrier"},
    "boost": {"shared-mutex": "rwlock", "barrier": "barrier", "push": "full queue",
              "ipc-mutex": "mutex", "ipc-sharable": "rwlock"},
    "channels": {"send": "full queue", "rendezvous": "full queue", "barrier": "barrier"},
    "glib": {"mutex": "mutex", "rwlock": "rwlock", "once": "once"},
    "libstdcxx": {"barrier": "barrier"},
    "loader": {"dlopen": "dynamic loader lock", "dlsym": "dynamic loader lock"},
    "ruby": {"mutex": "Ruby Mutex", "monitor": "Ruby Mutex"},
    "sqlite": {"busy": "SQLite write lock", "mutex": "mutex"},
    "tbb": {"push": "full queue", "mutex": "mutex", "rw-mutex": "mutex"},
}
WAITING_FOR_WORK = {
    "boost": {"pull": "condvar", "asio": "condvar"},
    "channels": {"recv": "park", "recv-timeout": "park"},
    "glib": {"pop": "futex", "worker": "futex"},
    "libuv": {"worker": "condvar"},
    "tbb": {"pop": "futex", "worker": "futex"},
}
AMBIGUOUS = {
    "abseil": {"lock-when": "condvar", "await": "condvar", "condvar": "condvar",
               "notification": "latch", "counter": "latch"},
    "boost": {"latch": "latch", "future": "future"},
    "channels": {"condvar": "condvar"},
    "glib": {"cond": "condvar", "loop": "poll"},
    "libstdcxx": {"future": "future", "latch": "latch", "semaphore": "semaphore",
                  "atomic": "atomic wait"},
    "libuv": {"cond": "condvar"},
    "ruby": {"pop": "condvar"},
    "sqlite": {"sleep": "timer"},
    "tbb": {"group": "task group"},
}


def for_each(table):
    return scenarios(*((f"library-{name}", reasons) for name, reasons in table.items()),
                     columns=["reasons"])


def column(name, reasons, key):
    return {thread["name"]: thread[key] for thread in replay(name)["threads"]
            if thread["name"] in reasons}


@for_each(HELD_UP)
def test_a_wait_that_holds_a_thread_up(name, reasons):
    assert column(name, reasons, "reason") == reasons
    assert column(name, reasons, "idle") == dict.fromkeys(reasons, False)


@for_each(WAITING_FOR_WORK)
def test_a_wait_for_work(name, reasons):
    assert column(name, reasons, "reason") == reasons
    assert column(name, reasons, "idle") == dict.fromkeys(reasons, True)


@for_each(AMBIGUOUS)
def test_a_wait_that_may_be_either(name, reasons):
    assert column(name, reasons, "reason") == reasons
