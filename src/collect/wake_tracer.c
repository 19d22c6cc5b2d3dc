#include "threadtop/collect/wake_tracer.h"

#include "threadtop/base/file.h"
#include "threadtop/base/map.h"
#include "threadtop/base/thread.h"
#include "threadtop/os/wake_events.h"

#include <math.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The first turn is short, so that the first screens have wakers. */
#define FIRST_TURN (300 * MILLISECOND)
#define LONGEST_TURN SECOND
/* While it is traced, a wake-up costs its waker about this long, whichever process that is in. All
 * of them together may lose WAKERS_SHARE of one CPU, and the tracer may use OWN_SHARE. */
#define COST_OF_A_WAKE 1000
#define WAKERS_SHARE 0.002
#define OWN_SHARE 0.0003

/* The sums of one turn. Until they are taken, `age` is the time of the last wake-up. */
typedef VEC(struct wake_sample) wake_list;

struct wake_tracer {
    pthread_t thread;
    int stop_fd; /* -1 if there is no thread */
    _Atomic(wake_list *) finished;
    _Atomic nanos cpu;
    struct arena names; /* that the last sample points to */
};

nanos wake_tracer_pause(nanos turn, size_t wakes, nanos cpu)
{
    double cycle = fmax((double)wakes * COST_OF_A_WAKE / WAKERS_SHARE, (double)cpu / OWN_SHARE);
    return (nanos)fmax(cycle - (double)turn, 0);
}

static void free_list(wake_list *list)
{
    if (list)
        VEC_FREE(*list);
    free(list);
}

/* Each wake-up stands for the time since the thread's previous one. Otherwise the many wake-ups
 * from brief waits for a mutex would outweigh the few that end its long waits. */
static wake_list *sum_up(const wake_event_list *events, nanos began)
{
    wake_list *list = NEW(wake_list);
    struct indexes sums = {0};
    struct map previous = {0};
    VEC_EACH (event, *events) {
        if (!event->tid)
            continue;
        uint64_t key =
            hash_number(hash_number(event->kind, (uint64_t)event->tid), (uint64_t)event->waker);
        size_t at = indexes_find(&sums, key, list->len);
        if (at >= list->len)
            VEC_PUSH(*list, (struct wake_sample){.tid = event->tid,
                                                 .kind = event->kind,
                                                 .waker = event->waker,
                                                 .waker_pid = event->waker_pid});
        const struct wake_event *before = map_get(&previous, (uint64_t)event->tid);
        map_put(&previous, (uint64_t)event->tid, event);
        list->at[at].count++;
        list->at[at].waited += event->time - (before ? before->time : began);
        list->at[at].age = event->time;
    }
    indexes_free(&sums);
    map_free(&previous);
    return list;
}

static void *thread_main(void *argument)
{
    struct wake_tracer *tracer = argument;
    pthread_setname_np(pthread_self(), "wakers");
    struct wake_events *source = wake_events_open();
    if (!source)
        return NULL;
    wake_event_list events = {0};
    struct pollfd stop = {.fd = tracer->stop_fd, .events = POLLIN};
    nanos start_cpu = clock_read(CLOCK_THREAD_CPUTIME_ID), pause = 0;
    for (nanos turn = FIRST_TURN; !poll(&stop, 1, (int)(pause / MILLISECOND));
         turn = LONGEST_TURN) {
        nanos began = clock_now();
        wake_events_trace(source, turn, tracer->stop_fd, &events);
        free_list(atomic_exchange(&tracer->finished, sum_up(&events, began)));
        nanos length = clock_now() - began;
        if (wake_tracer_pause(length, events.len, 0) > length)
            wake_events_rest(source);
        nanos cpu = clock_read(CLOCK_THREAD_CPUTIME_ID) - start_cpu;
        pause = wake_tracer_pause(length, events.len, cpu - atomic_exchange(&tracer->cpu, cpu));
    }
    VEC_FREE(events);
    wake_events_close(source);
    return NULL;
}

struct wake_tracer *wake_tracer_new(void)
{
    struct wake_tracer *tracer = NEW(struct wake_tracer);
    tracer->stop_fd = eventfd(0, EFD_CLOEXEC);
    if (tracer->stop_fd >= 0 && thread_start(&tracer->thread, thread_main, tracer)) {
        close(tracer->stop_fd);
        tracer->stop_fd = -1;
    }
    return tracer;
}

void wake_tracer_free(struct wake_tracer *tracer)
{
    if (!tracer)
        return;
    if (tracer->stop_fd >= 0) {
        eventfd_write(tracer->stop_fd, 1);
        pthread_join(tracer->thread, NULL);
        close(tracer->stop_fd);
    }
    free_list(atomic_load(&tracer->finished));
    arena_free(&tracer->names);
    free(tracer);
}

nanos wake_tracer_cpu(const struct wake_tracer *tracer)
{
    return atomic_load(&tracer->cpu);
}

/* NULL if it has exited. */
static const char *name_of_process(pid_t pid, struct arena *arena)
{
    char name[NAME_SIZE];
    ssize_t len = file_read(name, sizeof name, "/proc/%d/comm", pid);
    return len > 0 ? arena_printf(arena, "%.*s", (int)len - 1, name) : NULL;
}

void wake_tracer_annotate(struct wake_tracer *tracer, struct sample *sample,
                          bool (*is_watched)(const void *context, pid_t tid), const void *context)
{
    sample->wakes.len = 0;
    arena_free(&tracer->names);
    wake_list *list = atomic_exchange(&tracer->finished, NULL);
    if (!list)
        return;
    nanos now = clock_now();
    struct map names = {0};
    VEC_EACH (wake, *list) {
        if (!is_watched(context, wake->tid))
            continue;
        wake->age = now - wake->age;
        if (wake->waker && !is_watched(context, wake->waker_pid)) {
            wake->name = map_get(&names, (uint64_t)wake->waker_pid);
            if (!wake->name && (wake->name = name_of_process(wake->waker_pid, &tracer->names)))
                map_put(&names, (uint64_t)wake->waker_pid, (void *)wake->name);
        }
        VEC_PUSH(sample->wakes, *wake);
    }
    map_free(&names);
    free_list(list);
}
