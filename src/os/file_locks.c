#include "file_locks.h"

#include "threadtop/base/file.h"

#include <stdio.h>
#include <string.h>

/* An OFD lock belongs to no process, and has -1 for its pid. */
struct lock_request {
    uint64_t inode;
    pid_t waiter, holder;
};

struct lock_line {
    bool waiting;
    pid_t pid;
    uint64_t inode;
};

/* A lock is shown as "1: POSIX ADVISORY WRITE PID MAJOR:MINOR:INODE START END". Its waiters follow
 * in the same form, with "->" after the number. This overwrites the text. */
static bool parse_line(char *text, struct lock_line *line)
{
    enum { WORDS_BEFORE_PID = 4 };
    char *rest = NULL, *word = strtok_r(text, " ", &rest);
    line->waiting = rest && strstr(rest, "->");
    for (int skipped = 0; word && skipped < WORDS_BEFORE_PID + line->waiting; skipped++)
        word = strtok_r(NULL, " ", &rest);
    const char *file_id = word ? strtok_r(NULL, " ", &rest) : NULL;
    const char *last_colon = file_id ? strrchr(file_id, ':') : NULL;
    if (!last_colon)
        return false;
    line->pid = (pid_t)strtol(word, NULL, 10);
    line->inode = strtoull(last_colon + 1, NULL, 10);
    return true;
}

void file_locks_read(struct file_locks *locks, const char *path)
{
    locks->blocked.len = 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    char text[256];
    pid_t holder = 0;
    while (fgets(text, sizeof text, file)) {
        struct lock_line line;
        if (!parse_line(text, &line))
            continue;
        if (line.waiting)
            VEC_PUSH(
                locks->blocked,
                (struct lock_request){.inode = line.inode, .waiter = line.pid, .holder = holder});
        else
            holder = line.pid;
    }
    fclose(file);
}

/* fdinfo has a line of the same form for each lock, after "lock:". */
bool file_locks_carries_flock(pid_t pid, int fd, pid_t taker)
{
    char text[512];
    file_read(text, sizeof text, "/proc/%d/fdinfo/%d", pid, fd);
    char *rest = NULL;
    struct lock_line line;
    for (char *at = strtok_r(text, "\n", &rest); at; at = strtok_r(NULL, "\n", &rest))
        if (strstr(at, "FLOCK"))
            return parse_line(at, &line) && line.pid == taker;
    return false;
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
