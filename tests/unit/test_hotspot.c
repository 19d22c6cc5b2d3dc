/* The HotSpot reader on a made-up JVM, for the states that a live one cannot be held in. */
#include "unit.h"

#include "hotspot_image.h"

struct fixture {
    struct image *image;
    void *reader;
};

static struct fixture attach(int version)
{
    struct fixture fixture = {.image = image_new(version)};
    assert_int_equal(hotspot_attach(&fixture.image->host, &fixture.reader), ATTACH_OK);
    return fixture;
}

static void finish(struct fixture fixture)
{
    hotspot_detach(fixture.reader);
    image_free(fixture.image);
}

static struct thread_reading read_ok(struct fixture fixture, int thread)
{
    struct thread_reading reading;
    assert_int_equal(image_read_thread(fixture.image, fixture.reader, thread, &reading),
                     READING_OK);
    return reading;
}

static void assert_torn(struct fixture fixture, int thread)
{
    struct thread_reading reading;
    assert_int_equal(image_read_thread(fixture.image, fixture.reader, thread, &reading),
                     READING_TORN);
    assert_null(reading.stack);
    assert_int_equal(reading.owner, 0);
}

static void collect(struct image *image)
{
    uint64_t count = image->heap + image->vm.heap_collections;
    image_put(image, count, image_get(image, count) + 1);
}

TEST(hotspot_reads_frames_names_and_owners_of_each_version)
{
    static const int versions[] = {11, 17, 21, 25};
    ARRAY_EACH (version, versions) {
        struct fixture jvm = attach(*version);
        image_park(jvm.image, 0, image_add_lock(jvm.image, 1));
        image_enter_monitor(jvm.image, 1, 2);
        struct thread_reading reading = read_ok(jvm, 0);
        assert_string_equal(reading.name, "teller");
        assert_int_equal(reading.resource.kind, RESOURCE_OBJECT_LOCK);
        assert_int_equal(reading.owner, IMAGE_FIRST_TID + 1);
        assert_int_equal(reading.stack->depth, 3);
        assert_false(reading.stack->cut);
        const struct frame *const *frames = reading.stack->frames;
        assert_string_equal(frames[1]->function, "Account.debit");
        assert_string_equal(frames[1]->module, "org.bank");
        assert_string_equal(frames[1]->file, "Bank.java");
        assert_int_equal(frames[1]->line, IMAGE_FIRST_LINE + 1);
        assert_true(frames[1]->inlined);
        assert_int_equal(frames[2]->line, IMAGE_FIRST_LINE);
        assert_false(frames[2]->inlined);
        reading = read_ok(jvm, 1);
        assert_int_equal(reading.resource.kind, RESOURCE_MONITOR);
        assert_int_equal(reading.owner, IMAGE_FIRST_TID + 2);
        finish(jvm);
    }
}

TEST(hotspot_refuses_an_unknown_version_and_waits_for_a_starting_jvm)
{
    void *reader = NULL;
    struct image *image = image_new(24);
    assert_int_equal(hotspot_attach(&image->host, &reader), ATTACH_UNSUPPORTED);
    image_put(image, image->vm.version_at, 21);
    image_put(image, image->vm.thread_class_at, 0);
    assert_int_equal(hotspot_attach(&image->host, &reader), ATTACH_NOT_YET);
    assert_null(reader);
    image_free(image);
}

TEST(hotspot_keeps_two_locks_apart_when_a_collection_swaps_their_addresses)
{
    struct fixture jvm = attach(17);
    uint64_t first = image_add_lock(jvm.image, 2), second = image_add_lock(jvm.image, 2);
    image_park(jvm.image, 0, first);
    image_park(jvm.image, 1, second);
    uint64_t first_id = read_ok(jvm, 0).resource.address;
    uint64_t second_id = read_ok(jvm, 1).resource.address;
    assert_int_not_equal(first_id, second_id);
    collect(jvm.image);
    image_park(jvm.image, 0, second);
    image_park(jvm.image, 1, first);
    image_park(jvm.image, 2, first);
    assert_int_equal(read_ok(jvm, 2).resource.address, second_id);
    assert_int_equal(read_ok(jvm, 0).resource.address, first_id);
    finish(jvm);
}

/* `counter` is the word that shows that thread 1 has begun another wait. */
static void check_waiter_that_has_gone_on(struct fixture jvm, uint64_t counter)
{
    struct image *image = jvm.image;
    uint64_t lock = image_add_lock(image, 2);
    image_park(image, 0, lock);
    image_park(image, 1, lock);
    uint64_t id = read_ok(jvm, 0).resource.address;
    assert_int_equal(read_ok(jvm, 1).resource.address, id);
    collect(image);
    image_put(image, lock + AT_CLASS, 0);
    image_park(image, 0, image_add_lock(image, 2));
    image_park(image, 1, image_add_lock(image, 2));
    image_put(image, counter, image_get(image, counter) + 1);
    assert_int_not_equal(read_ok(jvm, 1).resource.address, id);
    assert_int_equal(read_ok(jvm, 0).resource.address, id);
    finish(jvm);
}

TEST(hotspot_does_not_follow_a_waiter_that_has_gone_on_to_another_lock)
{
    struct fixture jvm = attach(17);
    check_waiter_that_has_gone_on(jvm, jvm.image->threads[1].futex);
}

TEST(hotspot_does_not_follow_such_a_waiter_whose_futex_is_on_its_stack)
{
    struct fixture jvm = attach(17);
    ARRAY_EACH (thread, jvm.image->threads)
        thread->futex = thread->stack;
    check_waiter_that_has_gone_on(jvm,
                                  jvm.image->threads[1].address + jvm.image->vm.thread_allocated);
}

TEST(hotspot_follows_a_busy_lock_whose_waiters_have_all_changed)
{
    struct fixture jvm = attach(17);
    struct image *image = jvm.image;
    uint64_t lock = image_add_lock(image, 2);
    image_park(image, 0, lock);
    uint64_t id = read_ok(jvm, 0).resource.address;
    image_park(image, 0, 0);
    collect(image);
    image_park(image, 1, image_add_lock(image, 2));
    assert_int_not_equal(read_ok(jvm, 1).resource.address, id); /* the first has not moved */
    collect(image);
    uint64_t moved = image_add_lock(image, 0);
    image_put(image, lock, moved | 3); /* a forwarding pointer */
    image_park(image, 2, moved);
    assert_int_equal(read_ok(jvm, 2).resource.address, id);
    finish(jvm);
}

TEST(hotspot_reads_no_lock_during_a_pause)
{
    struct fixture jvm = attach(17);
    image_park(jvm.image, 0, image_add_lock(jvm.image, 1));
    image_put(jvm.image, jvm.image->heap + jvm.image->vm.heap_in_pause, true);
    assert_torn(jvm, 0);
    finish(jvm);
}

TEST(hotspot_drops_a_stack_whose_return_address_is_no_call_site)
{
    struct fixture jvm = attach(17);
    image_put(jvm.image, image_slot(&jvm.image->threads[0], STACK_INTERPRETER_FP + 1),
              jvm.image->compiled_pc - 1);
    assert_torn(jvm, 0);
    finish(jvm);
}

TEST(hotspot_reads_a_deoptimized_frame_at_its_original_pc)
{
    struct fixture jvm = attach(17);
    struct image *image = jvm.image;
    image_put(image, image_slot(&image->threads[0], STACK_COMPILED_SP), image->compiled_pc);
    image_put(image, image_slot(&image->threads[0], STACK_INTERPRETER_FP + 1),
              image_get(image, image->nmethod + image->vm.nmethod_deopt));
    assert_ptr_equal(read_ok(jvm, 0).stack, read_ok(jvm, 1).stack);
    finish(jvm);
}

TEST(hotspot_notices_new_code_at_an_old_address)
{
    struct fixture jvm = attach(25);
    struct image *image = jvm.image;
    assert_string_equal(read_ok(jvm, 0).stack->frames[1]->function, "Account.debit");
    image_compile(image, image_add_method(image, image->account_class, "credit", 8), 2);
    image->now += SECOND;
    assert_string_equal(read_ok(jvm, 0).stack->frames[1]->function, "Account.credit");
    finish(jvm);
}

TEST(hotspot_reads_a_known_stack_with_few_system_calls)
{
    struct fixture jvm = attach(17);
    image_park(jvm.image, 0, image_add_lock(jvm.image, 1));
    read_ok(jvm, 0);
    jvm.image->reads = 0;
    read_ok(jvm, 0);
    assert_in_range(jvm.image->reads, 1, 16);
    finish(jvm);
}
