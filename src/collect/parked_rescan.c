#include "parked_rescan.h"

#include <math.h>

/* A rescan of all threads takes SHORTEST_ROUND plus ROUND_PER_THREAD for each, at most
 * LONGEST_ROUND. */
#define SHORTEST_ROUND SECOND
#define ROUND_PER_THREAD (100 * MILLISECOND)
#define LONGEST_ROUND (120 * SECOND)
/* Reads are batched at this interval, since most of the cost of a single one is cache misses. */
#define RESCAN_INTERVAL (500 * MILLISECOND)
/* A sweep begins once the CPU clock and the counters have disagreed for this long. */
#define SWEEP_AFTER (400 * MILLISECOND)
#define SWEEP_INTERVAL (200 * MILLISECOND)
#define SWEEP_PER_THREAD MILLISECOND

/* Reads a thread that may have changed at any time since it was last known not to have. */
static void read_late(struct thread_set *set, struct task *task, bool thorough)
{
    nanos unchanged_at = task->read_at > set->quiet_at ? task->read_at : set->quiet_at;
    if (thread_set_read(set, task, thorough) == READ_CHANGED)
        task->seen.unsure = set->now - unchanged_at;
}

/* The sweep goes downwards: an exit moves the later threads down, and so none is skipped. */
static struct task *advance_sweep(struct parked_rescan *rescan, const struct thread_set *set)
{
    if (rescan->sweep_index == 0 && rescan->pending_wraps)
        rescan->pending_wraps--;
    if (rescan->sweep_index == 0 || rescan->sweep_index > set->tasks.len)
        rescan->sweep_index = set->tasks.len;
    rescan->sweep_index--;
    return set->tasks.at[rescan->sweep_index];
}

/* Busy threads gain CPU time between the reads of the clock and of their counters, and that error
 * can exceed a parked thread's brief run. Then only reading each parked thread finds it. */
static void sweep(struct parked_rescan *rescan, struct thread_set *set)
{
    size_t total = set->tasks.len;
    nanos elapsed = set->now - rescan->swept_at;
    if (set->now - set->quiet_at < SWEEP_AFTER) {
        rescan->swept_at = set->now;
    } else if (elapsed >= SWEEP_INTERVAL) {
        rescan->swept_at = set->now;
        nanos round = SHORTEST_ROUND + (nanos)total * SWEEP_PER_THREAD;
        size_t count = elapsed >= round ? total : 1 + (size_t)((nanos)total * elapsed / round);
        for (size_t i = 0; i < count && i < total; i++) {
            struct task *task = advance_sweep(rescan, set);
            if (!task->active)
                read_late(set, task, false);
        }
    }
}

static void rescan_task(struct parked_rescan *rescan, struct thread_set *set, struct task *task)
{
    if (task_is_gone(task))
        return;
    if (task_read_affinity(task, &set->dir, &rescan->cpus_this_round))
        thread_set_mark_changed(set, task);
    if (task->read_at == set->now && task->to_report)
        return;
    char letter = task->seen.letter;
    uint64_t switches = task->seen.counters.switches;
    read_late(set, task, true);
    rescan->found_change |= task->seen.counters.switches == switches &&
                            task->seen.letter != letter && task->seen.letter != 'R';
}

static void rescan_next(struct parked_rescan *rescan, struct thread_set *set, bool all_threads)
{
    if (!parked_rescan_is_due(rescan, set->now) && !all_threads && !rescan->found_change)
        return;
    size_t total = set->tasks.len;
    nanos round = SHORTEST_ROUND + (nanos)total * ROUND_PER_THREAD;
    rescan->threads_due += (double)total * (double)(set->now - rescan->rescanned_at) /
                           (double)(round < LONGEST_ROUND ? round : LONGEST_ROUND);
    rescan->rescanned_at = set->now;
    size_t count = all_threads || rescan->found_change ? total : (size_t)rescan->threads_due;
    rescan->threads_due -= floor(rescan->threads_due);
    bool was_repeat = rescan->found_change;
    for (size_t i = 0; i < count && i < total; i++) {
        if (set->rescan_index >= total) {
            /* Only a whole round can show that a CPU has been taken away. */
            if (CPU_COUNT(&rescan->cpus_this_round))
                set->cpus = rescan->cpus_this_round;
            CPU_ZERO(&rescan->cpus_this_round);
            set->rescan_index = 0;
        }
        rescan_task(rescan, set, set->tasks.at[set->rescan_index]);
        set->rescan_index++;
    }
    if (was_repeat)
        rescan->found_change = false;
    CPU_OR(&set->cpus, &set->cpus, &rescan->cpus_this_round);
}

bool parked_rescan_is_due(const struct parked_rescan *rescan, nanos now)
{
    return now - rescan->rescanned_at >= RESCAN_INTERVAL;
}

void parked_rescan_step(struct parked_rescan *rescan, struct thread_set *set, bool all_threads)
{
    sweep(rescan, set);
    rescan_next(rescan, set, all_threads);
}
