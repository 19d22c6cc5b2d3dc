"""What threadtop must say of libc_waits.c and libc_objects.c, on any build of glibc."""

# The lock that each function of libc_waits.c waits for.
LOCKS = {"in_once": "once", "in_malloc": "malloc lock", "in_free": "malloc lock",
         "in_realloc": "malloc lock", "in_memalign": "malloc lock", "in_stdio_lock": "stdio lock",
         "in_mutex": "mutex", "in_rwlock": "rwlock", "in_barrier": "barrier"}

# For each object of libc_objects.c: its kind, and whether it records that the main thread holds it.
OBJECTS = {name: (kind, held) for kind, held, names in [
    ("mutex", True, "plain recursive checking adaptive robust inheriting shared_mutex"),
    ("rwlock", True, "written written_timed shared_rwlock"),
    ("rwlock", False, "read_held writers_first"),
    ("condvar", False, "realtime monotonic shared_condvar"),
    ("semaphore", False, "semaphore shared_sem"),
    ("barrier", False, "barrier shared_barrier"),
] for name in names.split()}
# An old rwlock's futex is 2 after two rounds, as a contended mutex's is.
ROUNDS = [0, 2, 5]


def locks_by_site(data):
    return {site["function"]: lock["kind"] for lock in data["locks"] for site in lock["sites"]}


def objects_of(data):
    """An object counts if its waiters agree on one resource, which has its name."""
    owners = {lock["name"]: lock["owner"] for lock in data["locks"]}
    found = {}
    for name in OBJECTS:
        waits = {(thread["reason"], (thread["target"] or "").partition("+")[0], thread["resource"])
                 for thread in data["threads"] if thread["name"] == name}
        kind, target, _ = next(iter(waits), (None, None, None))
        agree = target == name and len(waits) == 1
        found[name] = (kind, owners.get(name) == data["processes"][0]["pid"]) if agree else waits
    return found
