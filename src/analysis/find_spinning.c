/* Contention that no sample of waits can show: a lock that is held so briefly that its waiters spin
 * or are turned back at once. It shows as CPU time in the locking code. */
#include "threadtop/analysis/builder.h"

#include "threadtop/base/text.h"

#include <string.h>

/* Shares of the time in user space: in any locking code, and in what only contention reaches. */
#define LOCKING_SHARE 0.3
#define CONTENDED_SHARE 0.05
#define MIN_CPUS 0.25
/* Of one thread's time on a CPU. */
#define NOTABLE_SHARE 0.1
#define STARVED_SHARE 0.95
/* Of all the CPU time: system time of a lock's waiters, which may be their futex calls. */
#define FUTEX_SHARE 0.2

enum { INNERMOST = 4 };
enum code { OTHER_CODE, LOCKING_CODE, CONTENDED_CODE };

static enum code code_of(const struct stack *stack)
{
    bool called = false; /* the C library's slow paths may have no names */
    for (size_t i = 0; i < stack->depth && i < INNERMOST; i++) {
        const struct frame *frame = stack->frames[i];
        const char *name = frame->function ? frame->function : "";
        if (text_listed("__lll_lock_wait* __lll_lock_wake* pthread_spin_lock", name) ||
            strstr(name, "::lock_contended"))
            return CONTENDED_CODE;
        name += strspn(name, "_");
        if (text_listed("pthread_mutex_lock", name))
            return called ? CONTENDED_CODE : LOCKING_CODE;
        if (text_listed("pthread_mutex_unlock*", name))
            return LOCKING_CODE;
        if (!stack_is_runtime(frame))
            break;
        called |= !frame->inlined;
    }
    return OTHER_CODE;
}

struct spinning {
    double sampled, locking, contended; /* CPUs */
    bool starved;  /* some thread does nothing else, as behind a spin lock that is not fair */
    double queued; /* mean runnable threads among those that spin */
    VEC(pid_t) tids;
    code_site_list sites;
    struct indexes index;
};

static void add_thread(struct spinning *spinning, const struct thread_row *row)
{
    double locking = 0, contended = 0, running = row->shares[STATE_RUNNING] * row->mean_threads;
    STACK_TIME_EACH (stack_time, row) {
        if (stack_time->wait || !stack_time->stack)
            continue;
        spinning->sampled += stack_time->mean_threads;
        enum code code = code_of(stack_time->stack);
        if (code == OTHER_CODE)
            continue;
        locking += stack_time->mean_threads;
        contended += code == CONTENDED_CODE ? stack_time->mean_threads : 0;
        const struct frame *site = stack_site(stack_time->stack);
        if (site)
            code_sites_add(&spinning->sites, &spinning->index, site->key,
                           (struct code_site){site, site->module, stack_time->mean_threads});
    }
    spinning->locking += locking;
    spinning->contended += contended;
    spinning->starved |= contended > STARVED_SHARE * running;
    if (locking > NOTABLE_SHARE * running) {
        VEC_PUSH(spinning->tids, row->tid);
        spinning->queued += row->shares[STATE_RUNNABLE] * row->mean_threads;
    }
}

/* Sleepers show that a lock is contended where the few hits have missed its slow path. */
static bool has_sleepers(const struct summary *summary, const code_site_list *sites)
{
    const char *function = sites->len ? sites->at->frame->function : NULL;
    VEC_EACH (lock, summary->locks) {
        const code_site_list *theirs = &(*lock)->sites;
        if (function && theirs->len && theirs->at->frame->function &&
            (*lock)->waiters >= MIN_HELD_UP && strcmp(theirs->at->frame->function, function) == 0)
            return true;
    }
    return false;
}

double find_spinning(struct builder *builder)
{
    enum { SUBJECT = 1 }; /* no lock has this key */
    struct summary *summary = builder->summary;
    struct spinning spinning = {0};
    VEC_EACH (row, summary->threads)
        if (row->cpu_seconds > 0)
            add_thread(&spinning, row);
    code_sites_sort(&spinning.sites);
    bool found =
        (spinning.tids.len > 1 || spinning.starved) &&
        finding_holds(builder, FINDING_LOCK_CONTENTION, SUBJECT, spinning.locking, MIN_CPUS) &&
        finding_holds(builder, FINDING_LOCK_CONTENTION, SUBJECT, spinning.locking,
                      LOCKING_SHARE * spinning.sampled) &&
        (finding_holds(builder, FINDING_LOCK_CONTENTION, SUBJECT, spinning.contended,
                       CONTENDED_SHARE * spinning.sampled) ||
         has_sleepers(summary, &spinning.sites));
    if (found) {
        struct finding *finding = finding_add(builder, FINDING_LOCK_CONTENTION, SUBJECT,
                                              spinning.locking + spinning.queued);
        VEC_EACH (tid, spinning.tids)
            VEC_PUSH(finding->tids, *tid);
        finding->subject =
            spinning.sites.len ? frame_label(spinning.sites.at->frame, &summary->arena) : NULL;
        finding->summary =
            SAY(builder, "Busy, but fighting over a lock: %.1f of its %.1f CPUs go on locking%s%s",
                spinning.locking, summary->states[STATE_RUNNING], finding->subject ? " in " : "",
                finding->subject ? finding->subject : "");
        finding->evidence = SAY(builder,
                                "%.0f%% of its time in user space is in locking code. They spin, "
                                "or find the lock free again before they can sleep.",
                                100 * spinning.locking / spinning.sampled);
        finding->advice = "More CPUs or threads will not help. Take the lock less often: work in "
                          "batches, or give each thread its own data.";
    }
    VEC_FREE(spinning.tids);
    VEC_FREE(spinning.sites);
    indexes_free(&spinning.index);
    return found ? spinning.queued : 0;
}

static bool blocks(const struct holder_row *held)
{
    return held->doing && held->state > STATE_RUNNABLE && held->state != STATE_UNKNOWN;
}

const struct lock_row *find_suspect_lock(const struct summary *summary)
{
    VEC_EACH (entry, summary->locks) {
        const struct lock_row *lock = *entry;
        /* A holder that blocks makes calls of its own, which explain the system time. */
        if (lock->finding != FINDING_LOCK_CONTENTION || lock->waiters < MIN_HELD_UP ||
            blocks(&lock->held) || blocks(&lock->held_also))
            continue;
        double kernel = 0, sampled = 0, unsampled = 0;
        VEC_EACH (row, lock->threads)
            STACK_TIME_EACH (stack_time, *row)
                if (!stack_time->wait)
                    *(stack_time->in_kernel ? &kernel
                      : stack_time->stack   ? &sampled
                                            : &unsampled) += stack_time->mean_threads;
        if (unsampled > sampled && kernel >= FUTEX_SHARE * summary->states[STATE_RUNNING])
            return lock;
    }
    return NULL;
}
