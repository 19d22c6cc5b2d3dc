/* The figures for one range of time: what every screen and report is made from.
 * A summary owns all that it points to but stacks, so it stays good while the model moves on. */
#pragma once

#include "threadtop/analysis/classify.h"
#include "threadtop/base/map.h"
#include "threadtop/history/history.h"

/* `mean_threads` is thread-seconds divided by the length of the range. */

struct lock_row;

struct wait_row {
    uint64_t key;
    struct verdict verdict;
    const char *wchan, *syscall, *target; /* each may be NULL */
    size_t place;                         /* in the summary's list */
    double mean_threads;
    size_t members; /* distinct threads seen in it */
    pid_t peer;     /* the process that it waits for, or 0 */
    struct lock_row *lock;
    bool in_gap; /* it is the time of threads that ran while no samples were taken */

    /* An aggregate sums like waits on many objects, each too small for a row. It has no target or
     * lock; `example` is one of the targets, or NULL. */
    bool aggregate;
    const char *example;

    /* Only while the summary is made. */
    uint64_t aggregate_key;       /* of the aggregate that it would be part of */
    struct wait_row *merged_into; /* that aggregate, if it is */
    uint64_t last_member;         /* the key of the last thread that was added ... */
    size_t last_wait_time;        /* ... and the index among that thread's stays */
};

/* One thread's time in one wait. */
struct wait_time {
    const struct wait_row *wait;
    double mean_threads;
};

/* One thread's time with one stack. */
struct stack_time {
    const struct stack *stack;   /* NULL if not known; it belongs to the source of the samples */
    const struct wait_row *wait; /* NULL for time on a CPU */
    bool in_kernel;              /* on a CPU, where no stack is taken */
    double mean_threads;
};

struct thread_row {
    uint64_t key;
    pid_t pid, tid;
    const char *name, *process;
    size_t members;              /* 1, or the threads of a folded pool */
    const uint64_t *member_keys; /* of a pool, or NULL */
    bool exited;
    bool left_early; /* it exited while the rest of the target went on */
    int cpu;
    struct affinity affinity;

    double mean_threads;   /* for one thread, the share of the range that it was alive */
    double shares[STATES]; /* of its own time; they sum to 1 */
    double idle_share;     /* spent waiting for work */
    double cpu_seconds, system_seconds;
    enum state state;             /* where most of its time went */
    struct wait_time *wait_times; /* largest first */
    size_t wait_time_count;
    const struct wait_row *main_wait; /* see thread_row_wait() */
    struct stack_time *stack_times;   /* all of its time but the runnable; none for a pool */
    size_t stack_time_count;

    const struct wait_row *wait_now; /* NULL if it is in state R or has exited */
    double waited;                   /* seconds that it has been there without running */
    bool waited_longer;              /* it was there already when the watch began */
};

struct row_state {
    uint64_t key;
    enum state state;
};

/* Time on a CPU in one function, or waiting at one place in the source. */
struct code_site {
    const struct frame *frame; /* NULL for the kernel, and for time that was not sampled */
    const char *name;
    double mean_threads;
};
typedef VEC(struct code_site) code_site_list;

/* A lock's time with one holder, or with its holders in one state. */
struct holder_row {
    uint64_t thread; /* the key of its row; 0 if it has none */
    pid_t tid;
    const char *name;  /* never NULL */
    double share;      /* of the time in which the holder is known */
    enum state state;  /* what it mostly did meanwhile ... */
    const char *doing; /* ... and the same in words: "is in fsync on /srv/db/wal" */
    bool gone;
    bool awaits_events; /* as an event loop does */
    enum finding_kind cause;
    const struct lock_row *waits_for; /* or NULL */
};

struct lock_row {
    uint64_t key;
    pid_t pid;
    uint64_t address; /* 0 if it has none */
    const char *kind;
    const char *name;  /* NULL if not known */
    const char *label; /* "mutex pool_lock" */
    enum finding_kind finding;

    double waiters;      /* mean */
    double wait_seconds; /* over all threads */
    VEC(double)
    waiter_histogram; /* [n] is the share of the time with n waiters; the last is the peak */
    double longest;   /* seconds; 0 if no wait lasted from one sample to the next */
    VEC(const struct thread_row *) threads; /* that waited */
    code_site_list sites;                   /* where they waited, largest first */

    VEC(struct holder_row) holders; /* the one to name comes first */
    struct holder_row held;         /* all of them as one; `doing` is NULL if none is known */
    struct holder_row held_also;    /* the next commonest thing that they do, if it is common */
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
    const char *brief; /* the same for the screen, in one line */
};

struct summary {
    struct range range;
    double seconds;
    time_t wall; /* the time of day at its end */
    double sample_hz, own_cpu;
    double gap_seconds;            /* in which no samples were taken */
    bool slowed;                   /* the overhead budget lowered the rate */
    bool ended;                    /* every process has exited */
    struct command_sample command; /* as it was at the end of the range */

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
    VEC(struct thread_row) threads;   /* in order of key */
    VEC(struct row_state) row_states; /* theirs, for the summary that reuses their memory */
    VEC(struct wait_row *) waits;     /* most important first */
    VEC(struct lock_row *) locks;     /* likewise */
    code_site_list hotspots;          /* likewise */
    VEC(struct finding) findings;     /* likewise; never empty once any time has passed */
    VEC(double) concurrency;          /* [n] is the share of the time with n threads running */
    unsigned missing_sources;         /* enum missing_source */
    VEC(struct missing) missing;
    struct arena arena;
};

/* `before` is the summary that this one replaces, or NULL. It keeps near ties from flickering, and
 * is freed. */
struct summary *summary_new(struct history *history, struct range range, struct summary *before);
void summary_free(struct summary *summary);

const struct thread_row *summary_thread(const struct summary *summary, uint64_t key);
const struct lock_row *summary_lock(const struct summary *summary, uint64_t key);

/* What the holder of a lock is doing, and so on through the locks that it waits for in turn:
 * "waits for mutex B, held by worker-1, which is in fsync on /srv/db/wal". NULL if not known. */
const char *lock_row_chain(const struct lock_row *lock, struct arena *arena);

/* Goes through the threads' rows and then `short_lived`; start with NULL. */
static inline const struct thread_row *summary_next_row(const struct summary *summary,
                                                        const struct thread_row *row)
{
    if (row == &summary->short_lived)
        return NULL;
    size_t next = row ? (size_t)(row - summary->threads.at) + 1 : 0;
    return next < summary->threads.len ? &summary->threads.at[next] : &summary->short_lived;
}

#define STACK_TIME_EACH(stack_time, row)                                                           \
    for (const struct stack_time *stack_time = (row)->stack_times;                                 \
         stack_time && stack_time < (row)->stack_times + (row)->stack_time_count; stack_time++)
#define ROW_EACH(row, summary)                                                                     \
    for (const struct thread_row *row = NULL; (row = summary_next_row(summary, row));)

/* Works out a row's state and puts its stays in order, once its shares and stays are in. */
void thread_row_finish(struct thread_row *row, const struct row_state *before);
/* The second half of that alone, after a change to the stays. */
void thread_row_order_wait_times(struct thread_row *row);
/* The wait that best describes the thread, or NULL if it hardly waits. */
const struct wait_row *thread_row_wait(const struct thread_row *row);
/* Whether it did next to nothing but wait for work. */
bool thread_row_is_idle(const struct thread_row *row);
/* Its place when sorted by wait state: running, runnable, held up, cannot tell, idle, exited. */
int thread_row_rank(const struct thread_row *row);
