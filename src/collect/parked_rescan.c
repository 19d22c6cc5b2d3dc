#include "parked_rescan.h"

#include <math.h>

/* A round of thorough reads takes this long, and this much more for each thread, up to the last. */
#define SHORTEST_ROUND SECOND
#define ROUND_PER_THREAD (100 * MILLISECOND)
#define LONGEST_ROUND (120 * SECOND)
/* Most of the cost of a read is cold caches, so several in a row are much cheaper. */
#define PATROL_INTERVAL (500 * MILLISECOND)
/* A sweep begins once the clock has not added up for this long. */
#define SWEEP_AFTER (400 * MILLISECOND)
#define SWEEP_INTERVAL (200 * MILLISECOND)
#define SWEEP_PER_THREAD MILLISECOND

/* Reads a thread that may have changed at any time since it was last known not to have. */
static void read_late(struct roster *roster, struct task *task, bool thorough)
{
    nanos sure_at = task->read_at > roster->quiet_at ? task->read_at : roster->quiet_at;
    if (roster_read(roster, task, thorough) == READ_CHANGED)
        task->seen.unsure = roster->now - sure_at;
}

/* With many busy threads the counters never stand still while they are read, and a parked thread
 * that runs only briefly is lost in the difference. Then each has to be read in turn. */
static void sweep(struct patrol *patrol, struct roster *roster)
{
    size_t total = roster->tasks.len;
    nanos elapsed = roster->now - patrol->swept_at;
    if (roster->now - roster->quiet_at < SWEEP_AFTER) {
        patrol->swept_at = roster->now;
    } else if (elapsed >= SWEEP_INTERVAL) {
        patrol->swept_at = roster->now;
        nanos round = SHORTEST_ROUND + (nanos)total * SWEEP_PER_THREAD;
        size_t count = elapsed >= round ? total : 1 + (size_t)((nanos)total * elapsed / round);
        for (size_t i = 0; i < count && i < total; i++) {
            /* Downwards, so that exits, which move the later threads down, make it skip none. */
            patrol->wraps_owed -= !patrol->sweep && patrol->wraps_owed;
            patrol->sweep = (patrol->sweep && patrol->sweep <= total ? patrol->sweep : total) - 1;
            struct task *task = roster->tasks.at[patrol->sweep];
            if (!task->active)
                read_late(roster, task, false);
        }
    }
}

static void visit(struct patrol *patrol, struct roster *roster, struct task *task)
{
    if (task_is_gone(task))
        return;
    if (task_read_affinity(task, &patrol->cpus_this_round))
        roster_list(roster, task);
    if (task->read_at == roster->now && task->listed)
        return;
    char letter = task->seen.letter;
    uint64_t switches = task->seen.counters.switches;
    read_late(roster, task, true);
    patrol->found |= task->seen.counters.switches == switches && task->seen.letter != letter &&
                     task->seen.letter != 'R';
}

static void go_round(struct patrol *patrol, struct roster *roster, bool everyone)
{
    if (!patrol_is_due(patrol, roster->now) && !everyone && !patrol->found)
        return;
    size_t total = roster->tasks.len;
    nanos round = SHORTEST_ROUND + (nanos)total * ROUND_PER_THREAD;
    patrol->due += (double)total * (double)(roster->now - patrol->patrolled_at) /
                   (double)(round < LONGEST_ROUND ? round : LONGEST_ROUND);
    patrol->patrolled_at = roster->now;
    size_t count = everyone || patrol->found ? total : (size_t)patrol->due;
    patrol->due -= floor(patrol->due);
    bool again = patrol->found;
    for (size_t i = 0; i < count && i < total; i++) {
        if (roster->turn >= total) {
            /* Only a whole round can show that a CPU has been taken away. */
            if (CPU_COUNT(&patrol->cpus_this_round))
                roster->cpus = patrol->cpus_this_round;
            CPU_ZERO(&patrol->cpus_this_round);
            roster->turn = 0;
        }
        visit(patrol, roster, roster->tasks.at[roster->turn++]);
    }
    patrol->found &= !again;
    CPU_OR(&roster->cpus, &roster->cpus, &patrol->cpus_this_round);
}

bool patrol_is_due(const struct patrol *patrol, nanos now)
{
    return now - patrol->patrolled_at >= PATROL_INTERVAL;
}

void patrol_step(struct patrol *patrol, struct roster *roster, bool everyone)
{
    sweep(patrol, roster);
    go_round(patrol, roster, everyone);
}
