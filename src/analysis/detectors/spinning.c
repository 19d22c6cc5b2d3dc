/* Contention that no sample of waits can show: a lock that is held so briefly that its waiters
 * spin, or find it free again before they sleep. It shows as CPU time in the locking code. */
#include "../detection.h"
#include "../spin_time.h"
#include "threadtop/runtime/rules.h"

/* Shares of the time in user space: in any locking code, and in what only contention reaches. */
#define LOCKING_SHARE 0.3
#define CONTENDED_SHARE 0.05
#define MIN_CPUS 0.25
/* Of one thread's time on a CPU. */
#define SPINNER_SHARE 0.1
#define STARVED_SHARE 0.95

enum { INSTANCE = 1 }; /* no lock has this key */

struct spinning {
    double sampled, locking, contended; /* CPUs */
    bool starved;  /* some thread does nothing else, as behind a spin lock that is not fair */
    double queued; /* mean runnable threads among those that spin */
    VEC(const struct thread_row *) threads;
    code_site_list sites;
    struct indexes index;
};

static void add_thread(struct spinning *spinning, const struct thread_row *row)
{
    double locking = 0, contended = 0, running = thread_row_mean(row, STATE_RUNNING);
    STACK_TIME_EACH (time, row) {
        if (time->wait || !time->stack)
            continue;
        spinning->sampled += time->mean_threads;
        enum locking_code code = runtime_locking_code(time->stack);
        if (code == CODE_OTHER)
            continue;
        locking += time->mean_threads;
        contended += code == CODE_CONTENDED ? time->mean_threads : 0;
        code_sites_add_caller(&spinning->sites, &spinning->index, time->stack, time->mean_threads);
    }
    spinning->locking += locking;
    spinning->contended += contended;
    spinning->starved |= contended > STARVED_SHARE * running;
    if (locking > SPINNER_SHARE * running) {
        VEC_PUSH(spinning->threads, row);
        spinning->queued += thread_row_mean(row, STATE_RUNNABLE);
    }
}

static bool reaches(const struct detection *detection, double value, double min)
{
    return detection_holds(detection, FINDING_LOCK_CONTENTION, INSTANCE, value, min);
}

void detect_spinning(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    struct spinning spinning = {0};
    VEC_EACH (row, summary->threads)
        if (row->cpu_seconds > 0)
            add_thread(&spinning, row);
    struct code_site site = code_sites_largest(&spinning.sites);
    /* Threads that sleep on a lock in the same function show contention where the few CPU samples
     * have missed the lock's slow path. */
    if ((spinning.threads.len > 1 || spinning.starved) &&
        reaches(detection, spinning.locking, MIN_CPUS) &&
        reaches(detection, spinning.locking, LOCKING_SHARE * spinning.sampled) &&
        (reaches(detection, spinning.contended, CONTENDED_SHARE * spinning.sampled) ||
         site_has_sleepers(summary, site.frame))) {
        struct candidate *candidate =
            detection_add(detection, FINDING_LOCK_CONTENTION, FORM_SPINNING, INSTANCE,
                          spinning.locking + spinning.queued);
        struct finding *finding = &candidate->finding;
        finding->site = site;
        finding->figures.spinning.locking = spinning.locking;
        finding->figures.spinning.sampled = spinning.sampled;
        VEC_EACH (row, spinning.threads) {
            VEC_PUSH(finding->tids, (*row)->tid);
            detection_explain_queue(detection, *row);
        }
    }
    VEC_FREE(spinning.threads);
    VEC_FREE(spinning.sites);
    indexes_free(&spinning.index);
}
