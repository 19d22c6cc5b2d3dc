/* What a thread's figures say about it. */
#include "threadtop/analysis/summary.h"

/* A new state must lead by this share before a row changes, or rows near a tie would jump. */
#define STATE_LEAD 0.1
/* A busy thread's wait is named from this share on. */
#define NOTABLE_WAIT 0.1
#define IDLE_SHARE 0.99
#define BUSY_SHARE 0.6

static int compare_wait_times(const void *left, const void *right)
{
    const struct wait_time *a = left, *b = right;
    return a->mean_threads != b->mean_threads ? ORDER(b->mean_threads, a->mean_threads)
                                              : ORDER(a->wait->key, b->wait->key);
}

/* Kinds are compared by their sums, so that many small waits for mutexes outweigh one for a
 * condition variable. The winner's largest wait stands for it. */
static const struct wait_row *find_main_wait(const struct thread_row *row)
{
    struct wait_time sums[WAIT_KINDS];
    size_t count = 0;
    for (const struct wait_time *wait_time = row->wait_times;
         wait_time < row->wait_times + row->wait_time_count; wait_time++) {
        size_t at = 0;
        while (at < count && sums[at].wait->kind != wait_time->wait->kind)
            at++;
        if (at < count)
            sums[at].mean_threads += wait_time->mean_threads;
        else
            sums[count++] = *wait_time;
    }
    const struct wait_time *largest = sums, *in_state = NULL;
    for (const struct wait_time *sum = sums; sum < sums + count; sum++) {
        if (sum->mean_threads > largest->mean_threads)
            largest = sum;
        if (sum->wait->kind->state == row->state &&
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

struct call_site thread_row_site_in(const struct thread_row *row, const struct wait_row *wait)
{
    const struct stack_time *longest = NULL;
    STACK_TIME_EACH (time, row->typical ? row->typical : row)
        if (wait && time->wait == wait && time->stack &&
            (!longest || time->mean_threads > longest->mean_threads))
            longest = time;
    if (!longest)
        return (struct call_site){0};
    return longest->stack == wait->site.stack ? wait->site : call_site_of(longest->stack, NULL);
}

bool thread_row_is_busy(const struct thread_row *row)
{
    return !row->main_wait ||
           row->shares[STATE_RUNNING] + row->shares[STATE_RUNNABLE] >= BUSY_SHARE;
}

bool thread_row_is_idle(const struct thread_row *row)
{
    return row->idle_share >= IDLE_SHARE && !row->blocks_others;
}

int thread_row_rank(const struct thread_row *row)
{
    enum { BUSY = 0, HELD_UP = 1, CANNOT_TELL = 2, SOMETIMES_BUSY = 3, IDLE = 4, EXITED = 5 };
    static const int by_idleness[] = {[IDLENESS_HELD_UP] = HELD_UP,
                                      [IDLENESS_UNCLEAR] = CANNOT_TELL,
                                      [IDLENESS_IDLE] = SOMETIMES_BUSY};
    int group = BUSY;
    if (row->left_early)
        group = EXITED;
    else if (thread_row_is_idle(row))
        group = IDLE;
    else if (state_is_blocked(row->state) && row->main_wait && !row->blocks_others)
        group = by_idleness[row->main_wait->idleness];
    return group * STATES + state_info[row->state].sort_rank;
}

static int compare_key(const void *key, const void *row)
{
    return ORDER(*(const uint64_t *)key, ((const struct thread_row *)row)->key);
}

const struct thread_row *summary_thread(const struct summary *summary, uint64_t key)
{
    if (key == summary->short_lived.key)
        return &summary->short_lived;
    if (!summary->threads.len)
        return NULL;
    return bsearch(&key, summary->threads.at, summary->threads.len, sizeof *summary->threads.at,
                   compare_key);
}

const struct wait_row *summary_wait_of_link(const struct summary *summary, const struct link *link)
{
    const struct thread_row *row = summary_thread(summary, link->thread);
    for (size_t i = 0; row && i < row->wait_time_count; i++)
        if (row->wait_times[i].wait->wait_key == link->wait)
            return row->wait_times[i].wait;
    return NULL;
}
