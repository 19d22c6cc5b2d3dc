/* Names for running code. */
#include "unit.h"

#include "report/hot_code.h"

static const struct frame unnamed = {.module = "libz.so.1", .offset = 0x5000};
static const struct frame entry = {.module = "libz.so.1", .function = "deflate"};
static const struct frame other_entry = {.module = "libz.so.1", .function = "inflate"};
static const struct frame thread_start = {.module = "libc.so.6", .function = "start_thread"};

TEST(code_with_no_symbol_gets_its_nearest_named_caller_in_the_program)
{
    struct stack_store store = {0};
    const struct frame *frames[] = {&unnamed, &unnamed, &entry, &thread_start};
    assert_ptr_equal(code_sites_telling_caller(stack_keep(&store, frames, 4, false), &unnamed),
                     &entry);
    frames[2] = &thread_start;
    assert_null(code_sites_telling_caller(stack_keep(&store, frames, 3, false), &unnamed));
    stack_store_free(&store);
}

static const struct frame *caller_of_mix(double under_entry, double under_other)
{
    struct code_site_tally tally = {0};
    code_site_tally_add(&tally, &unnamed, &entry, under_entry);
    code_site_tally_add(&tally, &unnamed, &other_entry, under_other);
    code_site_tally_add(&tally, &unnamed, NULL, 1);
    code_site_list sites = code_site_tally_finish(&tally);
    const struct frame *caller = sites.at->caller;
    VEC_FREE(sites);
    return caller;
}

TEST(a_caller_is_named_only_if_most_of_the_time_is_under_it)
{
    assert_ptr_equal(caller_of_mix(1, 3), &other_entry);
    assert_null(caller_of_mix(2, 2));
}

TEST(a_long_name_loses_its_template_arguments_first)
{
    struct arena arena = {0};
    struct code_site site = {
        .frame = &entry,
        .name = "pool::Queue<std::pair<std::basic_string<char>, std::vector<long> > >::wait"};
    assert_string_equal(describe_hot_code(site, &arena), "pool::Queue::wait");
    arena_free(&arena);
}
