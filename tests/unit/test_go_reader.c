/* The reader of Go, on the made-up process of fake_go.h. */
#include "unit.h"

#include "fake_go.h"

#define INLINED "example.org/a.b/lib.Get[...]"

struct attached {
    struct fake_go *fake;
    void *reader;
    struct process_reading *reading;
};

static struct attached attach_to(struct fake_go *fake)
{
    struct attached go = {.fake = fake};
    assert_int_equal(go_ops.language->attach(&fake->host, &go.reader), ATTACH_OK);
    return go;
}

static void finish(struct attached *go)
{
    process_reading_free(go->reading);
    go_ops.language->detach(go->reader);
    fake_go_free(go->fake);
}

/* Reads the process a second after the last time, and returns the group of one goroutine. */
static const struct goroutine_group *read_group(struct attached *go, enum fake_goroutine goroutine)
{
    process_reading_free(go->reading);
    go->reading = NEW(struct process_reading);
    go->fake->now += SECOND;
    assert_true(go_ops.language->read_process(go->reader, go->reading));
    VEC_EACH (group, go->reading->groups)
        if (group->example == goroutine + 1)
            return group;
    fail_msg("goroutine %d is in no group", goroutine);
    abort();
}

static void assert_functions(const struct stack *stack, const char *expected, bool cut)
{
    char text[512] = "";
    for (size_t i = 0; stack && i < stack->depth; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s%s", i ? " " : "",
                 stack->frames[i]->function);
    assert_string_equal(text, expected);
    assert_int_equal(stack && stack->cut, cut);
}

static enum attach_result attach_after_edit(uint64_t address, uint64_t value, size_t size)
{
    struct fake_go *fake = fake_go_new();
    put_number(fake, address, value, size);
    void *reader = NULL;
    enum attach_result result = go_ops.language->attach(&fake->host, &reader);
    assert_null(reader);
    fake_go_free(fake);
    return result;
}

TEST(go_frames_have_inlined_calls_and_packages_and_no_wrappers)
{
    struct attached go = attach_to(fake_go_new());
    const struct stack *stack = read_group(&go, ON_CHANNEL)->detail.stack;
    assert_functions(stack, "runtime.gopark runtime.chanrecv " INLINED " main.work", false);
    assert_string_equal(stack->frames[2]->module, "example.org/a.b/lib");
    assert_string_equal(stack->frames[2]->file, "main.go");
    assert_true(stack->frames[2]->inlined);
    assert_int_equal(stack->frames[2]->line, FIRST_LINE + 1);
    assert_false(stack->frames[3]->inlined);
    assert_int_equal(stack->frames[3]->line, FIRST_LINE);
    assert_int_equal(go.reading->sample.goroutines, GOROUTINE_COUNT);
    assert_int_equal(go.reading->sample.gc_pause, 5 * MILLISECOND);
    finish(&go);
}

TEST(go_waits_have_their_objects)
{
    struct attached go = attach_to(fake_go_new());
    const struct resource *mutex = &read_group(&go, ON_MUTEX)->detail.resource;
    assert_int_equal(mutex->kind, RESOURCE_PLAIN_LOCK);
    assert_int_equal(mutex->address, MUTEX);
    assert_string_equal(mutex->name, "main.ledger");
    const struct resource *channel = &read_group(&go, ON_CHANNEL)->detail.resource;
    assert_int_equal(channel->address, CHANNEL);
    assert_true(channel->on_heap);
    assert_int_equal(read_group(&go, ON_COND)->detail.resource.address, COND);
    assert_string_equal(read_group(&go, ON_SOCKET)->detail.resource.name, "peer of 9");
    finish(&go);
}

TEST(go_objects_that_fail_their_checks_have_no_address)
{
    struct fake_go *fake = fake_go_new();
    put_word(fake, SUDOGS + WORD, MUTEX + 64);
    put_word(fake, SUDOGS + SUDOG_BYTES, g_of(ON_MUTEX));
    put_word(fake, frame_of(ON_COND, 2), COND + WORD); /* a stale pointer to another Cond */
    put_word(fake, COND + WORD + 48, COND + WORD + 48);
    put_word(fake, POLL_DESC + WORD, g_of(ON_MUTEX));
    struct attached go = attach_to(fake);
    assert_int_equal(read_group(&go, ON_MUTEX)->detail.resource.address, 0);
    assert_int_equal(read_group(&go, ON_CHANNEL)->detail.resource.address, 0);
    assert_int_equal(read_group(&go, ON_COND)->detail.resource.address, 0);
    assert_int_equal(read_group(&go, ON_SOCKET)->detail.resource.kind, RESOURCE_NONE);
    finish(&go);
}

TEST(go_descriptors_are_looked_up_again_only_when_reused)
{
    struct attached go = attach_to(fake_go_new());
    read_group(&go, ON_SOCKET);
    put_number(go.fake, g_of(ON_SOCKET) + G_RUNS, 1, 1);
    read_group(&go, ON_SOCKET);
    assert_int_equal(go.fake->lookups, 1);
    put_number(go.fake, g_of(ON_SOCKET) + G_RUNS, 2, 1);
    put_word(go.fake, POLL_DESC + 3 * WORD, 2);
    read_group(&go, ON_SOCKET);
    assert_int_equal(go.fake->lookups, 2);
    finish(&go);
}

static void describe_as_new(void *context, int fd, bool writing, struct descriptor_info *info)
{
    *info = (struct descriptor_info){0};
}

TEST(go_sockets_that_are_not_known_yet_are_looked_up_again)
{
    struct attached go = attach_to(fake_go_new());
    go.fake->host.describe_descriptor = describe_as_new;
    assert_int_equal(read_group(&go, ON_SOCKET)->detail.resource.kind, RESOURCE_NONE);
    go.fake->host.describe_descriptor = fake_describe;
    assert_int_equal(read_group(&go, ON_SOCKET)->detail.resource.kind, RESOURCE_OUTBOUND);
    finish(&go);
}

TEST(go_waits_are_timed_until_the_goroutine_runs)
{
    struct attached go = attach_to(fake_go_new());
    assert_int_equal(read_group(&go, ON_MUTEX)->parked, 0);
    assert_true(go.reading->unfinished);
    assert_int_equal(read_group(&go, ON_MUTEX)->parked, 1);
    assert_false(go.reading->unfinished);
    go.fake->reads = 0;
    assert_int_equal(read_group(&go, ON_MUTEX)->longest, 2 * SECOND);
    assert_int_equal(go.fake->reads, 3); /* the list, all the g's, and the pauses */
    put_number(go.fake, g_of(ON_MUTEX) + G_RUNS, 1, 1);
    const struct goroutine_group *group = read_group(&go, ON_MUTEX);
    assert_int_equal(group->parked, 0);
    assert_int_equal(group->longest, 0);
    finish(&go);
}

static void run_during_copy(struct fake_go *fake, uint64_t address)
{
    if (address == stack_of(ON_MUTEX))
        fake->bytes[g_of(ON_MUTEX) + G_RUNS - IMAGE]++;
}

static void move_during_copy(struct fake_go *fake, uint64_t address)
{
    uint64_t spare = stack_of(GOROUTINE_COUNT);
    if (address != stack_of(ON_MUTEX) && address != spare)
        return;
    uint64_t moved = address == spare ? stack_of(ON_MUTEX) : spare;
    put_bytes(fake, moved, fake->bytes + (address - IMAGE), STACK_BYTES);
    put_bytes(fake, g_of(ON_MUTEX), (uint64_t[]){moved, moved + STACK_BYTES, 0, moved}, 4 * WORD);
}

TEST(go_stacks_that_change_during_the_copy_are_dropped_and_still_count)
{
    void (*const changes[])(struct fake_go *, uint64_t) = {run_during_copy, move_during_copy};
    ARRAY_EACH (change, changes) {
        struct attached go = attach_to(fake_go_new());
        go.fake->after_read = *change;
        const struct goroutine_group *group = read_group(&go, ON_MUTEX);
        assert_null(group->detail.stack);
        assert_int_equal(group->detail.resource.kind, RESOURCE_NONE);
        assert_int_equal(go.reading->sample.goroutines, GOROUTINE_COUNT);
        go.fake->after_read = NULL;
        assert_non_null(read_group(&go, ON_MUTEX)->detail.stack);
        finish(&go);
    }
}

static void run_once_during_copy(struct fake_go *fake, uint64_t address)
{
    if (address == stack_of(ON_MUTEX))
        fake->bytes[g_of(ON_MUTEX) + G_RUNS - IMAGE] = 1;
}

TEST(go_stacks_that_were_torn_get_a_second_try)
{
    struct attached go = attach_to(fake_go_new());
    go.fake->after_read = run_once_during_copy;
    const struct goroutine_group *group = read_group(&go, ON_MUTEX);
    assert_non_null(group->detail.stack);
    assert_int_equal(group->parked, 0);
    finish(&go);
}

TEST(go_stacks_that_do_not_reach_goexit_are_dropped)
{
    struct attached go = attach_to(fake_go_new());
    put_word(go.fake, frame_of(ON_MUTEX, 3) + FRAME_BYTES, HEAP);
    assert_null(read_group(&go, ON_MUTEX)->detail.stack);
    finish(&go);
}

static const struct stack *read_thread(struct attached *go, enum fake_function function,
                                       const uint64_t *words, size_t size, bool blocked)
{
    struct snapshot snapshot = {.abi = ABI_X86_64,
                                .pc = inside(function),
                                .sp = IMAGE_END,
                                .bytes = (const uint8_t *)words,
                                .size = size};
    struct call call = {.status = CALL_INSIDE};
    struct thread_query query = {
        .tid = FAKE_TID, .call = blocked ? &call : NULL, .snapshot = &snapshot};
    struct thread_reading reading = {0};
    assert_int_equal(go_ops.language->read_thread(go->reader, &query, &reading), READING_OK);
    return reading.stack;
}

TEST(go_system_stack_leads_to_the_goroutine_only_for_a_blocked_thread)
{
    struct attached go = attach_to(fake_go_new());
    const uint64_t words[] = {[FRAME_BYTES / WORD] = inside(SYSTEMSTACK)};
    assert_functions(read_thread(&go, FUTEX, words, sizeof words, true),
                     "runtime.futex runtime.systemstack " INLINED " main.work", false);
    const struct stack *sampled = read_thread(&go, FUTEX, words, sizeof words, false);
    assert_functions(sampled, "runtime.futex runtime.systemstack", true);
    assert_int_equal(sampled->frames[0]->line, 0);
    finish(&go);
}

TEST(go_signal_handlers_lead_to_the_interrupted_code)
{
    enum { CONTEXT = FRAME_BYTES / WORD + 1 };
    struct attached go = attach_to(fake_go_new());
    uint64_t words[] = {[CONTEXT + 20] = frame_of(ON_CHANNEL, 1),
                        [CONTEXT + 21] = entry_of(CHANRECV),
                        [CONTEXT + 23] = 0x33};
    assert_functions(read_thread(&go, SIGTRAMP, words, sizeof words, true),
                     "runtime.sigtramp [signal] runtime.chanrecv " INLINED " main.work", false);
    assert_functions(read_thread(&go, SIGTRAMP, words, sizeof words, false),
                     "runtime.sigtramp [signal] runtime.chanrecv", true);
    words[CONTEXT + 23] = 0;
    assert_functions(read_thread(&go, SIGTRAMP, words, sizeof words, true), "runtime.sigtramp",
                     true);
    finish(&go);
}

TEST(go_binaries_that_fail_a_check_are_not_read)
{
    assert_int_equal(attach_after_edit(TABLE, 0xf2, 1), ATTACH_UNSUPPORTED);  /* a later format */
    assert_int_equal(attach_after_edit(TABLE + 6, 4, 1), ATTACH_UNSUPPORTED); /* not x86's unit */
    assert_int_equal(attach_after_edit(MODULEDATA + 37 * WORD, TABLE, WORD), ATTACH_UNSUPPORTED);
    assert_int_equal(attach_after_edit(TYPES + 2, 'x', 1), ATTACH_UNSUPPORTED); /* renames sp */
    assert_int_equal(attach_after_edit(G0 + G_M, 0, WORD), ATTACH_UNSUPPORTED);
}

TEST(go_runtimes_that_are_starting_are_tried_again)
{
    assert_int_equal(attach_after_edit(MODULEDATA, 0, WORD), ATTACH_NOT_YET);
    assert_int_equal(attach_after_edit(ALLGS + WORD, 0, WORD), ATTACH_NOT_YET);
}
