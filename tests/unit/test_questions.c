#include "unit.h"

#include "collect/cached_lookup.h"

#include <math.h>

static const struct stack whole = {.key = 1}, cut = {.key = 2, .cut = true};

static struct question *answered_question(struct map *questions)
{
    struct job job = {JOB_STACK, .pid = 7, .tid = 7, .note.stack = &whole};
    struct question *question = question_use(questions, &job);
    question_answer(question, &job, 0, &(unsigned){0});
    return question;
}

TEST(the_first_part_of_a_stack_does_not_replace_a_whole_one)
{
    struct map questions = {0};
    struct question *question = answered_question(&questions);
    question_answer(question, &(struct job){JOB_STACK, .note.stack = &cut, .provisional = true},
                    SECOND, &(unsigned){0});
    assert_ptr_equal(question->answer.stack, &whole);
    question_answer(question, &(struct job){JOB_STACK, .note.stack = &cut}, SECOND, &(unsigned){0});
    assert_ptr_equal(question->answer.stack, &cut);
    questions_expire(&questions, NEVER);
    map_free(&questions);
}

TEST(a_stack_that_cannot_be_checked_is_given_up_in_time)
{
    struct map questions = {0};
    struct question *question = answered_question(&questions);
    unsigned version = question->version;
    question_put_off(question, 10 * SECOND);
    assert_ptr_equal(question->answer.stack, &whole);
    question_put_off(question, 30 * SECOND);
    assert_null(question->answer.stack);
    assert_int_not_equal(question->version, version);
    questions_expire(&questions, NEVER);
    map_free(&questions);
}

#define SAMPLE_INTERVAL (50 * MILLISECOND)

static const struct stack common_caller = {.key = 3}, rare_caller = {.key = 4};

/* Threads that are in a new wait at every sample, always at the same place. */
struct workload {
    enum job_kind kind;
    int threads;
    int rare_percent;   /* of the waits have the rare caller, or the rare descriptor */
    int missed_percent; /* of the looks come too late */
    nanos duration;
    unsigned spare_looks;
};

struct estimate {
    double rare_share;
    int looks;
};

static struct job look(const struct workload *workload, uint64_t *seed)
{
    struct job job = {workload->kind};
    bool rare = (int)unit_random(seed, 100) < workload->rare_percent;
    if ((int)unit_random(seed, 100) < workload->missed_percent)
        return job;
    if (workload->kind == JOB_STACK)
        job.note.stack = rare ? &rare_caller : &common_caller;
    else
        job.note.object.kind = rare ? OBJECT_OUTBOUND : OBJECT_FILE;
    return job;
}

static struct estimate simulate(struct workload workload, uint64_t *seed)
{
    struct map questions = {0};
    int looks = 0, answered = 0, rare = 0;
    for (nanos now = 0; now < workload.duration; now += SAMPLE_INTERVAL) {
        for (int thread = 1; thread <= workload.threads; thread++) {
            struct job wait = {workload.kind, .pid = 1, .tid = thread, .call.sp = (uint64_t)thread};
            struct question *question = question_use(&questions, &wait);
            if (now >= question->due) {
                struct job job = look(&workload, seed);
                question_answer(question, &job, now, &workload.spare_looks);
                looks++;
            }
            const struct note *answer = &question->answer;
            answered += answer->stack || answer->object.kind;
            rare += answer->stack == &rare_caller || answer->object.kind == OBJECT_OUTBOUND;
            question_release(question, now);
        }
    }
    questions_expire(&questions, NEVER);
    map_free(&questions);
    return (struct estimate){.rare_share = (double)rare / answered, .looks = looks};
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
        {JOB_STACK, 4, 20, 0, SECOND, MAX_SPARE_LOOKS},
        {JOB_STACK, 4, 20, 0, 5 * SECOND, MAX_SPARE_LOOKS},
        {JOB_STACK, 4, 20, 0, 5 * SECOND, 0},
        {JOB_STACK, 4, 20, 50, 5 * SECOND, MAX_SPARE_LOOKS},
        {JOB_STACK, 4, 5, 0, 30 * SECOND, MAX_SPARE_LOOKS},
        {JOB_DESCRIPTOR, 4, 20, 0, 5 * SECOND, MAX_SPARE_LOOKS},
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
    struct workload workload = {JOB_STACK, 4, 20, 0, 5 * SECOND, MAX_SPARE_LOOKS};
    uint64_t seed = 1;
    double squares = 0;
    for (int run = 0; run < RUNS; run++)
        squares += pow(simulate(workload, &seed).rare_share - 0.2, 2);
    /* A look at each of the 400 waits would give 0.02. */
    assert_near(sqrt(squares / RUNS), 0, 0.03);
}

TEST(threads_that_return_to_one_wait_are_looked_at_once_in_three_seconds)
{
    enum { THREADS = 500, SECONDS = 60, LOOKS_WHILE_BACKING_OFF = 5 };
    struct workload workload = {JOB_STACK, THREADS, 0, 0, SECONDS * SECOND, MAX_SPARE_LOOKS};
    int looks = simulate(workload, &(uint64_t){1}).looks;
    assert_in_range(looks, THREADS * SECONDS / 3,
                    THREADS * (SECONDS / 3 + LOOKS_WHILE_BACKING_OFF) + MAX_SPARE_LOOKS);
}
