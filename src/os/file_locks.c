#include "file_locks.h"

#include <stdio.h>
#include <string.h>

/* An OFD lock belongs to no process, and has -1 for its pid. */
struct lock_request {
    uint64_t inode;
    pid_t waiter, holder;
};

/* A lock is shown as "1: POSIX ADVISORY WRITE PID MAJOR:MINOR:INODE START END". Its waiters follow
 * in the same form, with "->" after the number. */
void file_locks_read(struct file_locks *locks, const char *path)
{
    enum { WORDS_BEFORE_PID = 4 };
    locks->blocked.len = 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char line[256];
    pid_t holder = 0;
    while (fgets(line, sizeof line, file)) {
        char *rest = NULL, *word = strtok_r(line, " ", &rest);
        bool waiting = rest && strstr(rest, "->");
        for (int skipped = 0; word && skipped < WORDS_BEFORE_PID + waiting; skipped++)
            word = strtok_r(NULL, " ", &rest);
        const char *file_id = word ? strtok_r(NULL, " ", &rest) : NULL;
        const char *last_colon = file_id ? strrchr(file_id, ':') : NULL;
        if (!last_colon)
            continue;
        pid_t pid = (pid_t)strtol(word, NULL, 10);
        if (waiting)
            VEC_PUSH(locks->blocked,
                     (struct lock_request){.inode = strtoull(last_colon + 1, NULL, 10),
                                           .waiter = pid,
                                           .holder = holder});
        else
            holder = pid;
    }
    fclose(file);
}

static struct related_task find_holder(const struct file_locks *locks, pid_t waiter, uint64_t inode)
{
    pid_t holder = 0;
    bool several = false;
    VEC_EACH (request, locks->blocked) {
        if (request->waiter != waiter || request->inode != inode)
            continue;
        several |= holder && holder != request->holder;
        holder = holder ? holder : request->holder;
    }
    if (holder <= 0)
        return (struct related_task){0};
    return (struct related_task){
        .task = task_of_process(holder), .role = ROLE_HOLDS, .certain = !several};
}

struct related_task file_locks_holder(const struct file_locks *locks, pid_t waiter, uint64_t inode)
{
    enum { OFD_WAITER = -1 };
    VEC_EACH (request, locks->blocked)
        if (request->waiter == waiter && request->inode == inode)
            return find_holder(locks, waiter, inode);
    return find_holder(locks, OFD_WAITER, inode);
}

void file_locks_free(struct file_locks *locks)
{
    VEC_FREE(locks->blocked);
}
