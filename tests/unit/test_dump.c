#include "unit.h"

#include "threadtop/analysis/dump.h"
#include "threadtop/report/dump.h"

#include <stdlib.h>
#include <string.h>

enum { LOCK_ADDRESS = 0x1000, TEXT_WIDTH = 80 };

static void sleep_in(struct play *play, int thread, struct stack_store *store, struct frame frame)
{
    const struct frame *kept = stack_keep_frame(store, frame);
    play_block(play, thread, 'S', X86_NANOSLEEP, NULL)->detail.stack =
        stack_keep(store, &kept, 1, false);
}

static void let_time_pass(struct play *play)
{
    for (int i = 0; i < 4; i++)
        play_sample(play, PLAY_PERIOD);
}

TEST(a_dump_groups_stacks_that_differ_only_in_inlining)
{
    struct play play;
    struct stack_store store = {0};
    struct frame frame = {.function = "Pool.take", .module = "shop", .language = LANGUAGE_JAVA};
    play_begin(&play, 2);
    sleep_in(&play, 0, &store, frame);
    frame.inlined = true;
    sleep_in(&play, 1, &store, frame);
    frame.line = 2;
    sleep_in(&play, 2, &store, frame);
    let_time_pass(&play);

    struct dump *dump = dump_new(play.history);
    assert_int_equal(dump->groups.len, 2);
    assert_int_equal(dump->groups.at[0].count, 2);
    assert_true(dump_is_complete(dump));
    dump_free(dump);
    play_end(&play);
    stack_store_free(&store);
}

TEST(a_dump_is_incomplete_while_a_stack_is_lacking)
{
    struct play play;
    play_begin(&play, 2);
    play_block(&play, 0, 'S', X86_NANOSLEEP, NULL);
    let_time_pass(&play);

    struct dump *dump = dump_new(play.history);
    assert_int_equal(dump->lacking, 1);
    assert_false(dump_is_complete(dump));
    dump_free(dump);
    play_end(&play);
}

TEST(a_dump_gives_a_java_frame_its_package_if_it_has_one)
{
    struct play play;
    struct stack_store store = {0};
    struct frame frame = {.function = "Pool.take", .module = "shop", .language = LANGUAGE_JAVA};
    play_begin(&play, 2);
    sleep_in(&play, 0, &store, frame);
    frame.module = "(default)";
    sleep_in(&play, 1, &store, frame);
    let_time_pass(&play);

    char *text = NULL;
    FILE *file = open_memstream(&text, &(size_t){0});
    report_dump(file, play.history, &(struct listing){.width = TEXT_WIDTH}, false);
    fclose(file);
    assert_non_null(strstr(text, "at shop.Pool.take\n"));
    assert_non_null(strstr(text, "at Pool.take\n"));
    free(text);
    play_end(&play);
    stack_store_free(&store);
}

static void wait_for_lock(struct play *play, int thread)
{
    play_block(play, thread, 'S', X86_FUTEX, NULL)->detail.resource =
        (struct resource){.kind = RESOURCE_MUTEX, .address = LOCK_ADDRESS};
}

/* The id of the holder that the first group has, or 0. */
static pid_t holder_in_dump(const struct play *play)
{
    struct dump *dump = dump_new(play->history);
    const struct thread_row *holder = dump->groups.at[0].awaited;
    pid_t tid = holder ? holder->tid : 0;
    dump_free(dump);
    return tid;
}

TEST(a_dump_names_no_holder_that_has_since_queued_for_the_lock)
{
    struct play play;
    play_begin(&play, 2);
    wait_for_lock(&play, 0);
    play_block(&play, 1, 'S', X86_NANOSLEEP, NULL);
    let_time_pass(&play);
    play_owner(&play, LOCK_ADDRESS, PLAY_PID + 1);
    let_time_pass(&play);
    assert_int_equal(holder_in_dump(&play), PLAY_PID + 1);

    play_run(&play, 1, MILLISECOND, 0);
    wait_for_lock(&play, 1);
    let_time_pass(&play);
    assert_int_equal(holder_in_dump(&play), 0);
    play_end(&play);
}
