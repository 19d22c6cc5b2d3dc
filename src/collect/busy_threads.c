#include "busy_threads.h"

#include <math.h>

/* A thread is busy if it uses this share of a CPU, over this much CPU time. */
#define BUSY_SHARE 0.03
#define MEASURED_CPU (8 * MILLISECOND)
/* Each of a hundred threads that compete for two CPUs gets less than that. So a thread is busy too
 * if it waits for a CPU for this share of the time. */
#define QUEUED_SHARE 0.5
#define LINGER SECOND
#define DRAIN_INTERVAL (80 * MILLISECOND)
/* Threads that switch too often to be sampled all the time are sampled in turns of this length. */
#define TURN (300 * MILLISECOND)
/* Profiled threads may switch this often a second, on average, for each CPU that they use. An open
 * perf event adds about 3 µs to each context switch of its thread on a virtual machine. The cost is
 * in proportion to the event's rate, so sampling faster for less time saves nothing. A tenth of it
 * lasts for a second after the event is closed, until the kernel removes its scheduler hooks, so
 * turns must not be short. */
#define SWITCH_ALLOWANCE 1000.0
/* Profiling does not pause before this many switches, so that the first profile comes soon. A turn
 * is not cut short, so up to twice as many are profiled. That costs 1.5% of two seconds. */
#define INITIAL_SWITCHES 5000.0
/* Above this many switches a second, one turn costs 2% of two seconds. The first then waits until
 * the watch is this old, so that a brief look or a thread dump costs the target nothing. */
#define COSTLY_SWITCH_RATE 30000.0
#define FIRST_COSTLY_TURN (2 * SECOND)

enum { MAX_BUSY = 512 };

void busy_observe(struct busy_threads *busy, struct usage *usage,
                  const struct thread_sample *thread, const struct job *job, nanos now)
{
    const struct counters *counters = &thread->counters;
    nanos gained = counters->run - usage->run, elapsed = now - usage->marked_at;
    bool first = thread->event != EVENT_CHANGED;
    if (!first && gained >= 0 && gained < MEASURED_CPU && elapsed < LINGER)
        return;
    double switch_rate =
        first ? 0 : (double)(counters->switches - usage->switches) / seconds_of(elapsed + 1);
    double cpus = first ? 0 : (double)gained / (double)(elapsed + 1);
    double queued = (double)(counters->queued - usage->queued) / (double)(elapsed + 1);
    bool wants_cpu = cpus >= BUSY_SHARE || queued >= QUEUED_SHARE;
    *usage = (struct usage){.marked_at = now,
                            .run = counters->run,
                            .queued = counters->queued,
                            .switches = counters->switches};
    if (first ? thread->event == EVENT_FOUND || counters->run < MEASURED_CPU : !wants_cpu)
        return;

    /* It must stay listed until its next measurement, which may take as long as this one. */
    nanos until = now + LINGER + (elapsed < LINGER ? elapsed : LINGER);
    struct busy_thread entry = {.job = *job,
                                .until = first ? now + LINGER : until,
                                .switch_rate = switch_rate,
                                .cpus = cpus};
    entry.job.kind = JOB_PROFILE;
    VEC_EACH (known, busy->threads) {
        if (known->job.tid == job->tid) {
            *known = entry;
            return;
        }
    }
    if (busy->threads.len < MAX_BUSY)
        VEC_PUSH(busy->threads, entry);
}

void busy_forget(struct busy_threads *busy, pid_t pid)
{
    VEC_EACH (thread, busy->threads)
        if (thread->job.pid == pid)
            thread->until = 0;
}

/* Drops the threads that are no longer busy. Returns the switches a second of the others, for each
 * CPU that they use. */
static double prune_and_measure(struct busy_threads *busy, nanos now)
{
    size_t kept = 0;
    double switch_rate = 0, cpus = 0;
    VEC_EACH (thread, busy->threads) {
        if (thread->until > now) {
            switch_rate += thread->switch_rate;
            cpus += thread->cpus;
            busy->threads.at[kept++] = *thread;
        }
    }
    busy->threads.len = kept;
    return switch_rate / fmax(cpus, 1);
}

static int compare_cpus(const void *left, const void *right)
{
    const struct busy_thread *a = left, *b = right;
    return ORDER(b->cpus, a->cpus);
}

static void send_turn(struct busy_threads *busy, struct budgeted_worker *budgeted, size_t count)
{
    VEC_SORT(busy->threads, compare_cpus);
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(budgeted->batch->jobs, busy->threads.at[i].job);
    budgeted->batch->drain = true;
    busy->drained_at = budgeted->now;
    busy->sampling = count > 0;
}

void busy_ask(struct busy_threads *busy, struct budgeted_worker *budgeted)
{
    nanos now = budgeted->now, interval = now - busy->asked_at;
    busy->began_at = busy->asked_at ? busy->began_at : now;
    busy->asked_at = now;
    if (!budgeted->room)
        return;
    /* The worker may have had symbols to load before it came to open the events. */
    if (busy->opening)
        busy->turn_from = budgeted->finished_at;

    double switch_rate = prune_and_measure(busy, now);
    double excess = switch_rate / SWITCH_ALLOWANCE - 1;
    if (busy->sampling && now - busy->turn_from >= TURN) {
        /* A turn can end only at a sample. Time that a slow worker adds does not lengthen the
         * pause. */
        busy->last_turn = fmin(seconds_of(now - busy->turn_from), seconds_of(TURN + interval));
        busy->switches += excess > 0 ? switch_rate * busy->last_turn : 0;
        busy->turn_from = now;
        if (excess > 0 && busy->switches >= INITIAL_SWITCHES)
            send_turn(busy, budgeted, 0);
    }
    size_t count = busy->threads.len;
    bool too_soon = switch_rate > COSTLY_SWITCH_RATE && now - busy->began_at < FIRST_COSTLY_TURN;
    busy->opening = !busy->sampling && count && !too_soon &&
                    (busy->switches < INITIAL_SWITCHES ||
                     seconds_of(now - busy->turn_from) >= busy->last_turn * excess);
    if (busy->opening || (busy->sampling && now - busy->drained_at >= DRAIN_INTERVAL))
        send_turn(busy, budgeted, count);
}
