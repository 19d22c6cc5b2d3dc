#include "detection.h"

#include <math.h>

/* A finding stays until its figure has fallen to this share of what raised it, and keeps its place
 * until another leads it by this much. */
#define STAYING_SHARE 0.6
#define LEAD 0.25
/* From this share of all CPU time on, the system time of a lock's waiters may be their futex calls.
 */
#define FUTEX_SHARE 0.2

static const struct finding *find_before(const struct detection *detection, uint64_t key)
{
    if (detection->before)
        VEC_EACH (finding, detection->before->findings)
            if (finding->key == key)
                return finding;
    return NULL;
}

bool detection_holds(const struct detection *detection, enum finding_kind kind, uint64_t instance,
                     double value, double min)
{
    return value >= min ||
           (value >= min * STAYING_SHARE && find_before(detection, hash_number(instance, kind)));
}

struct candidate *detection_add(struct detection *detection, enum finding_kind kind,
                                enum finding_form form, uint64_t instance, double mean_threads)
{
    struct finding finding = {.kind = kind,
                              .form = form,
                              .key = hash_number(instance, kind),
                              .mean_threads = mean_threads,
                              .rank = mean_threads};
    const struct finding *old = find_before(detection, finding.key);
    if (old)
        finding.rank *= 1 + LEAD / (double)(1 + (old - detection->before->findings.at));
    VEC_PUSH(detection->candidates, (struct candidate){.finding = finding});
    return &detection->candidates.at[detection->candidates.len - 1];
}

static size_t index_of(const struct summary *summary, const struct thread_row *row)
{
    return row == &summary->short_lived ? summary->threads.len
                                        : (size_t)(row - summary->threads.at);
}

void detection_explain_queue(struct detection *detection, const struct thread_row *row)
{
    unsigned char *stage = &detection->explained_in[index_of(detection->summary, row)];
    if (!*stage)
        *stage = (unsigned char)detection->stage;
}

double detection_queued(const struct detection *detection, const struct thread_row *row)
{
    int stage = detection->explained_in[index_of(detection->summary, row)];
    return stage && stage < detection->stage ? 0 : thread_row_mean(row, STATE_RUNNABLE);
}

double detection_min_queued(const struct detection *detection)
{
    return fmax(MIN_QUEUED, MIN_QUEUED_SHARE * detection->summary->states[STATE_RUNNING]);
}

void finding_set_lock(struct finding *finding, const struct lock_row *lock)
{
    finding->lock = lock;
    VEC_EACH (row, lock->threads)
        if ((*row)->tid)
            VEC_PUSH(finding->tids, (*row)->tid);
}

static bool is_blocked(const struct holder_activity *activity)
{
    return state_is_blocked(activity->state) && activity->state != STATE_UNKNOWN;
}

const struct lock_row *suspect_lock(const struct summary *summary)
{
    VEC_EACH (entry, summary->locks) {
        const struct lock_row *lock = *entry;
        /* A holder that blocks makes calls of its own, which explain the system time. */
        if (lock->kind->cause != CAUSE_LOCK || lock->held_up < MIN_HELD_UP ||
            is_blocked(&lock->held) || is_blocked(&lock->held_also))
            continue;
        double kernel = 0, sampled = 0, unsampled = 0;
        VEC_EACH (row, lock->threads) {
            STACK_TIME_EACH (time, *row) {
                if (time->wait)
                    continue;
                if (time->in_kernel)
                    kernel += time->mean_threads;
                else if (time->stack)
                    sampled += time->mean_threads;
                else
                    unsampled += time->mean_threads;
            }
        }
        if (unsampled > sampled && kernel >= FUTEX_SHARE * summary->states[STATE_RUNNING])
            return lock;
    }
    return NULL;
}
