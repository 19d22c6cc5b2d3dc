#include "thread_set.h"

#include "initial_scan.h"

#include <string.h>

/* A thread is active for this long after it runs, so that a once-a-second timer starts no search.
 */
#define ACTIVE_TIME (1500 * MILLISECOND)

void roster_list(struct roster *roster, struct task *task)
{
    if (!task->listed)
        VEC_PUSH(roster->listed, task);
    task->listed = true;
}

void roster_set_condition(struct roster *roster, struct condition condition)
{
    const struct condition *old = &roster->condition;
    if (condition.freezer == old->freezer && condition.dumping_core == old->dumping_core &&
        condition.kernel_thread == old->kernel_thread)
        return;
    roster->condition = condition;
    VEC_EACH (task, roster->tasks)
        roster_list(roster, *task);
}

static void link_parked(struct roster *roster, struct task *task)
{
    task->older = roster->last_parked;
    task->newer = NULL;
    if (task->older)
        task->older->newer = task;
    roster->last_parked = task;
}

static void unlink_parked(struct roster *roster, const struct task *task)
{
    if (task->older)
        task->older->newer = task->newer;
    *(task->newer ? &task->newer->older : &roster->last_parked) = task->older;
    if (roster->next_in_line == task)
        roster->next_in_line = task->newer;
}

void roster_activate(struct roster *roster, struct task *task)
{
    task->ran_at = roster->now;
    if (!task->active) {
        unlink_parked(roster, task);
        VEC_PUSH(roster->active, task);
    }
    task->active = true;
}

static void drop(struct roster *roster, struct task *task)
{
    if (task->seen.event == EVENT_CHANGED)
        VEC_PUSH(roster->exited, task->seen.tid);
    task->seen.event = EVENT_GONE;
    roster->has_gone_tasks = true;
    map_remove(&roster->by_tid, (uint64_t)task->seen.tid);
}

static void take_change(struct roster *roster, struct task *task, bool ran)
{
    roster_list(roster, task);
    if (task->seen.tid == roster->dir.pid)
        memcpy(roster->name, task->name, sizeof roster->name);
    if (ran || task->seen.letter == 'R' || task->rereads)
        roster_activate(roster, task);
}

enum reading roster_read(struct roster *roster, struct task *task, bool thorough)
{
    if (task_is_gone(task))
        return READ_SAME;
    nanos before = task->seen.counters.run;
    enum reading reading = task_poll(task, &roster->dir, thorough);
    task->read_at = roster->now;
    roster->counted += task->seen.counters.run - before;
    if (reading == READ_GONE)
        drop(roster, task);
    else if (reading == READ_CHANGED)
        take_change(roster, task, task->seen.counters.run != before);
    return reading;
}

/* A listing can miss live threads, so it only ever adds; a thread is dropped on ESRCH alone. */
void roster_find_new(struct roster *roster)
{
    DIR *listing = task_dir_list(&roster->dir);
    if (!listing)
        return;
    size_t known = roster->tasks.len;
    for (struct dirent *entry; (entry = readdir(listing));) {
        pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (tid <= 0 || map_get(&roster->by_tid, (uint64_t)tid))
            continue;
        struct task *task = task_new(&roster->dir, tid);
        task->seen.event = roster->newcomers;
        task->read_at = roster->now;
        map_put(&roster->by_tid, (uint64_t)tid, task);
        VEC_PUSH(roster->tasks, task);
        link_parked(roster, task);
        task_read_affinity(task, &roster->cpus);
    }
    closedir(listing);
    if (roster->tasks.len > known)
        survey(roster->tasks.at + known, roster->tasks.len - known, &roster->dir);
    for (size_t i = known; i < roster->tasks.len; i++) {
        struct task *task = roster->tasks.at[i];
        roster->counted += task->seen.counters.run;
        if (task->seen.letter)
            take_change(roster, task, task->seen.event == EVENT_BORN);
        else
            drop(roster, task);
    }
}

static void retire(struct roster *roster)
{
    size_t kept = 0;
    VEC_EACH (entry, roster->active) {
        struct task *task = *entry;
        task->active = !task_is_gone(task) &&
                       (task->seen.letter == 'R' || roster->now - task->ran_at < ACTIVE_TIME);
        if (task->active) {
            roster->active.at[kept++] = task;
            continue;
        }
        task_park(task, &roster->dir);
        link_parked(roster, task);
    }
    roster->active.len = kept;

    if (!roster->has_gone_tasks)
        return;
    roster->has_gone_tasks = false;
    kept = 0;
    VEC_EACH (task, roster->tasks) {
        if (!task_is_gone(*task)) {
            roster->tasks.at[kept++] = *task;
            continue;
        }
        roster->turn -= kept < roster->turn;
        unlink_parked(roster, *task);
        task_free(*task, &roster->dir);
    }
    roster->tasks.len = kept;
}

void roster_report(struct roster *roster, struct sample *sample)
{
    VEC_EACH (tid, roster->exited)
        VEC_PUSH(sample->threads,
                 (struct thread_sample){.pid = roster->dir.pid, .tid = *tid, .event = EVENT_GONE});
    VEC_EACH (listed, roster->listed) {
        struct task *task = *listed;
        task->listed = false;
        if (task_is_gone(task))
            continue;
        task->seen.condition = roster->condition;
        VEC_PUSH(sample->threads, task->seen);
        task->seen.event = EVENT_CHANGED;
        task->seen.unsure = 0;
    }
    roster->exited.len = roster->listed.len = 0;
    roster->newcomers = EVENT_BORN;
    retire(roster);
}

void roster_close(struct roster *roster)
{
    VEC_EACH (task, roster->tasks)
        task_free(*task, &roster->dir);
    VEC_FREE(roster->tasks);
    VEC_FREE(roster->active);
    VEC_FREE(roster->listed);
    VEC_FREE(roster->exited);
    map_free(&roster->by_tid);
    task_dir_close(&roster->dir);
}
