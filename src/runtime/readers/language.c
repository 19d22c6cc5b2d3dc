/* Keeps the readers of each process's languages attached. */
#include "live_host.h"
#include "runtime_ops.h"
#include "threadtop/base/file.h"
#include "threadtop/os/descriptor.h"

#include <errno.h>
#include <unistd.h>

/* A process may yet load a runtime, or finish starting one. So it is checked again, at intervals
 * that double. */
#define FIRST_RECHECK (50 * MILLISECOND)
#define MAX_RECHECK (10 * SECOND)
/* A runtime that has not started after this long counts as one that cannot be read. */
#define MAX_START (1500 * MILLISECOND)
/* Past MANY_PROCESSES, one that has not been read for this long is detached. */
#define UNUSED_LIFE (10 * SECOND)
#define SWEEP_INTERVAL SECOND

enum {
    MANY_PROCESSES = 256,
    MAX_TORN_READINGS = 4, /* of a process in a row; after that its tasks count as missing */
};

struct language_reader {
    const struct language_ops *ops;
    enum attach_result result;
    void *state;
    nanos first_tried;
    unsigned torn_readings;
    unsigned missing_sources; /* of its last reading of the process */
};

struct language_process {
    pid_t pid;
    uint64_t image;
    nanos used_at, check_at, recheck_interval;
    bool readable, denied; /* its memory */
    struct live_host live;
    VEC(struct language_reader) readers;
};

static void free_process(struct language_process *process)
{
    VEC_EACH (reader, process->readers)
        if (reader->result == ATTACH_OK)
            reader->ops->detach(reader->state);
    VEC_FREE(process->readers);
    free(process);
}

static void detach_all(struct language_readers *readers)
{
    size_t cursor = 0;
    for (struct language_process *process; (process = map_next(&readers->processes, &cursor));)
        free_process(process);
    map_free(&readers->processes);
}

void language_readers_free(struct language_readers *readers)
{
    detach_all(readers);
    if (readers->descriptors)
        descriptor_cache_free(readers->descriptors);
    free(readers->descriptors);
}

static struct language_process *find_process(const struct language_readers *readers,
                                             const struct target *target)
{
    return map_get(&readers->processes, (uint64_t)target->pid);
}

static void remove_process(struct language_readers *readers, struct language_process *process)
{
    map_remove(&readers->processes, (uint64_t)process->pid);
    free_process(process);
}

static void sweep(struct language_readers *readers, nanos now)
{
    if (now - readers->swept_at < SWEEP_INTERVAL)
        return;
    readers->swept_at = now;
    VEC(struct language_process *) dropped = {0};
    bool many = readers->processes.len > MANY_PROCESSES;
    size_t cursor = 0;
    for (struct language_process *process; (process = map_next(&readers->processes, &cursor));)
        if ((many && now - process->used_at > UNUSED_LIFE) || getpgid(process->pid) < 0)
            VEC_PUSH(dropped, process);
    VEC_EACH (process, dropped)
        remove_process(readers, *process);
    VEC_FREE(dropped);
}

static struct language_process *add_process(struct language_readers *readers,
                                            const struct target *target)
{
    sweep(readers, target->used_at);
    struct language_process *process = NEW(struct language_process);
    *process = (struct language_process){
        .pid = target->pid, .image = target->image, .recheck_interval = FIRST_RECHECK};
    map_put(&readers->processes, (uint64_t)process->pid, process);
    return process;
}

static struct language_reader *reader_of(struct language_process *process,
                                         const struct language_ops *ops)
{
    VEC_EACH (reader, process->readers)
        if (reader->ops == ops)
            return reader;
    VEC_PUSH(process->readers, (struct language_reader){.ops = ops,
                                                        .result = ATTACH_NOT_YET,
                                                        .first_tried = process->used_at});
    return &process->readers.at[process->readers.len - 1];
}

/* The poller learns whether memory may be read only from a thread that blocks. A denial may be
 * logged, so this is tried once. */
static bool may_read(struct language_process *process, struct target *target)
{
    if (!process->readable && !process->denied) {
        char text[16];
        ssize_t len =
            file_read(text, sizeof text, "/proc/%d/task/%d/syscall", target->pid, target->tid);
        process->readable = len > 0;
        process->denied = len == -EPERM;
    }
    target->may_read = process->readable;
    return process->readable;
}

static void try_to_attach(struct language_readers *readers, struct language_process *process,
                          struct target *target)
{
    struct modules *modules = &readers->unwinder->modules;
    nanos loading = modules->loading, began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct runtime_set runtimes = runtimes_detect(target);
    VEC_EACH (runtime, runtimes) {
        if (!(*runtime)->language || !may_read(process, target))
            continue;
        if (!process->readers.len)
            live_host_init(&process->live, readers, target);
        struct language_reader *reader = reader_of(process, (*runtime)->language);
        if (reader->result != ATTACH_NOT_YET && reader->result != ATTACH_ABSENT)
            continue;
        reader->result = reader->ops->attach(&process->live.host, &reader->state);
        modules->loading = loading + clock_read(CLOCK_THREAD_CPUTIME_ID) - began;
    }
    process->check_at = process->used_at + process->recheck_interval;
    if (process->recheck_interval < MAX_RECHECK)
        process->recheck_interval *= 2;
}

static struct language_status status_of(const struct language_process *process)
{
    struct language_status status = {
        .missing_sources = process->denied && !process->readable ? MISSING_SYSCALL_PTRACE : 0};
    VEC_EACH (reader, process->readers) {
        bool attached = reader->result == ATTACH_OK;
        bool starting =
            reader->result == ATTACH_NOT_YET && process->used_at - reader->first_tried < MAX_START;
        status.attached |= attached;
        status.starting |= starting;
        status.reads_process |= attached && reader->ops->read_process;
        if (attached && reader->torn_readings < MAX_TORN_READINGS)
            status.missing_sources |= reader->missing_sources;
        else if (!starting && reader->result != ATTACH_ABSENT)
            status.missing_sources |= reader->ops->missing_sources;
    }
    return status;
}

struct language_status languages_attach(struct language_readers *readers, struct target *target)
{
    /* Readers point into modules, some of which have then been dropped. */
    if (readers->recoveries != readers->unwinder->modules.recoveries)
        detach_all(readers);
    readers->recoveries = readers->unwinder->modules.recoveries;

    struct language_process *process = find_process(readers, target);
    if (process && process->image != target->image) {
        remove_process(readers, process);
        process = NULL;
    }
    if (!process)
        process = add_process(readers, target);
    process->used_at = target->used_at;
    process->live.target = target;
    process->readable |= target->may_read;
    target->may_read = process->readable;
    if (process->used_at >= process->check_at)
        try_to_attach(readers, process, target);
    return status_of(process);
}

enum reading_result languages_read_thread(struct language_readers *readers,
                                          const struct target *target,
                                          const struct thread_query *query,
                                          struct thread_reading *reading)
{
    enum reading_result result = READING_NATIVE;
    VEC_EACH (reader, find_process(readers, target)->readers) {
        if (reader->result != ATTACH_OK || result != READING_NATIVE)
            continue;
        *reading = (struct thread_reading){0};
        result = reader->ops->read_thread(reader->state, query, reading);
    }
    return result;
}

void process_reading_free(struct process_reading *reading)
{
    if (!reading)
        return;
    VEC_FREE(reading->groups);
    arena_free(&reading->arena);
    free(reading);
}

struct process_reading *languages_read_process(struct language_readers *readers,
                                               const struct target *target, bool thorough)
{
    struct process_reading *reading = NEW(struct process_reading);
    reading->thorough = thorough;
    reading->sample.gc_pause = -1;
    bool whole = true;
    VEC_EACH (reader, find_process(readers, target)->readers) {
        if (reader->result != ATTACH_OK || !reader->ops->read_process || !whole)
            continue;
        whole = reader->ops->read_process(reader->state, reading);
        reader->torn_readings = whole ? 0 : reader->torn_readings + 1;
        if (whole)
            reader->missing_sources = reading->missing_sources;
    }
    if (!whole) {
        process_reading_free(reading);
        return NULL;
    }
    reading->sample.pid = target->pid;
    VEC_EACH (group, reading->groups)
        group->pid = target->pid;
    return reading;
}
