/* A pool wakes its threads in turn, or else the one that ran last. So a search goes by turns
 * forward from where the last one was found, and back from the newest through all the rest. */
#include "woken_search.h"

/* A thread that runs on while it is read overshoots the goal, and can hide others until the next
 * sample. Those that wake with it mostly came to rest with it, so this many more are read. */
enum { NEIGHBOURS = 32 };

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

bool search_parked(struct thread_set *set, nanos goal)
{
    struct cursors cursors = {.forward = set->next_in_line, .backward = set->last_parked};
    int since_find = 0;
    for (struct task *task; (task = next(&cursors, set->now)); since_find++) {
        struct task *newer = task->newer;
        if (thread_set_read(set, task, false) != READ_SAME) {
            set->next_in_line = newer;
            since_find = 0;
        }
        if (set->counted == goal || (set->counted > goal && since_find >= NEIGHBOURS))
            break;
    }
    return set->counted >= goal;
}
