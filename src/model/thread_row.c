/* What a thread's figures say about it. */
#include "threadtop/model/summary.h"

/* A new state must lead by this share before a row changes, or rows near a tie would jump. */
#define STATE_LEAD 0.1
/* A busy thread's wait is named from this share on. */
#define NOTABLE_WAIT 0.1
#define IDLE_SHARE 0.99

static int compare_stays(const void *left, const void *right)
{
    const struct stay *a = left, *b = right;
    return a->threads != b->threads ? ORDER(b->threads, a->threads)
                                    : ORDER(a->wait->key, b->wait->key);
}

void thread_row_finish(struct thread_row *row, const struct row_state *before)
{
    row->state = STATE_RUNNING;
    for (enum state state = 0; state < STATES; state++)
        if (row->shares[state] > row->shares[row->state])
            row->state = state;
    if (before && row->shares[before->state] + STATE_LEAD > row->shares[row->state])
        row->state = before->state;
    if (row->stay_count > 1)
        qsort(row->stays, row->stay_count, sizeof *row->stays, compare_stays);
}

const struct wait_row *thread_row_wait(const struct thread_row *row)
{
    for (size_t i = 0; i < row->stay_count; i++)
        if (row->stays[i].wait->verdict.state == row->state)
            return row->stays[i].wait;
    bool notable = row->stay_count && row->stays[0].threads >= NOTABLE_WAIT * row->threads;
    return notable ? row->stays[0].wait : NULL;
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
