/* Listing every process takes milliseconds. But ids are handed out in order, so it is enough to
 * look at those that are new, and the list is needed only at the start and when there are too many.
 */
#include "child_tracker.h"

#include "threadtop/base/file.h"
#include "threadtop/os/proc_parse.h"
#include "threadtop/os/process_list.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define SCAN_INTERVAL (500 * MILLISECOND)

enum { MAX_NEW_IDS = 200, NEWEST_IDS = 25 };

void family_open(struct family *family)
{
    *family = (struct family){open("/proc/loadavg", O_RDONLY | O_CLOEXEC), .scan_wanted = true};
}

void family_close(struct family *family)
{
    close(family->loadavg);
    map_free_all(&family->zombies);
}

void family_mourn(struct family *family, pid_t pid)
{
    if (getpgid(pid) < 0 || map_get(&family->zombies, (uint64_t)pid))
        return;
    pid_t *entry = NEW(pid_t);
    *entry = pid;
    map_put(&family->zombies, (uint64_t)pid, entry);
}

/* Forgets those that have been reaped, before their ids come round again. */
static void bury(struct family *family)
{
    struct map old = family->zombies;
    family->zombies = (struct map){0};
    size_t cursor = 0;
    for (const pid_t *pid; (pid = map_next(&old, &cursor));)
        family_mourn(family, *pid);
    map_free_all(&old);
}

/* 0 if it is hidden, or a container's stand-in. */
static pid_t read_newest(const struct family *family)
{
    char text[128];
    file_reread(family->loadavg, text, sizeof text);
    const char *last = strrchr(text, ' ');
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

static void offer(const struct family *family, const struct kin *kin, pid_t pid, pid_t parent,
                  bool fresh)
{
    if (pid != getpid() && !kin->is_watched(kin->context, pid) &&
        !map_get(&family->zombies, (uint64_t)pid) && kin->belongs(kin->context, pid, parent))
        kin->adopt(kin->context, pid, fresh);
}

static void scan(const struct family *family, const struct kin *kin, bool fresh)
{
    candidate_list all = {0};
    lookup_parents(&all);
    /* Once ids have wrapped round, a child can be listed before its parent. */
    for (size_t before = SIZE_MAX, watched = 0; watched != before;) {
        before = watched;
        watched = 0;
        VEC_EACH (process, all) {
            offer(family, kin, process->pid, process->parent, fresh);
            watched += kin->is_watched(kin->context, process->pid);
        }
    }
    VEC_FREE(all);
}

static void check(const struct family *family, const struct kin *kin, pid_t id)
{
    char text[STAT_SIZE];
    struct task_stat stat;
    if (!kin->is_watched(kin->context, id) &&
        file_read(text, sizeof text, "/proc/%d/task/%d/stat", id, id) > 0 &&
        parse_stat(text, &stat) && stat.exit_signal >= 0)
        offer(family, kin, id, stat.parent, true);
}

void family_look(struct family *family, const struct kin *kin, nanos now, bool fresh)
{
    if (now - family->buried_at >= SCAN_INTERVAL) {
        family->buried_at = now;
        bury(family);
    }
    pid_t newest = read_newest(family);
    /* An id is taken before its process shows in /proc, so each is looked at in two samples. */
    pid_t first = family->checked + 1;
    if (!newest || newest < family->newest || newest - family->checked > MAX_NEW_IDS) {
        /* Brief processes that are still alive are among the newest, and cannot wait for the list.
         */
        family->scan_wanted = true;
        first = newest > NEWEST_IDS ? newest - NEWEST_IDS + 1 : 1;
        family->newest = first - 1;
    }
    for (pid_t id = first; fresh && id <= newest; id++)
        check(family, kin, id);
    family->checked = family->newest;
    family->newest = newest;
    if (family->scan_wanted && now >= family->scan_due) {
        family->scan_wanted = false;
        family->scan_due = now + SCAN_INTERVAL;
        scan(family, kin, fresh);
    }
}
