/* The figures for one range of time: what every screen and report is made from.
 * A summary owns all that it points to, so it stays good while the model moves on. */
#pragma once

#include "threadtop/base/map.h"
#include "threadtop/model/classify.h"
#include "threadtop/model/model.h"

/* Figures called `threads` are mean numbers of threads over the range. */

struct wait_row {
    uint64_t key;
    struct verdict verdict;
    const char *wchan, *syscall, *target; /* each may be NULL */
    size_t place;                         /* in the summary's list */
    double threads;
    size_t members; /* distinct threads seen in it */
};

/* One thread's time in one wait. */
struct stay {
    const struct wait_row *wait;
    double threads;
};

struct thread_row {
    uint64_t key;
    pid_t pid, tid;
    const char *name, *process;
    size_t members;              /* 1, or the threads of a folded pool */
    const uint64_t *member_keys; /* of a pool, or NULL */
    bool exited;
    bool left_early; /* it exited while the rest of the target went on */
    int cpu, allowed_cpus;

    double threads;        /* for one thread, the share of the range that it was alive */
    double shares[STATES]; /* of its own time; they sum to 1 */
    double idle_share;     /* spent waiting for work */
    double cpu_seconds, system_seconds;
    enum state state;   /* where most of its time went */
    struct stay *stays; /* largest first */
    size_t stay_count;

    const struct wait_row *wait_now; /* NULL if it is in state R or has exited */
    double waited;                   /* seconds that it has been there without running */
    bool waited_longer;              /* it was there already when the watch began */
};

struct process_row {
    pid_t pid;
    const char *name;
    bool exited;
};

/* A source of evidence that could not be read. */
struct missing {
    const char *source;
    const char *why;   /* with the remedy */
    const char *brief; /* the same in half a line */
};

struct summary {
    struct range range;
    double seconds;
    time_t wall; /* the time of day at its end */
    double sample_hz, own_cpu;
    bool slowed; /* the overhead budget lowered the rate */
    bool ended;  /* every process has exited */

    double cpus; /* the smaller of the next two */
    int affinity_cpus;
    double quota_cpus; /* 0 for none */
    double throttled;  /* the share of periods in which the quota ran out; NAN if not known */
    int machine_cpus;
    double machine_busy, machine_steal, load; /* in CPUs; NAN if not known */

    double states[STATES];         /* mean threads; the first is the parallelism */
    double idle[STATES];           /* the part of each that is waiting for work */
    struct thread_row short_lived; /* what the rows leave over, so that everything adds up */
    size_t live_threads;

    VEC(struct process_row) processes;
    VEC(struct thread_row) threads; /* in order of key */
    VEC(struct wait_row *) waits;   /* most important first */
    VEC(struct missing) missing;
    struct arena arena;
};

/* `before` is the summary that this one replaces, or NULL. It keeps near ties from flickering. */
struct summary *summary_new(struct model *model, struct range range, const struct summary *before);
void summary_free(struct summary *summary);

const struct thread_row *summary_thread(const struct summary *summary, uint64_t key);

/* Works out a row's state and puts its stays in order, once its shares and stays are in. */
void thread_row_finish(struct thread_row *row, const struct thread_row *before);
/* The wait that best describes the thread, or NULL if it hardly waits. */
const struct wait_row *thread_row_wait(const struct thread_row *row);
/* Whether it did next to nothing but wait for work. */
bool thread_row_is_idle(const struct thread_row *row);
/* Its place when sorted by wait state: running, runnable, held up, cannot tell, idle, exited. */
int thread_row_rank(const struct thread_row *row);
