/* Decides whether watching for longer could improve a thread dump. */
#include "threadtop/analysis/dump.h"

enum {
    NO_WAIT_STACKS = MISSING_SYSCALL_OWNER | MISSING_SYSCALL_PTRACE | MISSING_SYSCALL_ABSENT,
    NO_CPU_SAMPLES = MISSING_PERF | MISSING_PERF_RINGS,
};

static bool awaits_stack(const struct dump_group *group, const struct thread_row *row)
{
    unsigned obstacles = group->wait ? NO_WAIT_STACKS : NO_CPU_SAMPLES;
    if (row->process->missing_sources & obstacles || !dump_row_has_stack(row))
        return false;
    if (group->wait)
        return !group->stack;
    return group->origin != STACK_CPU_SAMPLE && (!group->stack || thread_row_is_busy(row));
}

static bool awaits_goroutines(const struct dump *dump, const struct dump_group *group,
                              const struct thread_row *row)
{
    const struct process_row *process = row->process;
    if ((!process->goroutines && !stack_has_language(group->stack, LANGUAGE_GO)) ||
        process->missing_sources & MISSING_GOROUTINES)
        return false;
    VEC_EACH (goroutines, dump->summary->goroutines)
        if (goroutines->process == process)
            return false;
    return true;
}

/* Its name is still to be looked up, or the cycle that it leads into is still to be confirmed. */
static bool awaits_lock(const struct summary *summary, const struct lock_row *lock)
{
    if (lock->address && !lock->name && !lock->on_heap)
        return true;
    return lock->chain && lock->chain->cycle && !summary->incidents.len;
}

/* A process in which every thread waits for another is called stuck only after a while. */
static bool may_be_stuck(const struct summary *summary)
{
    struct map can_go_on = {0};
    VEC_EACH (row, summary->threads) {
        bool isolated = row->wait_now && row->wait_now->kind->state == STATE_FUTEX && !row->timed;
        if (!row->exited && !isolated)
            map_put(&can_go_on, (uintptr_t)row->process, (void *)row);
    }
    bool found = false;
    VEC_EACH (process, summary->processes)
        found |= !process->exited && !map_get(&can_go_on, (uintptr_t)process);
    map_free(&can_go_on);
    return found;
}

bool dump_is_complete(const struct dump *dump)
{
    const struct summary *summary = dump->summary;
    VEC_EACH (group, dump->groups) {
        if (dump_group_goroutines(group))
            continue;
        if (group->wait && group->wait->lock && awaits_lock(summary, group->wait->lock))
            return false;
        VEC_EACH (row, group->rows)
            if (awaits_stack(group, *row) || awaits_goroutines(dump, group, *row))
                return false;
    }
    return dump->groups.len && (summary->incidents.len || !may_be_stuck(summary));
}

bool dump_lacks_goroutines(const struct dump *dump)
{
    VEC_EACH (group, dump->groups)
        if (!dump_group_goroutines(group))
            VEC_EACH (row, group->rows)
                if (awaits_goroutines(dump, group, *row))
                    return true;
    return false;
}
