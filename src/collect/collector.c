#include "threadtop/collect/collector.h"

#include "child_tracker.h"
#include "delegation.h"
#include "process.h"
#include "threadtop/base/file.h"
#include "threadtop/collect/orphans.h"
#include "threadtop/os/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define MACHINE_INTERVAL (2 * SECOND)
#define FIRST_MACHINE_INTERVAL (250 * MILLISECOND)
/* A sample that takes longer than this was interrupted, as by a stop of threadtop itself. */
#define LONGEST_READING (500 * MILLISECOND)

enum {
    /* Each held descriptor pins about 4.4 kB of kernel memory, so this bounds that at 70 MB. */
    MAX_HELD_FDS = 16000,
    /* For directories, the terminal, output, libraries and files opened for a single read. */
    RESERVED_FDS = 48,
    MIN_SHRUNK_CAPACITY = 1000,
    SHRINK_RATIO = 8,
};

/* A process that was named, and not found as a descendant. */
struct named_process {
    struct process *process;
    struct delegation delegation;
    bool followed; /* its descendants are watched */
};

struct collector {
    struct reader reader;
    struct machine machine;
    nanos machine_due;
    enum following following;
    enum children children;
    bool started; /* a child that is found from now on is new */
    struct child_tracker tracker;
    struct orphans orphans;
    nanos interval; /* since the previous sample */
    struct map by_pid;
    struct map named;                /* struct named_process by id, until it ends */
    VEC(struct process *) processes; /* parents before their children */
    VEC(struct process *) ended;     /* the current sample still points into these */
    struct sample sample;
};

static int claim_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit))
        return 0;
    rlim_t wanted = MAX_HELD_FDS + RESERVED_FDS;
    struct rlimit raised = {limit.rlim_max < wanted ? limit.rlim_max : wanted, limit.rlim_max};
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    int count = (int)(limit.rlim_cur < wanted ? limit.rlim_cur : wanted);
    /* Grow the descriptor table now: once threadtop has threads, each doubling of it waits for an
     * RCU grace period. */
    int last = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, count - 1);
    if (last >= 0)
        close(last);
    return count - RESERVED_FDS;
}

static bool is_mounted(const struct procfs *procfs)
{
    int fd = procfs->open(procfs->context, PROCFS_ROOT, "self/task");
    if (fd >= 0)
        procfs->close(procfs->context, fd);
    return fd != -ENOENT && fd != -EACCES;
}

struct collector *collector_new_on(const struct procfs *procfs, enum following following,
                                   struct error *error)
{
    if (!is_mounted(procfs)) {
        error_format(error, "/proc is not mounted, or belongs to another PID namespace");
        return NULL;
    }
    struct collector *collector = NEW(struct collector);
    struct reader *reader = &collector->reader;
    reader->procfs = procfs;
    /* schedstat may be absent, or on old kernels all zeros. */
    char text[128];
    struct counters own = {0};
    procfs_read_file(procfs, text, sizeof text, "self/schedstat");
    reader->no_schedstat = !parse_schedstat(text, &own) || !own.switches;
    reader->spare_fds = claim_descriptors();
    reader->clock_tick = SECOND / sysconf(_SC_CLK_TCK);
    file_read(reader->tickless, sizeof reader->tickless, "%s/sys/devices/system/cpu/nohz_full",
              procfs->root);
    machine_open(&collector->machine);
    collector->following = following;
    collector->children = following == FOLLOW_ALWAYS ? CHILDREN_REQUESTED : CHILDREN_IGNORED;
    child_tracker_open(&collector->tracker, procfs);
    return collector;
}

struct collector *collector_new(enum following following, struct error *error)
{
    return collector_new_on(&kernel_procfs, following, error);
}

static void free_ended(struct collector *collector)
{
    VEC_EACH (process, collector->ended)
        process_free(*process);
    collector->ended.len = 0;
}

static void forget_named(struct collector *collector, pid_t pid)
{
    struct named_process *named = map_get(&collector->named, (uint64_t)pid);
    if (!named)
        return;
    map_remove(&collector->named, (uint64_t)pid);
    delegation_free(&named->delegation);
    free(named);
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    free_ended(collector);
    VEC_EACH (process, collector->processes) {
        forget_named(collector, process_id(*process));
        process_free(*process);
    }
    map_free(&collector->named);
    VEC_FREE(collector->processes);
    VEC_FREE(collector->ended);
    sample_free(&collector->sample);
    child_tracker_close(&collector->tracker);
    map_free(&collector->by_pid);
    machine_close(&collector->machine);
    strings_free(&collector->reader.symbols);
    free(collector);
}

static struct process *add(struct collector *collector, pid_t pid, enum event first,
                           struct error *error)
{
    struct process *process = map_get(&collector->by_pid, (uint64_t)pid);
    if (process)
        return process;
    process = process_new(&collector->reader, pid, first, error);
    if (!process)
        return NULL;
    VEC_PUSH(collector->processes, process);
    map_put(&collector->by_pid, (uint64_t)pid, process);
    collector->started |= first == EVENT_BORN;
    return process;
}

bool collector_add(struct collector *collector, pid_t pid, enum event first, struct error *error)
{
    struct process *process = add(collector, pid, first, error);
    if (!process)
        return false;
    if (!map_get(&collector->named, (uint64_t)pid)) {
        struct named_process *named = NEW(struct named_process);
        named->process = process;
        named->followed = collector->following == FOLLOW_ALWAYS;
        map_put(&collector->named, (uint64_t)pid, named);
    }
    if (first == EVENT_BORN)
        orphans_open(&collector->orphans, pid);
    else if (process_is_zombie(process))
        return FAIL(error, "process %d has exited and is a zombie", pid);
    return true;
}

void collector_activate_thread(struct collector *collector, pid_t tid)
{
    VEC_EACH (process, collector->processes)
        process_activate_thread(*process, tid);
}

void collector_set_own_child(struct collector *collector, pid_t pid)
{
    collector->orphans.own_child = pid;
}

bool collector_has_targets(const struct collector *collector)
{
    return collector->following == FOLLOW_ALWAYS ? collector->processes.len > 0
                                                 : collector->named.len > 0;
}

static bool is_watched(void *context, pid_t pid)
{
    return map_get(&((struct collector *)context)->by_pid, (uint64_t)pid);
}

static struct process *watched(const struct collector *collector, pid_t pid)
{
    return map_get(&collector->by_pid, (uint64_t)pid);
}

/* The process with this id, if it is under watch and so are its children; else NULL. */
static struct process *followed(const struct collector *collector, pid_t pid)
{
    const struct named_process *named = map_get(&collector->named, (uint64_t)pid);
    return named && !named->followed ? NULL : watched(collector, pid);
}

static bool belongs(void *context, pid_t pid, pid_t parent)
{
    const struct collector *collector = context;
    return followed(collector, parent) || orphans_include(&collector->orphans, pid, parent);
}

/* A child that cannot be read has most likely exited. Its time is then counted through its
 * parent. */
static void adopt(void *context, pid_t pid, bool born)
{
    struct collector *collector = context;
    struct process *child =
        add(collector, pid, born ? EVENT_BORN : EVENT_FOUND, &(struct error){0});
    struct process *parent = child ? watched(collector, process_parent(child)) : NULL;
    if (parent && born)
        process_record_birth(child, parent, collector->interval);
}

/* Works out the CPU time of the children and orphans that no sample has shown. */
static void account_for_children(struct collector *collector)
{
    for (size_t i = collector->ended.len; i-- > 0;) {
        const struct process *child = collector->ended.at[i];
        struct process *parent = followed(collector, process_parent(child));
        if (parent)
            process_credit_parent(child, parent);
        else if (orphans_include(&collector->orphans, process_id(child), process_parent(child)))
            collector->orphans.time.accounted += process_seen_cpu(child);
        child_tracker_mark_zombie(&collector->tracker, process_id(child));
    }
    orphans_reap(&collector->orphans, is_watched, collector);
    child_time_update(&collector->orphans.time, collector->orphans.reaped);
    VEC_EACH (entry, collector->sample.processes) {
        struct process *process = followed(collector, entry->pid);
        if (process)
            process_count_reaped_children(process);
    }
}

/* Adds that time to their parent's, or for orphans to the command's. It stays in the sum once
 * children are no longer followed, since a process's CPU time must not go back. */
static void add_unseen_children(struct collector *collector)
{
    VEC_EACH (entry, collector->sample.processes) {
        entry->cpu += process_unseen_children(watched(collector, entry->pid));
        if (entry->pid == collector->orphans.command)
            entry->cpu += collector->orphans.time.unseen;
    }
}

static void start_following(struct collector *collector, struct named_process *named)
{
    named->followed = true;
    process_skip_past_children(named->process);
    collector->started = false;
    child_tracker_request_scan(&collector->tracker);
}

bool collector_follows_children(const struct collector *collector)
{
    return collector->children != CHILDREN_IGNORED;
}

bool collector_toggle_children(struct collector *collector)
{
    if (!collector->named.len)
        return false;
    bool follow = !collector_follows_children(collector);
    collector->following = follow ? FOLLOW_ALWAYS : FOLLOW_NEVER;
    collector->children = follow ? CHILDREN_REQUESTED : CHILDREN_IGNORED;
    collector->orphans.time.accounted = collector->orphans.reaped;
    size_t cursor = 0;
    for (struct named_process *named; (named = map_next(&collector->named, &cursor));) {
        if (follow)
            start_following(collector, named);
        else
            named->followed = false;
    }
    return true;
}

/* Once a process is followed it stays so, or a script would lose its rows between two commands. */
static void detect_delegation(struct collector *collector)
{
    size_t cursor = 0;
    for (struct named_process *named; (named = map_next(&collector->named, &cursor));) {
        if (named->followed || !process_delegates(named->process, &named->delegation))
            continue;
        start_following(collector, named);
        collector->children = CHILDREN_DETECTED;
    }
}

void collector_find_children(struct collector *collector)
{
    if (collector->following == FOLLOW_IF_DELEGATING)
        detect_delegation(collector);
    if (collector_follows_children(collector))
        child_tracker_poll(
            &collector->tracker,
            &(struct child_callbacks){
                .is_watched = is_watched, .belongs = belongs, .adopt = adopt, .context = collector},
            collector->reader.now, collector->started);
    collector->started = true;
    collector->sample.children = collector->children;
}

/* After an interruption, the counters hold more time than had passed by the sample's timestamp. So
 * the timestamp is moved on, and they are read again. */
static void read_processes(struct collector *collector, nanos began, bool thorough)
{
    VEC_EACH (process, collector->processes)
        process_read(*process, thorough);
    nanos took = clock_now() - began;
    if (took <= LONGEST_READING)
        return;
    collector->reader.now += took;
    collector->sample.time = collector->reader.now;
    VEC_EACH (process, collector->processes)
        process_read(*process, false);
}

static void count_cpus(struct collector *collector)
{
    cpu_set_t all;
    CPU_ZERO(&all);
    VEC_EACH (entry, collector->sample.processes)
        process_add_cpus(map_get(&collector->by_pid, (uint64_t)entry->pid), &all);
    int count = CPU_COUNT(&all);
    VEC_EACH (entry, collector->sample.processes)
        entry->cpus = count;
}

/* Adds the process to the sample, and returns whether it stays under watch. */
static bool report_process(struct collector *collector, struct process *process, bool thorough)
{
    if (!process_report(process, &collector->sample, thorough))
        return false;
    if (collector_follows_children(collector) ||
        map_get(&collector->named, (uint64_t)process_id(process)))
        return true;
    process_drop(process, &collector->sample);
    return false;
}

struct sample *collector_sample(struct collector *collector, nanos time, bool thorough)
{
    nanos began = clock_now();
    free_ended(collector);
    struct sample *sample = &collector->sample;
    collector->interval = time - sample->time;
    int cpu = sched_getcpu();
    sample->time = time;
    sample->cpu = cpu < 0 ? 0 : cpu;
    collector->reader.now = time;
    collector->reader.cpu = sample->cpu;
    /* The first sample lists every thread, and the rest need far less room. */
    if (sample->threads.len < sample->threads.cap / SHRINK_RATIO &&
        sample->threads.cap > MIN_SHRUNK_CAPACITY)
        VEC_FREE(sample->threads);
    sample->processes.len = 0;
    sample->threads.len = 0;

    collector_find_children(collector);
    read_processes(collector, began, thorough);
    size_t kept = 0;
    VEC_EACH (process, collector->processes) {
        if (report_process(collector, *process, thorough))
            collector->processes.at[kept++] = *process;
        else
            VEC_PUSH(collector->ended, *process);
    }
    collector->processes.len = kept;
    count_cpus(collector);
    if (collector_follows_children(collector))
        account_for_children(collector);
    else
        orphans_reap(&collector->orphans, NULL, NULL);
    add_unseen_children(collector);
    VEC_EACH (process, collector->ended) {
        map_remove(&collector->by_pid, (uint64_t)process_id(*process));
        forget_named(collector, process_id(*process));
    }

    sample->machine = (struct machine_sample){0};
    if (time >= collector->machine_due || thorough || !kept) {
        sample->machine = machine_read(&collector->machine);
        /* The first readings come early, so that the first screens have a figure. */
        collector->machine_due =
            time + (time < MACHINE_INTERVAL ? FIRST_MACHINE_INTERVAL + time : MACHINE_INTERVAL);
    }
    sample->wall = (time_t)(clock_read(CLOCK_REALTIME) / SECOND);
    return sample;
}

bool collector_kernel_stack(pid_t pid, pid_t tid, char *text, size_t size)
{
    if (procfs_read_file(&kernel_procfs, text, size, "%d/task/%d/stack", pid, tid) < 0)
        return false;
    char *out = text;
    for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        line = parse_kernel_frame(line);
        size_t len = strlen(line);
        memmove(out, line, len);
        out[len] = '\n';
        out += len + 1;
    }
    *out = '\0';
    return true;
}
