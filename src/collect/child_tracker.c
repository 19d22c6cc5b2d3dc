/* Listing every process takes milliseconds. But the kernel allocates ids in order, so it is enough
 * to check the new ones. The full list is needed only at the start, and when too many ids are
 * new. */
#include "child_tracker.h"

#include <string.h>
#include <unistd.h>

#define SCAN_INTERVAL (500 * MILLISECOND)

enum { MAX_NEW_IDS = 200, NEWEST_IDS = 25 };

void child_tracker_open(struct child_tracker *tracker, const struct procfs *procfs)
{
    *tracker =
        (struct child_tracker){.procfs = procfs,
                               .loadavg = procfs->open(procfs->context, PROCFS_ROOT, "loadavg"),
                               .scan_wanted = true};
}

void child_tracker_close(struct child_tracker *tracker)
{
    const struct procfs *procfs = tracker->procfs;
    if (tracker->loadavg >= 0)
        procfs->close(procfs->context, tracker->loadavg);
    map_free_all(&tracker->zombies);
}

void child_tracker_request_scan(struct child_tracker *tracker)
{
    tracker->scan_wanted = true;
    tracker->scan_due = 0;
}

void child_tracker_mark_zombie(struct child_tracker *tracker, pid_t pid)
{
    const struct procfs *procfs = tracker->procfs;
    if (!procfs->process_exists(procfs->context, pid) || map_get(&tracker->zombies, (uint64_t)pid))
        return;
    pid_t *entry = NEW(pid_t);
    *entry = pid;
    map_put(&tracker->zombies, (uint64_t)pid, entry);
}

/* Forgets the zombies that have been reaped, before their ids are reused. */
static void prune_zombies(struct child_tracker *tracker)
{
    struct map old = tracker->zombies;
    tracker->zombies = (struct map){0};
    size_t cursor = 0;
    for (const pid_t *pid; (pid = map_next(&old, &cursor));)
        child_tracker_mark_zombie(tracker, *pid);
    map_free_all(&old);
}

/* The id that was allocated last; 0 if loadavg is hidden, or emulated by a container. */
static pid_t read_newest(const struct child_tracker *tracker)
{
    const struct procfs *procfs = tracker->procfs;
    if (tracker->loadavg < 0)
        return 0;
    char text[128];
    procfs->read(procfs->context, tracker->loadavg, text, sizeof text);
    const char *last = strrchr(text, ' ');
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

static void offer(const struct child_tracker *tracker, const struct child_callbacks *callbacks,
                  pid_t pid, pid_t parent, bool born)
{
    if (pid != getpid() && !callbacks->is_watched(callbacks->context, pid) &&
        !map_get(&tracker->zombies, (uint64_t)pid) &&
        callbacks->belongs(callbacks->context, pid, parent))
        callbacks->adopt(callbacks->context, pid, born);
}

static void scan(const struct child_tracker *tracker, const struct child_callbacks *callbacks,
                 bool born)
{
    process_list all = {0};
    tracker->procfs->list_processes(tracker->procfs->context, &all);
    /* Once ids have wrapped round, a child can be listed before its parent. */
    for (size_t before = SIZE_MAX, watched = 0; watched != before;) {
        before = watched;
        watched = 0;
        VEC_EACH (process, all) {
            offer(tracker, callbacks, process->pid, process->parent, born);
            if (callbacks->is_watched(callbacks->context, process->pid))
                watched++;
        }
    }
    VEC_FREE(all);
}

static void check(const struct child_tracker *tracker, const struct child_callbacks *callbacks,
                  pid_t id)
{
    struct task_stat stat;
    if (!callbacks->is_watched(callbacks->context, id) &&
        procfs_read_stat(tracker->procfs, id, &stat) && stat.exit_signal >= 0)
        offer(tracker, callbacks, id, stat.parent, true);
}

void child_tracker_poll(struct child_tracker *tracker, const struct child_callbacks *callbacks,
                        nanos now, bool born)
{
    if (now - tracker->pruned_at >= SCAN_INTERVAL) {
        tracker->pruned_at = now;
        prune_zombies(tracker);
    }
    pid_t newest = read_newest(tracker);
    /* An id is allocated before its process shows in /proc, so each is checked in two samples. */
    pid_t first = tracker->checked + 1;
    if (!newest || newest < tracker->newest || newest - tracker->checked > MAX_NEW_IDS) {
        /* Check the newest ids now: a brief process would be gone by the next full scan. */
        tracker->scan_wanted = true;
        first = newest > NEWEST_IDS ? newest - NEWEST_IDS + 1 : 1;
        tracker->newest = first - 1;
    }
    for (pid_t id = first; born && id <= newest; id++)
        check(tracker, callbacks, id);
    tracker->checked = tracker->newest;
    tracker->newest = newest;
    if (tracker->scan_wanted && now >= tracker->scan_due) {
        tracker->scan_wanted = false;
        tracker->scan_due = now + SCAN_INTERVAL;
        scan(tracker, callbacks, born);
    }
}
