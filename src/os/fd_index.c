#include "fd_index.h"

#include "threadtop/base/file.h"
#include "threadtop/base/map.h"
#include "threadtop/base/token_bucket.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The budget for scans, in seconds of CPU time. */
#define SCAN_SHARE 0.002
#define SCAN_BURST 0.1
#define SCAN_RESERVE (SCAN_BURST / 2)
/* One search stops after this much, so that other look-ups get their turn. */
#define MAX_SEARCH_CPU (30 * MILLISECOND)
/* The list of processes is reused for this long. */
#define LIST_LIFETIME (200 * MILLISECOND)
/* A descriptor can also be sent over a socket, and a FIFO opened by name. So a scan of this age is
 * repeated if the budget allows. */
#define SCAN_LIFETIME (60 * SECOND)

enum { MAX_LINKS = 100000 }; /* read in one search */

struct indexed_fd {
    uint64_t link; /* its hash */
    int fd;
    mode_t mode; /* of the link; 0 until a search has read it */
};

struct indexed_process {
    pid_t pid;
    nanos listed_at;
    nanos scanned_at;           /* 0 if it has not been */
    VEC(struct indexed_fd) fds; /* sorted by link, then by number */
};

struct fd_index {
    struct map by_pid;
    VEC(struct indexed_process *) processes; /* in order of id, as /proc lists them */
    nanos listed_at;
    long last_pid; /* that the kernel had given out by then */
    struct token_bucket budget;
};

struct search {
    struct fd_index *index;
    const struct fd_query *query;
    uint64_t link;
    nanos now;
    nanos cpu_at_start; /* of the part that counts against the budget */
    int links_left;
    struct openers found;
    size_t others; /* of those, not counting query->near */
};

struct fd_index *fd_index_new(void)
{
    struct fd_index *index = NEW(struct fd_index);
    index->budget = (struct token_bucket){
        .rate = SCAN_SHARE, .capacity = SCAN_BURST, .max_debt = SCAN_BURST, .tokens = SCAN_BURST};
    return index;
}

void fd_index_free(struct fd_index *index)
{
    if (!index)
        return;
    VEC_EACH (process, index->processes)
        VEC_FREE((*process)->fds);
    VEC_FREE(index->processes);
    map_free_all(&index->by_pid);
    free(index);
}

/* The last field of /proc/loadavg; 0 if it cannot be read. */
static long read_last_pid(void)
{
    char text[128];
    file_read(text, sizeof text, "/proc/loadavg");
    const char *field = strrchr(text, ' ');
    return field ? strtol(field, NULL, 10) : 0;
}

static void note_process(struct fd_index *index, pid_t pid, nanos now)
{
    struct indexed_process *process = map_get(&index->by_pid, (uint64_t)pid);
    if (!process) {
        process = NEW(struct indexed_process);
        process->pid = pid;
        map_put(&index->by_pid, (uint64_t)pid, process);
        VEC_PUSH(index->processes, process);
    }
    process->listed_at = now;
}

static int compare_pids(const void *a, const void *b)
{
    return ORDER((*(struct indexed_process *const *)a)->pid,
                 (*(struct indexed_process *const *)b)->pid);
}

static void drop_unlisted(struct fd_index *index)
{
    size_t kept = 0;
    VEC_EACH (entry, index->processes) {
        struct indexed_process *process = *entry;
        if (process->listed_at == index->listed_at) {
            index->processes.at[kept++] = process;
            continue;
        }
        map_remove(&index->by_pid, (uint64_t)process->pid);
        VEC_FREE(process->fds);
        free(process);
    }
    index->processes.len = kept;
}

static void list_processes(struct fd_index *index, const struct fd_query *query, nanos now)
{
    bool predates_object = index->listed_at < query->since;
    if (!predates_object && now - index->listed_at < LIST_LIFETIME)
        return;
    long last_pid = read_last_pid();
    bool no_forks = last_pid && last_pid == index->last_pid;
    DIR *listing = no_forks && !predates_object ? NULL : opendir("/proc");
    if (!listing)
        return;
    for (struct dirent *entry; (entry = readdir(listing));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            note_process(index, pid, now);
    }
    closedir(listing);
    index->listed_at = now;
    index->last_pid = last_pid;
    drop_unlisted(index);
    VEC_SORT(index->processes, compare_pids);
}

/* 0 if it cannot be read. */
static uint64_t hash_link(int dir, const char *path)
{
    char link[PATH_MAX];
    ssize_t len = readlinkat(dir, path, link, sizeof link - 1);
    if (len <= 0)
        return 0;
    link[len] = '\0';
    return hash_text(0, link);
}

static int compare_fds(const void *left, const void *right)
{
    const struct indexed_fd *a = left, *b = right;
    return a->link != b->link ? ORDER(a->link, b->link) : ORDER(a->fd, b->fd);
}

static void scan(struct search *search, struct indexed_process *process)
{
    process->scanned_at = search->now;
    process->fds.len = 0;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd", process->pid);
    DIR *listing = opendir(path);
    if (!listing)
        return;
    for (struct dirent *entry; process->fds.len < MAX_LINKS && (entry = readdir(listing));) {
        uint64_t link = *entry->d_name == '.' ? 0 : hash_link(dirfd(listing), entry->d_name);
        if (link)
            VEC_PUSH(process->fds,
                     (struct indexed_fd){.link = link, .fd = (int)strtol(entry->d_name, NULL, 10)});
        search->links_left--;
    }
    closedir(listing);
    VEC_SORT(process->fds, compare_fds);
}

/* The position of the first descriptor with this link; fds.len if there is none. */
static size_t find_link(const struct indexed_process *process, uint64_t link)
{
    size_t low = 0;
    for (size_t high = process->fds.len; low < high;) {
        size_t middle = (low + high) / 2;
        if (process->fds.at[middle].link < link)
            low = middle + 1;
        else
            high = middle;
    }
    return low < process->fds.len && process->fds.at[low].link == link ? low : process->fds.len;
}

nanos fd_index_open_by(const struct fd_index *index, pid_t pid, const char *link)
{
    const struct indexed_process *process = map_get(&index->by_pid, (uint64_t)pid);
    bool seen = process && find_link(process, hash_text(0, link)) < process->fds.len;
    return seen ? process->scanned_at : clock_now();
}

enum { NOT_OPEN = -1, SCAN_OUTDATED = -2 };

/* Checks the scanned descriptors against /proc, and returns the first that has the right access
 * mode. The permission bits of its link show that. One with the wrong mode is checked only once,
 * since hundreds of waiters may share the other end. */
static int check_descriptors(const struct search *search, struct indexed_process *process)
{
    for (size_t i = find_link(process, search->link);
         i < process->fds.len && process->fds.at[i].link == search->link; i++) {
        struct indexed_fd *entry = &process->fds.at[i];
        if (entry->mode && !(entry->mode & search->query->access))
            continue;
        char path[64];
        struct stat status;
        snprintf(path, sizeof path, "/proc/%d/fd/%d", process->pid, entry->fd);
        if (hash_link(AT_FDCWD, path) != search->link || lstat(path, &status))
            return SCAN_OUTDATED;
        entry->mode = status.st_mode;
        if (entry->mode & search->query->access)
            return entry->fd;
    }
    return NOT_OPEN;
}

static nanos cpu_used(const struct search *search)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID) - search->cpu_at_start;
}

static bool is_within_budget(const struct search *search, double reserve)
{
    double level = token_bucket_level(&search->index->budget, search->now) - reserve;
    if (level <= 0 || search->links_left <= 0)
        return false;
    nanos used = cpu_used(search);
    return used < MAX_SEARCH_CPU && seconds_of(used) < level;
}

static bool is_exempt(const struct search *search)
{
    return search->query->needs_one && !search->others;
}

static bool may_scan(const struct search *search)
{
    return is_exempt(search) ? search->links_left > 0
                             : is_within_budget(search, search->query->urgent ? 0 : SCAN_RESERVE);
}

static void visit(struct search *search, struct indexed_process *process)
{
    bool is_start = process->pid == search->query->near;
    bool current = process->scanned_at && process->scanned_at >= search->query->since;
    int fd = current ? check_descriptors(search, process) : SCAN_OUTDATED;
    bool aged = search->now - process->scanned_at > SCAN_LIFETIME;
    if (fd == SCAN_OUTDATED ? may_scan(search) : aged && is_within_budget(search, SCAN_RESERVE)) {
        scan(search, process);
        fd = check_descriptors(search, process);
    }
    if (fd == SCAN_OUTDATED)
        search->found.complete = false;
    if (fd < 0)
        return;
    search->found.at[search->found.len++] = (struct opener){.pid = process->pid, .fd = fd};
    if (is_exempt(search))
        search->cpu_at_start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    search->others += !is_start;
}

/* The stages of a pipeline have nearly the same id. */
static void visit_nearest_first(struct search *search)
{
    struct indexed_process **all = search->index->processes.at;
    size_t count = search->index->processes.len, above = 0;
    pid_t near = search->query->near, own = getpid();
    while (above < count && all[above]->pid < near)
        above++;
    for (size_t below = above; below > 0 || above < count;) {
        if (search->others == MAX_OPENERS) {
            search->found.complete = false;
            return;
        }
        bool up = !below || (above < count && all[above]->pid - near <= near - all[below - 1]->pid);
        struct indexed_process *process = up ? all[above++] : all[--below];
        if (process->pid != own || own == near)
            visit(search, process);
    }
}

struct openers fd_index_search(struct fd_index *index, const struct fd_query *query)
{
    struct search search = {.index = index,
                            .query = query,
                            .link = hash_text(0, query->link),
                            .now = clock_now(),
                            .cpu_at_start = clock_read(CLOCK_THREAD_CPUTIME_ID),
                            .links_left = MAX_LINKS,
                            .found.complete = true};
    if (!may_scan(&search) && index->listed_at < query->since)
        return (struct openers){0};
    list_processes(index, query, search.now);
    visit_nearest_first(&search);
    if (!is_exempt(&search) && search.links_left < MAX_LINKS)
        token_bucket_spend(&index->budget, search.now, seconds_of(cpu_used(&search)));
    return search.found;
}
