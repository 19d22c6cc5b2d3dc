/* The sentences of version 1 become facts, and read the same as they did. */
#include "record/upgrade_v1.h"
#include "threadtop/report/describe.h"
#include "unit.h"

static const struct example {
    enum resource_kind kind;
    const char *text;
    pid_t recorded_peer;

    const char *name, *peer_name;
    pid_t peer;
    bool gone;
    int port;
} examples[] = {
    {RESOURCE_PIPE, "gzip (pid 12)", 12, .peer_name = "gzip", .peer = 12},
    {RESOURCE_STDIN, "a (pid 3) (pid 12)", 12, .peer_name = "a (pid 3)", .peer = 12},
    {RESOURCE_OWN_PIPE, "this process", 7, .peer = 7},
    {RESOURCE_FILE, "/db, held by psql (pid 12)", 12, "/db", "psql", 12},
    {RESOURCE_FILE, "/db, taken by sh (pid 12) and inherited", 0, "/db", "sh", 12, .gone = true},
    {RESOURCE_FILE, "/notes (pid 12)", .name = "/notes (pid 12)"},
    {RESOURCE_FILE, "heap", .name = "heap"},
    {RESOURCE_ACCEPTED, "10.0.0.7 on port 80", .name = "10.0.0.7", .port = 80},
    {RESOURCE_ACCEPTED, "/run/app.sock", .name = "/run/app.sock"},
    {RESOURCE_OUTBOUND, "10.0.0.7:80", .name = "10.0.0.7:80"},
};

TEST(a_descriptor_of_version_1_gives_its_facts_and_the_same_words)
{
    struct arena arena = {0};
    ARRAY_EACH (example, examples) {
        struct resource resource = {.kind = example->kind,
                                    .name = example->text,
                                    .peer.task.id = (uint64_t)example->recorded_peer};
        upgrade_v1_resource(&resource, 7, &arena);
        assert_int_equal(hash_text(0, resource.name), hash_text(0, example->name));
        assert_int_equal(hash_text(0, resource.peer.name), hash_text(0, example->peer_name));
        assert_int_equal(task_process(resource.peer.task), example->peer);
        assert_int_equal(resource.peer.gone, example->gone);
        assert_int_equal(resource.port, example->port);
        assert_string_equal(describe_resource(&resource, &arena), example->text);
    }
    arena_free(&arena);
}

TEST(a_lock_and_a_join_of_version_1_give_their_facts)
{
    struct arena arena = {0};
    struct resource lock = {.kind = RESOURCE_MUTEX, .name = "heap"};
    upgrade_v1_resource(&lock, 7, &arena);
    assert_true(lock.on_heap);
    assert_null(lock.name);

    struct resource join = {.kind = RESOURCE_JOIN, .peer.task.id = 9};
    upgrade_v1_resource(&join, 7, &arena);
    assert_int_equal(join.peer.role, ROLE_EXITS);
    assert_int_equal(task_thread(join.peer.task), 9);
    arena_free(&arena);
}
