#include "thread_set.h"

#include "initial_scan.h"

#include <assert.h>
#include <string.h>

/* A thread is active for this long after it runs, so that a once-a-second timer starts no search.
 */
#define ACTIVE_TIME (1500 * MILLISECOND)
#define WHOLE_LISTING_INTERVAL (3 * SECOND)

enum { LISTED_TAIL = 32 };

void thread_set_mark_changed(struct thread_set *set, struct task *task)
{
    if (!task->to_report)
        VEC_PUSH(set->to_report, task);
    task->to_report = true;
}

void thread_set_set_condition(struct thread_set *set, struct condition condition)
{
    const struct condition *old = &set->condition;
    if (condition.freezer == old->freezer && condition.dumping_core == old->dumping_core &&
        condition.kernel_thread == old->kernel_thread)
        return;
    set->condition = condition;
    VEC_EACH (task, set->tasks)
        thread_set_mark_changed(set, *task);
}

static void link_parked(struct thread_set *set, struct task *task)
{
    assert(!task->active);
    task->older = set->last_parked;
    task->newer = NULL;
    if (task->older)
        task->older->newer = task;
    set->last_parked = task;
}

static void unlink_parked(struct thread_set *set, const struct task *task)
{
    assert(!task->active);
    assert(task->newer || set->last_parked == task);
    if (task->older)
        task->older->newer = task->newer;
    if (task->newer)
        task->newer->older = task->older;
    else
        set->last_parked = task->older;
    if (set->after_last_woken == task)
        set->after_last_woken = task->newer;
}

void thread_set_activate(struct thread_set *set, struct task *task)
{
    task->ran_at = set->now;
    if (!task->active) {
        unlink_parked(set, task);
        VEC_PUSH(set->active, task);
    }
    task->active = true;
}

static void drop(struct thread_set *set, struct task *task)
{
    if (task->seen.event == EVENT_CHANGED)
        VEC_PUSH(set->exited, task->seen.tid);
    task->seen.event = EVENT_GONE;
    set->has_gone_tasks = true;
    map_remove(&set->by_tid, (uint64_t)task->seen.tid);
}

static void apply_change(struct thread_set *set, struct task *task, bool ran)
{
    thread_set_mark_changed(set, task);
    if (task->seen.tid == set->dir.pid)
        memcpy(set->name, task->name, sizeof set->name);
    if (ran || task->seen.letter == 'R' || task->rereads)
        thread_set_activate(set, task);
}

enum reading thread_set_read(struct thread_set *set, struct task *task, bool thorough)
{
    if (task_is_gone(task))
        return READ_SAME;
    nanos before = task->seen.counters.run;
    enum reading reading = task_poll(task, &set->dir, thorough);
    task->read_at = set->now;
    set->counted_cpu += task->seen.counters.run - before;
    if (reading == READ_GONE)
        drop(set, task);
    else if (reading == READ_CHANGED)
        apply_change(set, task, task->seen.counters.run != before);
    return reading;
}

/* New threads come last, and listing takes about a microsecond for each. So if the last few begin
 * with a known thread, they are enough. A whole listing now and then finds any that one has missed.
 */
static tid_list list_newest(struct thread_set *set)
{
    if (set->by_tid.len > LISTED_TAIL && set->now - set->listed_at < WHOLE_LISTING_INTERVAL) {
        tid_list tail = task_dir_list(&set->dir, set->by_tid.len - LISTED_TAIL);
        if (tail.len && map_get(&set->by_tid, (uint64_t)tail.at[0]))
            return tail;
        VEC_FREE(tail);
    }
    set->listed_at = set->now;
    return task_dir_list(&set->dir, 0);
}

/* A listing can miss live threads, so it only ever adds; a thread is dropped on ESRCH alone. */
void thread_set_find_new(struct thread_set *set)
{
    tid_list listing = list_newest(set);
    size_t known = set->tasks.len;
    VEC_EACH (entry, listing) {
        pid_t tid = *entry;
        if (map_get(&set->by_tid, (uint64_t)tid))
            continue;
        struct task *task = task_new(&set->dir, tid);
        task->seen.event = set->new_thread_event;
        task->read_at = set->now;
        map_put(&set->by_tid, (uint64_t)tid, task);
        VEC_PUSH(set->tasks, task);
        link_parked(set, task);
        task_read_affinity(task, &set->dir, &set->cpus);
    }
    VEC_FREE(listing);
    if (set->tasks.len > known)
        initial_scan(set->tasks.at + known, set->tasks.len - known, &set->dir);
    for (size_t i = known; i < set->tasks.len; i++) {
        struct task *task = set->tasks.at[i];
        set->counted_cpu += task->seen.counters.run;
        if (task->seen.letter)
            apply_change(set, task, task->seen.event == EVENT_BORN);
        else
            drop(set, task);
    }
}

static void park_inactive(struct thread_set *set)
{
    size_t kept = 0;
    VEC_EACH (entry, set->active) {
        struct task *task = *entry;
        task->active = !task_is_gone(task) &&
                       (task->seen.letter == 'R' || set->now - task->ran_at < ACTIVE_TIME);
        if (task->active) {
            set->active.at[kept++] = task;
            continue;
        }
        task_park(task, &set->dir);
        link_parked(set, task);
    }
    set->active.len = kept;
}

/* They must have been parked. */
static void free_gone_tasks(struct thread_set *set)
{
    if (!set->has_gone_tasks)
        return;
    set->has_gone_tasks = false;
    size_t kept = 0;
    VEC_EACH (task, set->tasks) {
        if (!task_is_gone(*task)) {
            set->tasks.at[kept++] = *task;
            continue;
        }
        if (kept < set->rescan_index)
            set->rescan_index--;
        unlink_parked(set, *task);
        task_free(*task, &set->dir);
    }
    set->tasks.len = kept;
}

void thread_set_report(struct thread_set *set, struct sample *sample)
{
    VEC_EACH (tid, set->exited)
        VEC_PUSH(sample->threads,
                 (struct thread_sample){.pid = set->dir.pid, .tid = *tid, .event = EVENT_GONE});
    VEC_EACH (to_report, set->to_report) {
        struct task *task = *to_report;
        task->to_report = false;
        if (task_is_gone(task))
            continue;
        task->seen.condition = set->condition;
        VEC_PUSH(sample->threads, task->seen);
        task->seen.event = EVENT_CHANGED;
        task->seen.unsure = 0;
    }
    set->exited.len = 0;
    set->to_report.len = 0;
    set->new_thread_event = EVENT_BORN;
    park_inactive(set);
    free_gone_tasks(set);
}

void thread_set_close(struct thread_set *set)
{
    VEC_EACH (task, set->tasks)
        task_free(*task, &set->dir);
    VEC_FREE(set->tasks);
    VEC_FREE(set->active);
    VEC_FREE(set->to_report);
    VEC_FREE(set->exited);
    map_free(&set->by_tid);
    task_dir_close(&set->dir);
}
