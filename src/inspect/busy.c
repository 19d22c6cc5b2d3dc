#include "threadtop/inspect/busy.h"

/* A thread is busy if it uses this share of a CPU, over this much CPU time. */
#define BUSY_SHARE 0.03
#define MEASURED_CPU (8 * MILLISECOND)
#define LINGER SECOND
#define DRAIN_INTERVAL (80 * MILLISECOND)
/* Where not all can be sampled at once, they take turns of this length. */
#define TURN (300 * MILLISECOND)
/* An open event adds a few microseconds to each context switch of its thread. So the threads that
 * are sampled at any time may switch this often a second, on average, for each CPU that they use:
 * the rest wait their turn. */
#define SWITCH_ALLOWANCE 750.0

enum { MAX_SAMPLED = 24, MAX_BUSY = 512, RAREST_TURN = 24 };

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
    *usage = (struct usage){now, counters->run, counters->switches};
    if (first ? thread->event == EVENT_FOUND || counters->run < MEASURED_CPU : cpus < BUSY_SHARE)
        return;

    struct busy_thread entry = {*job, now + LINGER, switch_rate, cpus};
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
        thread->until = thread->job.pid == pid ? 0 : thread->until;
}

void busy_ask(struct busy_threads *busy, struct lane *lane)
{
    nanos now = lane->now;
    bool due = busy->sampling ? now - busy->drained_at >= DRAIN_INTERVAL : busy->threads.len > 0;
    if (!due || !lane->room)
        return;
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

    nanos turn = now / TURN;
    nanos every = 1 + (nanos)(switch_rate / (SWITCH_ALLOWANCE * (cpus > 1 ? cpus : 1)));
    bool resting = turn % (every < RAREST_TURN ? every : RAREST_TURN) != 0;
    if (resting && !busy->sampling)
        return;
    size_t count = resting ? 0 : kept < MAX_SAMPLED ? kept : MAX_SAMPLED;
    for (size_t i = 0; i < count; i++)
        VEC_PUSH(lane->batch->jobs, busy->threads.at[((size_t)turn * count + i) % kept].job);
    lane->batch->drain = true;
    busy->drained_at = now;
    busy->sampling = count > 0;
}
