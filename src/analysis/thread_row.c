/* What a thread's figures say about it. */
#include "threadtop/analysis/summary.h"

#include <string.h>

/* A new state must lead by this share before a row changes, or rows near a tie would jump. */
#define STATE_LEAD 0.1
/* A busy thread's wait is named from this share on. */
#define NOTABLE_WAIT 0.1
#define IDLE_SHARE 0.99

enum { MAX_REASONS = 32 }; /* of one thread's waits; the smallest past these are not compared */

static int compare_wait_times(const void *left, const void *right)
{
    const struct wait_time *a = left, *b = right;
    return a->mean_threads != b->mean_threads ? ORDER(b->mean_threads, a->mean_threads)
                                              : ORDER(a->wait->key, b->wait->key);
}

static bool same_reason(const struct verdict *a, const struct verdict *b)
{
    return a->state == b->state && a->idle == b->idle && strcmp(a->reason, b->reason) == 0;
}

/* Reasons are compared by their sums, so that many small waits for mutexes outweigh one for a
 * condition variable. The winner's largest wait stands for it. */
static const struct wait_row *find_main_wait(const struct thread_row *row)
{
    struct wait_time sums[MAX_REASONS];
    size_t count = 0;
    for (const struct wait_time *wait_time = row->wait_times;
         wait_time < row->wait_times + row->wait_time_count; wait_time++) {
        size_t at = 0;
        while (at < count && !same_reason(&sums[at].wait->verdict, &wait_time->wait->verdict))
            at++;
        if (at < count)
            sums[at].mean_threads += wait_time->mean_threads;
        else if (count < MAX_REASONS)
            sums[count++] = *wait_time;
    }
    const struct wait_time *largest = sums, *in_state = NULL;
    for (const struct wait_time *sum = sums; sum < sums + count; sum++) {
        if (sum->mean_threads > largest->mean_threads)
            largest = sum;
        if (sum->wait->verdict.state == row->state &&
            (!in_state || sum->mean_threads > in_state->mean_threads))
            in_state = sum;
    }
    if (in_state)
        return in_state->wait;
    return count && largest->mean_threads >= NOTABLE_WAIT * row->mean_threads ? largest->wait
                                                                              : NULL;
}

void thread_row_order_wait_times(struct thread_row *row)
{
    if (row->wait_time_count > 1)
        qsort(row->wait_times, row->wait_time_count, sizeof *row->wait_times, compare_wait_times);
    row->main_wait = row->wait_time_count ? find_main_wait(row) : NULL;
}

void thread_row_finish(struct thread_row *row, const struct row_state *before)
{
    row->state = STATE_RUNNING;
    for (enum state state = 0; state < STATES; state++)
        if (row->shares[state] > row->shares[row->state])
            row->state = state;
    if (before && row->shares[before->state] + STATE_LEAD > row->shares[row->state])
        row->state = before->state;
    thread_row_order_wait_times(row);
}

const struct wait_row *thread_row_wait(const struct thread_row *row)
{
    return row->main_wait;
}

bool thread_row_is_idle(const struct thread_row *row)
{
    return row->idle_share >= IDLE_SHARE;
}

int thread_row_rank(const struct thread_row *row)
{
    enum { BUSY, HELD_UP, CANNOT_TELL, SOMETIMES_BUSY, IDLE, EXITED } group = BUSY;
    const struct wait_row *wait = thread_row_wait(row);
    if (row->left_early)
        group = EXITED;
    else if (thread_row_is_idle(row))
        group = IDLE;
    else if (row->state > STATE_RUNNABLE && wait)
        group = wait->verdict.idle == IDLE_NO        ? HELD_UP
                : wait->verdict.idle == IDLE_UNKNOWN ? CANNOT_TELL
                                                     : SOMETIMES_BUSY;
    return (int)group * STATES + (int)row->state;
}
