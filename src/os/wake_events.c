#include "threadtop/os/wake_events.h"

#include "threadtop/base/file.h"
#include "threadtop/base/map.h"
#include "threadtop/os/perf_ring.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

#define FORMAT_FILE "events/sched/sched_waking/format"
#define INITIAL_PID_NAMESPACE 0xeffffffcU /* its inode: PROC_PID_INIT_INO */

enum {
    FORMAT_SIZE = 4096,
    MAX_RING_BYTES = 128 * 1024, /* about 1,800 records */
    MIN_RING_BYTES = 16 * 1024,
    ALL_RINGS_BYTES = 2 * 1024 * 1024,
    MAX_KNOWN_IDS = 100000,
};

/* Where the fields are in the tracepoint's raw data. */
struct format {
    int id;
    size_t flags, waker, woken;
};

/* A PERF_RECORD_SAMPLE up to the raw data. */
struct __attribute__((packed)) sample_prefix {
    struct perf_event_header header;
    uint32_t pid, tid;
    uint64_t time;
    uint32_t raw_size;
};

struct wake_events {
    struct format format;
    VEC(struct pollfd) fds; /* one for each ring, and room for one more */
    VEC(struct perf_ring) rings;
    perf_record record;
    /* The raw data has the host's ids. In a container, ours are learnt from each thread's wakes of
     * others, which have both. */
    bool in_container;
    struct map own_ids;
};

/* A mount that is attached nowhere, so that no other process sees it. */
static int mount_tracefs(void)
{
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    int root = syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0)
                   ? -1
                   : (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    close(context);
    return root;
}

static ssize_t read_format(char *text, size_t size)
{
    ssize_t len = file_read(text, size, "/sys/kernel/tracing/" FORMAT_FILE);
    int root = len == -ENOENT ? mount_tracefs() : -1;
    if (root < 0)
        return len;
    len = file_read(text, size, "/proc/self/fd/%d/" FORMAT_FILE, root);
    close(root);
    return len;
}

static bool find_field(struct tep_event *event, const char *name, int size, size_t *offset)
{
    const struct tep_format_field *field = tep_find_any_field(event, name);
    *offset = field ? (size_t)field->offset : 0;
    return field && field->size == size;
}

static bool find_format(struct format *format)
{
    char text[FORMAT_SIZE];
    ssize_t len = read_format(text, sizeof text);
    if (len <= 0)
        return false;
    struct tep_handle *parser = tep_alloc();
    struct tep_event *event = NULL;
    bool found = parser && !tep_parse_format(parser, &event, text, (size_t)len, "sched") &&
                 find_field(event, "common_flags", 1, &format->flags) &&
                 find_field(event, "common_pid", sizeof(pid_t), &format->waker) &&
                 find_field(event, "pid", sizeof(pid_t), &format->woken);
    format->id = found ? event->id : 0;
    tep_free(parser);
    return found;
}

/* An offline CPU is left out. */
static bool open_cpu(struct wake_events *events, int cpu, size_t bytes)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_TRACEPOINT,
        .config = (uint64_t)events->format.id,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
        .disabled = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .watermark = true, /* with no size given, at half of the ring */
    };
    int fd = perf_open(&attributes, -1, cpu);
    if (fd < 0)
        return errno == ENODEV;
    struct perf_ring ring;
    if (!perf_ring_map(&ring, fd, bytes, MIN_RING_BYTES)) {
        close(fd);
        return false;
    }
    VEC_PUSH(events->rings, ring);
    VEC_PUSH(events->fds, (struct pollfd){.fd = fd, .events = POLLIN});
    return true;
}

void wake_events_rest(struct wake_events *events)
{
    VEC_EACH (ring, events->rings)
        perf_ring_unmap(ring);
    VEC_EACH (fd, events->fds)
        close(fd->fd);
    events->rings.len = events->fds.len = 0;
}

static bool open_all_cpus(struct wake_events *events)
{
    int cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
    size_t bytes = MAX_RING_BYTES;
    while (bytes > MIN_RING_BYTES && bytes > (size_t)sysconf(_SC_PAGESIZE) &&
           bytes * (size_t)cpus > ALL_RINGS_BYTES)
        bytes /= 2;
    bool good = true;
    for (int cpu = 0; good && cpu < cpus; cpu++)
        good = open_cpu(events, cpu, bytes);
    if (!good)
        wake_events_rest(events);
    return events->rings.len > 0;
}

struct wake_events *wake_events_open(void)
{
    struct wake_events *events = NEW(struct wake_events);
    if (!find_format(&events->format) || !open_all_cpus(events)) {
        wake_events_close(events);
        return NULL;
    }
    struct stat own;
    events->in_container = !stat("/proc/self/ns/pid", &own) && own.st_ino != INITIAL_PID_NAMESPACE;
    return events;
}

void wake_events_close(struct wake_events *events)
{
    wake_events_rest(events);
    VEC_FREE(events->rings);
    VEC_FREE(events->fds);
    VEC_FREE(events->record);
    map_free_all(&events->own_ids);
    free(events);
}

static void learn_id(struct wake_events *events, pid_t host, pid_t own)
{
    if (events->own_ids.len >= MAX_KNOWN_IDS)
        map_free_all(&events->own_ids);
    pid_t *known = map_get(&events->own_ids, (uint64_t)host);
    if (!known)
        map_put(&events->own_ids, (uint64_t)host, known = NEW(pid_t));
    *known = own;
}

/* The woken thread still has the host's id. */
static bool parse_record(struct wake_events *events, struct wake_event *event)
{
    const struct format *format = &events->format;
    struct sample_prefix prefix;
    size_t last = format->woken > format->waker ? format->woken : format->waker;
    if (events->record.len < sizeof prefix + last + sizeof(pid_t) ||
        events->record.len <= sizeof prefix + format->flags)
        return false;
    memcpy(&prefix, events->record.at, sizeof prefix);
    const uint8_t *raw = events->record.at + sizeof prefix;
    *event = (struct wake_event){.time = (nanos)prefix.time};
    memcpy(&event->tid, raw + format->woken, sizeof event->tid);
    if (events->in_container && (pid_t)prefix.tid > 0) {
        pid_t host = 0;
        memcpy(&host, raw + format->waker, sizeof host);
        learn_id(events, host, (pid_t)prefix.tid);
    }
    if (raw[format->flags] & TRACE_FLAG_HARDIRQ) {
        event->kind = WAKER_HARD_INTERRUPT;
    } else if (raw[format->flags] & TRACE_FLAG_SOFTIRQ) {
        event->kind = WAKER_SOFT_INTERRUPT;
    } else if ((pid_t)prefix.tid > 0 && (pid_t)prefix.pid > 0) { /* -1 once it has been reaped */
        event->waker = (pid_t)prefix.tid;
        event->waker_pid = (pid_t)prefix.pid;
    }
    return true;
}

static int compare_times(const void *left, const void *right)
{
    return ORDER(((const struct wake_event *)left)->time, ((const struct wake_event *)right)->time);
}

static void drain(struct wake_events *events, wake_event_list *list)
{
    list->len = 0;
    VEC_EACH (ring, events->rings) {
        perf_ring_begin(ring);
        struct wake_event event;
        while (perf_ring_next_sample(ring, &events->record))
            if (parse_record(events, &event))
                VEC_PUSH(*list, event);
    }
    VEC_SORT(*list, compare_times);
    if (!events->in_container)
        return;
    VEC_EACH (event, *list) {
        const pid_t *own = map_get(&events->own_ids, (uint64_t)event->tid);
        event->tid = own ? *own : 0;
    }
}

void wake_events_trace(struct wake_events *events, nanos duration, int stop_fd,
                       wake_event_list *list)
{
    /* If that fails, as for want of locked memory, the turn passes with no events. */
    if (!events->rings.len)
        open_all_cpus(events);
    size_t count = events->fds.len;
    struct pollfd *fds = VEC_RESERVE(events->fds, count + 1);
    fds[count] = (struct pollfd){.fd = stop_fd, .events = POLLIN};
    /* A ring may have signalled since the last turn ended. */
    poll(fds, count, 0);
    for (size_t i = 0; i < count; i++)
        ioctl(fds[i].fd, PERF_EVENT_IOC_ENABLE, 0);
    poll(fds, count + 1, (int)(duration / MILLISECOND));
    for (size_t i = 0; i < count; i++)
        ioctl(fds[i].fd, PERF_EVENT_IOC_DISABLE, 0);
    drain(events, list);
}
