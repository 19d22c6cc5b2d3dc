#include "unit.h"

#include "collect/cached_lookup.h"

#include <math.h>

static const struct stack whole = {.key = 1}, cut = {.key = 2, .cut = true};

static struct cached_lookup *answered_lookup(struct map *lookups)
{
    struct job job = {JOB_STACK, .pid = 7, .tid = 7, .detail.stack = &whole};
    struct cached_lookup *lookup = cached_lookup_use(lookups, &job);
    cached_lookup_answer(lookup, &job, 0, &(struct token_bucket){0});
    return lookup;
}

TEST(the_first_part_of_a_stack_does_not_replace_a_whole_one)
{
    struct map lookups = {0};
    struct cached_lookup *lookup = answered_lookup(&lookups);
    cached_lookup_answer(lookup,
                         &(struct job){JOB_STACK, .detail.stack = &cut, .provisional = true},
                         SECOND, &(struct token_bucket){0});
    assert_ptr_equal(lookup->answer.stack, &whole);
    cached_lookup_answer(lookup, &(struct job){JOB_STACK, .detail.stack = &cut}, SECOND,
                         &(struct token_bucket){0});
    assert_ptr_equal(lookup->answer.stack, &cut);
    cached_lookups_expire(&lookups, NEVER);
    map_free(&lookups);
}

TEST(a_cached_stack_that_cannot_be_refreshed_expires)
{
    struct map lookups = {0};
    struct cached_lookup *lookup = answered_lookup(&lookups);
    unsigned version = lookup->version;
    cached_lookup_put_off(lookup, 10 * SECOND);
    assert_ptr_equal(lookup->answer.stack, &whole);
    cached_lookup_put_off(lookup, 30 * SECOND);
    assert_null(lookup->answer.stack);
    assert_int_not_equal(lookup->version, version);
    cached_lookups_expire(&lookups, NEVER);
    map_free(&lookups);
}

#define SAMPLE_INTERVAL (50 * MILLISECOND)

static const struct stack common_caller = {.key = 3}, rare_caller = {.key = 4};

/* Threads that are in a new wait at every sample, always at the same place. */
struct workload {
    enum job_kind kind;
    int threads;
    int rare_percent;   /* of the waits have the rare caller, or the rare descriptor */
    int missed_percent; /* of the look-ups come after the wait has ended */
    nanos duration;
    unsigned spare_lookups;
};

struct estimate {
    double rare_share;
    int lookup_count;
};

static struct job run_lookup(const struct workload *workload, uint64_t *seed)
{
    struct job job = {workload->kind};
    bool rare = (int)unit_random(seed, 100) < workload->rare_percent;
    if ((int)unit_random(seed, 100) < workload->missed_percent)
        return job;
    if (workload->kind == JOB_STACK)
        job.detail.stack = rare ? &rare_caller : &common_caller;
    else
        job.detail.resource.kind = rare ? RESOURCE_OUTBOUND : RESOURCE_FILE;
    return job;
}

static struct estimate simulate(struct workload workload, uint64_t *seed)
{
    struct map lookups = {0};
    struct token_bucket spare = {.capacity = workload.spare_lookups,
                                 .tokens = workload.spare_lookups};
    int lookup_count = 0, answered = 0, rare = 0;
    for (nanos now = 0; now < workload.duration; now += SAMPLE_INTERVAL) {
        for (int thread = 1; thread <= workload.threads; thread++) {
            struct job wait = {workload.kind, .pid = 1, .tid = thread, .call.sp = (uint64_t)thread};
            struct cached_lookup *lookup = cached_lookup_use(&lookups, &wait);
            if (now >= lookup->due) {
                struct job job = run_lookup(&workload, seed);
                cached_lookup_answer(lookup, &job, now, &spare);
                lookup_count++;
            }
            const struct wait_detail *answer = &lookup->answer;
            answered += answer->stack || answer->resource.kind;
            rare += answer->stack == &rare_caller || answer->resource.kind == RESOURCE_OUTBOUND;
            cached_lookup_release(lookup, now);
        }
    }
    cached_lookups_expire(&lookups, NEVER);
    map_free(&lookups);
    return (struct estimate){.rare_share = (double)rare / answered, .lookup_count = lookup_count};
}

static double mean_rare_share(struct workload workload, int runs)
{
    uint64_t seed = 1;
    double sum = 0;
    for (int run = 0; run < runs; run++)
        sum += simulate(workload, &seed).rare_share;
    return sum / runs;
}

TEST(reused_stacks_and_descriptors_give_unbiased_shares)
{
    static const struct workload workloads[] = {
        {JOB_STACK, 4, 20, 0, SECOND, MAX_SPARE_LOOKUPS},
        {JOB_STACK, 4, 20, 0, 5 * SECOND, MAX_SPARE_LOOKUPS},
        {JOB_STACK, 4, 20, 0, 5 * SECOND, 0},
        {JOB_STACK, 4, 20, 50, 5 * SECOND, MAX_SPARE_LOOKUPS},
        {JOB_STACK, 4, 5, 0, 30 * SECOND, MAX_SPARE_LOOKUPS},
        {JOB_DESCRIPTOR, 4, 20, 0, 5 * SECOND, MAX_SPARE_LOOKUPS},
        {JOB_DESCRIPTOR, 4, 20, 0, 5 * SECOND, 0},
    };
    ARRAY_EACH (workload, workloads) {
        double share = workload->rare_percent / 100.0;
        assert_near(mean_rare_share(*workload, 600), share, share / 15);
    }
}

TEST(one_report_of_five_seconds_is_close_to_the_true_shares)
{
    enum { RUNS = 200 };
    struct workload workload = {JOB_STACK, 4, 20, 0, 5 * SECOND, MAX_SPARE_LOOKUPS};
    uint64_t seed = 1;
    double squares = 0;
    for (int run = 0; run < RUNS; run++)
        squares += pow(simulate(workload, &seed).rare_share - 0.2, 2);
    /* A look-up for each of the 400 waits would give 0.02. */
    assert_near(sqrt(squares / RUNS), 0, 0.03);
}

TEST(threads_that_return_to_one_wait_get_one_lookup_in_three_seconds)
{
    enum { THREADS = 500, SECONDS = 60, LOOKUPS_WHILE_BACKING_OFF = 5 };
    struct workload workload = {JOB_STACK, THREADS, 0, 0, SECONDS * SECOND, MAX_SPARE_LOOKUPS};
    int lookup_count = simulate(workload, &(uint64_t){1}).lookup_count;
    assert_in_range(lookup_count, THREADS * SECONDS / 3,
                    THREADS * (SECONDS / 3 + LOOKUPS_WHILE_BACKING_OFF) + MAX_SPARE_LOOKUPS);
}

TEST(a_reused_descriptor_gets_its_new_identity_without_more_lookups)
{
    struct map lookups = {0};
    struct token_bucket no_spare = {0};
    struct cached_lookup *lookup =
        cached_lookup_use(&lookups, &(struct job){.kind = JOB_DESCRIPTOR});
    for (uint64_t inode = 1; inode <= 10; inode++) {
        struct job job = {
            .kind = JOB_DESCRIPTOR,
            .detail.resource = {.kind = RESOURCE_OUTBOUND, .id = {SCOPE_INODE, 8, inode}}};
        unsigned version = lookup->version;
        cached_lookup_answer(lookup, &job, lookup->due, &no_spare);
        assert_int_equal(lookup->answer.resource.id.id, inode);
        assert_int_not_equal(lookup->version, version);
        assert_false(lookup->varies);
    }
    cached_lookups_expire(&lookups, NEVER);
    map_free(&lookups);
}

TEST(a_path_is_looked_up_only_for_waits_that_last_or_recur)
{
    struct map lookups = {0};
    struct job wait = {.kind = JOB_PATH, .switches = 1};
    struct cached_lookup *lookup = cached_lookup_use(&lookups, &wait);
    assert_false(cached_lookup_is_wanted(lookup));
    assert_true(cached_lookup_needs_recheck(lookup));

    struct job answer = {.kind = JOB_PATH,
                         .lasting = true,
                         .detail.resource.kind = RESOURCE_FILE,
                         .name = mem_strdup("/srv/a")};
    cached_lookup_answer(lookup, &answer, SECOND, &(struct token_bucket){0});
    assert_false(cached_lookup_needs_recheck(lookup));
    cached_lookup_use(&lookups, &wait);
    assert_string_equal(lookup->answer.resource.name, "/srv/a");

    wait.switches++;
    cached_lookup_use(&lookups, &wait);
    assert_null(lookup->answer.resource.name);
    while (++wait.switches < 20)
        cached_lookup_use(&lookups, &wait);
    assert_true(cached_lookup_is_wanted(lookup));
    cached_lookups_expire(&lookups, NEVER);
    map_free(&lookups);
}

TEST(a_condition_variable_on_the_heap_costs_no_lookup_of_its_name)
{
    for (int is_static = 0; is_static <= 1; is_static++) {
        struct map lookups = {0};
        struct job job = {.kind = JOB_FUTEX,
                          .detail.resource.kind = RESOURCE_CONDVAR,
                          .may_be_static = is_static};
        struct cached_lookup *lookup = cached_lookup_use(&lookups, &job);
        cached_lookup_answer(lookup, &job, 0, &(struct token_bucket){0});
        assert_int_equal(lookup->wants_name, is_static);
        cached_lookups_expire(&lookups, NEVER);
        map_free(&lookups);
    }
}
