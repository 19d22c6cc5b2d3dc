/* A pool usually wakes the thread that has waited longest (FIFO) or the one that ran last (LIFO).
 * So the search alternates between two cursors in the list of parked threads: one goes forward from
 * the last thread that was found, and one goes back from the newest through all the rest. */
#include "woken_search.h"

/* A thread that keeps running while it is read takes the count past the goal, which hides other
 * woken threads until the next sample. Threads that wake together were mostly parked together, so
 * after an overshoot this many more are read. */
enum { NEIGHBOURS = 32 };
enum { PROBES_AT_ENDS = 4, SPREAD_PROBES = 24 };

struct cursors {
    struct task *forward, *backward;
    bool going_forward;
};

/* The next parked thread that this sample has not read, or NULL. Reading it may take it off the
 * list, so neither cursor is left on it. */
static struct task *next(struct cursors *cursors, nanos now)
{
    cursors->going_forward = !cursors->going_forward;
    struct task *task = cursors->forward;
    if (cursors->going_forward && task && task->read_at != now) {
        cursors->forward = task->newer;
        if (cursors->backward == task)
            cursors->backward = task->older;
        return task;
    }
    task = cursors->backward;
    while (task && task->read_at == now)
        task = task->older;
    cursors->backward = task ? task->older : NULL;
    if (cursors->forward == task)
        cursors->forward = NULL;
    return task;
}

bool woken_search(struct thread_set *set, nanos goal)
{
    struct cursors cursors = {.forward = set->after_last_woken, .backward = set->last_parked};
    int reads_since_match = 0;
    for (struct task *task; (task = next(&cursors, set->now)); reads_since_match++) {
        struct task *newer = task->newer;
        if (thread_set_read(set, task, false) != READ_SAME) {
            set->after_last_woken = newer;
            reads_since_match = 0;
        }
        if (set->counted_cpu == goal ||
            (set->counted_cpu > goal && reads_since_match >= NEIGHBOURS))
            break;
    }
    return set->counted_cpu >= goal;
}

bool woken_probe(struct thread_set *set)
{
    struct cursors cursors = {.forward = set->after_last_woken, .backward = set->last_parked};
    struct task *task = NULL;
    for (int i = 0; i < PROBES_AT_ENDS && (task = next(&cursors, set->now)); i++)
        if (thread_set_read(set, task, false) != READ_SAME)
            return true;
    size_t stride = set->tasks.len / SPREAD_PROBES + 1;
    for (size_t i = hash_number(0, (uint64_t)set->now) % stride; i < set->tasks.len; i += stride) {
        task = set->tasks.at[i];
        if (!task->active && task->read_at != set->now &&
            thread_set_read(set, task, false) != READ_SAME)
            return true;
    }
    return false;
}
