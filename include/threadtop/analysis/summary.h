/* The figures for one range of time: what every screen and report is made from.
 *
 * A summary owns all that it points to but stacks, so it stays valid while the history moves on.
 * `mean_threads` is thread-seconds divided by the length of the range. */
#pragma once

#include "threadtop/analysis/call_site.h"
#include "threadtop/analysis/demand.h"
#include "threadtop/analysis/finding.h"
#include "threadtop/history/store.h"

/* The evidence that has decided a wait's idleness. doc/states.md describes each. */
enum because {
    BECAUSE_KIND,         /* the kind of wait, or for an ambiguous one the lack of other evidence */
    BECAUSE_USER,         /* site.user_rule */
    BECAUSE_CHAIN,        /* it waits behind a thread that waits for work */
    BECAUSE_AWAITED,      /* it is where a chain of threads that are held up ends */
    BECAUSE_STUCK,        /* nothing can wake it */
    BECAUSE_SIGNAL_ONLY,  /* nothing but a signal handler, which it has, can wake it */
    BECAUSE_NOTHING_DUE,  /* no request awaits its reply on the connection */
    BECAUSE_OUTSTANDING,  /* the requests of `demand` await their replies */
    BECAUSE_QUICK,        /* a server's goroutines get their replies quickly */
    BECAUSE_BACKLOG,      /* the clients of `demand` are waiting */
    BECAUSE_NO_REQUESTS,  /* the process listens, and no client is waiting */
    BECAUSE_AT_REST,      /* a lone thread has not run, while others serve */
    BECAUSE_NOBODY_WORKS, /* a main thread awaits workers, and all the others rest */
    BECAUSE_PACED,        /* it waits for threads that are busy */
    BECAUSE_BETWEEN_QUEUES, /* its waker sleeps, and wakes another group in step with it */
    BECAUSE_NAME,           /* site.hinted_by, and nothing else */
    BECAUSE_PLACE,          /* threads of its pool rest elsewhere, and nothing else */
    BECAUSE_REQUEST,        /* site.in_request, and nothing else */
    BECAUSE_CONFIRMED,      /* one of those three hints, and `inferred` or its turnover */
};

/* Waits of an ambiguous kind have a row for each call site; the others, one for all. */
struct wait_row {
    uint64_t key;
    uint64_t wait_key; /* of the history's waits that it sums */
    const struct wait_kind *kind;
    enum idleness idleness; /* in this range; see idleness.c */
    enum wait_cause cause;  /* likewise */
    enum because because;
    struct call_site site;           /* its commonest */
    const struct demand_row *demand; /* that it is held up by, or holds up; may be NULL */
    const struct inferred *inferred; /* who probably has what it waits for; may be NULL */
    const struct inferred *wakers;   /* the watched threads that are seen to end it; may be NULL */
    const struct waker_row *waking_process; /* or the process outside the watch; may be NULL */
    const struct thread_row *example;       /* the first of its threads; NULL if none has a row */
    size_t parked;       /* of its threads, those that have not run in the range */
    size_t passing;      /* and those that have done more than to time out and wait again */
    bool timed;          /* one of them has a timeout now */
    bool serves_clients; /* it is the only wait for events in a process that listens */
    bool no_requests;    /* its process listens, and is known to have no client waiting */
    bool few_requests;   /* it listens, and has under half a waiting client for each thread here */
    bool may_await_signal; /* as in struct incident */
    bool peer_varies;      /* `resource` has the latest */
    bool site_varies;      /* a notable part of its time is in other functions than `site` */
    bool in_incident;
    bool goroutines;             /* its figures count those, and it has no wait channel */
    const char *wchan, *syscall; /* each may be NULL */
    struct resource resource;    /* set if it has a label */
    struct lock_row *lock;
    const struct wait_node *chain; /* set if it waits for a process, or has `inferred` */
    size_t place;                  /* in the summary's list */
    double mean_threads;
    size_t members; /* distinct threads seen in it */

    /* An aggregate sums like waits on many resources, each too small for a row. It has no lock, and
     * its `resource` is only an example. */
    bool aggregate;

    struct wait_row *merged_into; /* the aggregate that has taken its time; may be NULL */

    /* Only while the summary is made. */
    double site_threads;    /* that wait at `site` */
    uint64_t aggregate_key; /* of the aggregate that it would be part of */
    uint64_t last_member;   /* the key of the last thread that was added ... */
    size_t last_wait_time;  /* ... and the index in that thread's `wait_times` */
};

/* All the time in one wait at one call site. */
struct site_time {
    const struct wait_row *wait;
    struct call_site site;
    double mean_threads;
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

struct process_row {
    pid_t pid;
    const char *name;
    const char *title; /* the latest that a server has given it; may be NULL */
    pid_t parent;      /* 0 if not known */
    bool exited;
    bool dropped;             /* with `exited`: it only stopped being watched */
    bool root;                /* it was watched from the start */
    double quota_cpus;        /* 0 for none */
    double periods;           /* of the quota's enforcement ... */
    double throttled_periods; /* ... and those in which it ran out */
    unsigned missing_sources; /* enum missing_source */
    struct core_dump dump;
    double gc_pause_share; /* of the range, in pauses of its garbage collector; NAN if not known */
    double queueing_share; /* of the range, in which several of its goroutines were runnable */
    size_t goroutines, goroutines_read; /* as in struct runtime_sample, at the end of the range */
};

/* What the row of a group of goroutines has beyond that of a thread. */
struct goroutine_figures {
    enum goroutine_state state;
    const char *reason;       /* NULL unless they wait */
    struct resource resource; /* that they wait on, with or without a label */
    bool system;              /* the runtime has started them for itself */
    size_t count_now;         /* at the end of the range */
    double parked;            /* the share of them that had not run between two readings */
    uint64_t example;         /* the id of one of them */
};

/* One thread's wake-ups by one waker. A thread with no `pid` stands for several. */
struct waker_row {
    enum waker_kind kind;
    bool is_timer;                   /* the interrupt can only have been that */
    const struct thread_row *thread; /* NULL unless it is watched */
    pid_t pid, tid;
    const char *name; /* of a process that is not watched; else NULL */
    double share;     /* of the time that all the wake-ups stand for */
    double wakes;     /* that were traced */
};

/* A thread, a pool of them, or a group of goroutines. */
struct thread_row {
    uint64_t key;
    pid_t pid, tid;
    const char *name;
    const struct process_row *process;
    size_t members;                   /* 1, or the threads of a folded pool */
    const uint64_t *member_keys;      /* of a pool, or NULL */
    const struct thread_row *typical; /* the pool's member that is most like it; or NULL */
    bool blocks_others;               /* a warning names it as a holder or the like */
    bool name_shared;                 /* with another thread */
    bool exited;
    bool left_early;    /* it exited while the rest of the target went on */
    bool born;          /* in the range, at `born_at` */
    bool timed;         /* `wait_now` has a timeout */
    bool waited_longer; /* it was in `wait_now` already when the watch began */
    nanos born_at;
    int cpu;
    struct affinity affinity;

    double mean_threads;   /* for one thread, the share of the range that it was alive */
    double shares[STATES]; /* of its own time; they sum to 1 */
    double idle_share;     /* spent waiting for work */
    double cpu_seconds, system_seconds;
    enum state state;             /* where most of its time went */
    struct wait_time *wait_times; /* largest first */
    size_t wait_time_count;
    const struct wait_row *main_wait; /* that best describes it; NULL if it hardly waits */
    struct stack_time *stack_times;   /* all of its time but the runnable; none for a pool */
    size_t stack_time_count;
    struct waker_row *wakers; /* largest first */
    size_t waker_count;

    const struct wait_row *wait_now; /* NULL if it is in state R or has exited */
    const struct stack *stack_now;   /* of that wait, or of a group of goroutines; may be NULL */
    struct resource_id awaited;      /* in that wait */
    double wakeups;                  /* a second, on average since it was first seen */
    double waited;                   /* seconds that it has been there without running */

    const struct goroutine_figures *goroutines; /* NULL for threads */
};

struct row_state {
    uint64_t key;
    enum state state;
};

/* One thing that a lock's holders do. All zeros is "no holder is known". */
struct holder_activity {
    double share; /* of the time in which a holder was seen */
    bool watched, gone;
    bool unseen; /* no sample caught it doing anything while it had the lock */
    enum state state;
    const struct wait_kind *kind;     /* NULL unless it was seen blocked */
    struct resource resource;         /* that it was blocked on, if that has a label */
    const struct lock_row *waits_for; /* or NULL */
    const struct wait_row *wait;      /* that it was mostly in; may be NULL */
    struct call_site site;            /* of that wait */
    struct code_site function;        /* that it runs; the name is NULL if not known */
};

/* The threads that probably hold a lock or a resource, or empty a queue; or that wake a wait. */
struct inferred {
    const struct thread_row *thread; /* the one with most of that time */
    size_t threads;
    double mean_threads;
    struct holder_activity activity; /* the commonest */
    bool goroutines;                 /* they are, and `thread` at most runs one */
    bool traced;                     /* they are its wakers, and not a guess */
    bool indirect;                   /* some of its threads wake others of them in turn */
    bool by_title;                   /* of its process; `threads` have such a title */
    /* Set if it waits for the lock itself, in this signal handler. */
    const struct frame *handler, *interrupted;
};

/* A lock's time with one holder. */
struct holder_row {
    uint64_t thread;                 /* the key of its row; 0 if it is not watched */
    pid_t tid;                       /* may be 0 */
    const char *name;                /* may be NULL */
    bool name_shared;                /* with another thread */
    double share;                    /* of the time in which the holder is known */
    struct holder_activity activity; /* the commonest; its own share is not set */
};

struct lock_row {
    uint64_t key;
    pid_t pid;
    uint64_t address; /* 0 if it has none */
    const struct wait_kind *kind;
    const char *name; /* of its symbol; may be NULL */
    bool on_heap;
    bool shared; /* as in struct lock */
    bool paced;  /* see barrier_is_paced() */
    bool in_incident;
    bool goroutines; /* its waiters are */
    const struct wait_node *chain;

    double waiters;                  /* mean */
    double held_up;                  /* the part of them that is not idle */
    bool read_held;                  /* readers had it for most of the contended time */
    struct call_site site;           /* of the waiters' commonest stack */
    bool site_varies;                /* a notable part of them is in other functions */
    const struct inferred *inferred; /* set only if no holder is known */
    double wait_seconds;             /* over all threads */
    double longest;                  /* seconds; 0 if no wait lasted from one sample to the next */
    /* [n] is the share of the time with n waiters; the last is the peak. */
    VEC(double) waiter_histogram;
    VEC(const struct thread_row *) threads; /* that waited */
    code_site_list sites;                   /* where they waited, largest first */

    VEC(struct holder_row) holders;   /* the one to name comes first */
    struct holder_activity held;      /* the commonest thing that they do */
    struct holder_activity held_also; /* the next commonest, if it is common */
};

/* An incident that overlaps the range. */
struct incident_row {
    enum incident_kind kind;
    uint64_t key;
    struct range range;
    bool until_exit; /* it lasted until the target ended */
    pid_t owner;     /* as in struct incident */
    bool may_await_signal;
    const struct link *links;
    size_t link_count;
};

/* The thread at the end of most chains of wake-ups, and the mean threads that wait for it. */
struct pacer_row {
    const struct inferred *root; /* NULL if there is none */
    double mean_threads;
};

struct summary {
    struct range range;
    double seconds;
    time_t wall; /* the time of day at its end */
    double sample_hz, own_cpu;
    double gap_seconds;            /* in which no samples were taken */
    bool slowed;                   /* the overhead budget lowered the rate */
    bool ended;                    /* every process has exited */
    bool too_short;                /* the target ended too soon for the figures to mean much */
    struct command_sample command; /* as it was at the end of the range */
    enum children children;
    unsigned missing_sources; /* of any process */
    const char *cut_short;    /* why the recording has no end; or NULL */

    double cpus; /* the smaller of the next two */
    int affinity_cpus;
    double quota_cpus; /* 0 for none */
    double throttled;  /* the share of periods in which the quota ran out; NAN if not known */
    int machine_cpus;
    double machine_busy, machine_steal, load; /* in CPUs; NAN if not known */

    double states[STATES];         /* mean threads; that of STATE_RUNNING is the parallelism */
    double idle[STATES];           /* the part of each that is waiting for work */
    struct thread_row short_lived; /* what the rows leave over, so that everything adds up */
    size_t live_threads;

    VEC(struct process_row) processes;
    VEC(struct thread_row) threads;     /* in order of key */
    VEC(struct thread_row) goroutines;  /* groups, largest first; they are in no total of states */
    VEC(struct row_state) row_states;   /* theirs, for the summary that reuses their memory */
    VEC(struct wait_row *) waits;       /* most important first */
    VEC(struct lock_row *) locks;       /* likewise */
    VEC(struct site_time) site_times;   /* of the waits that have a stack, in no order */
    code_site_list hotspots;            /* likewise */
    VEC(struct finding) findings;       /* likewise; never empty once any time has passed */
    VEC(struct incident_row) incidents; /* latest first */
    demand_list demand;                 /* most connections first */
    VEC(const struct demand_row *) late_clients; /* those rows of them that no wait explains */
    struct pacer_row pacer;
    VEC(double) concurrency; /* [n] is the share of the time with n threads running */

    /* Its subjects are struct thread_row, wait_row, lock_row and inferred. A holder's is its lock's
     * row, and a process's is the row of one of its threads. */
    struct wait_graph graph;
    struct map waits_by_key, locks_by_key;
    struct map waits_by_evidence; /* the row of each of the history's waits */
    struct arena arena;
};

/* `before` is the summary that this one replaces, or NULL. It keeps near ties from flickering, and
 * is freed. */
struct summary *summary_new(const struct history *history, struct range range,
                            struct summary *before);
void summary_free(struct summary *summary);

static inline const struct lock_row *summary_lock(const struct summary *summary, uint64_t key)
{
    return map_get(&summary->locks_by_key, key);
}

/* Goes through the threads' rows and then `short_lived`; start with NULL. */
static inline const struct thread_row *summary_next_row(const struct summary *summary,
                                                        const struct thread_row *row)
{
    if (row == &summary->short_lived)
        return NULL;
    size_t next = row ? (size_t)(row - summary->threads.at) + 1 : 0;
    return next < summary->threads.len ? &summary->threads.at[next] : &summary->short_lived;
}

/* The same, and then through the groups of goroutines. */
static inline const struct thread_row *summary_next_task(const struct summary *summary,
                                                         const struct thread_row *row)
{
    if (row != &summary->short_lived && !(row && row->goroutines))
        return summary_next_row(summary, row);
    size_t next = row->goroutines ? (size_t)(row - summary->goroutines.at) + 1 : 0;
    return next < summary->goroutines.len ? &summary->goroutines.at[next] : NULL;
}

struct goroutine_totals {
    size_t all, read; /* as in struct runtime_sample */
};

/* Of the live processes; once all have exited, of the one that had most. */
static inline struct goroutine_totals summary_goroutine_totals(const struct summary *summary)
{
    struct goroutine_totals totals = {0};
    VEC_EACH (process, summary->processes) {
        if (!process->exited) {
            totals.all += process->goroutines;
            totals.read += process->goroutines_read;
        } else if (summary->ended && process->goroutines > totals.all) {
            totals = (struct goroutine_totals){process->goroutines, process->goroutines_read};
        }
    }
    return totals;
}

#define TASK_EACH(row, summary)                                                                    \
    for (const struct thread_row *row = NULL; (row = summary_next_task(summary, row));)
#define STACK_TIME_EACH(item, row)                                                                 \
    for (const struct stack_time *item = (row)->stack_times;                                       \
         item && item < (row)->stack_times + (row)->stack_time_count; item++)
#define ROW_EACH(row, summary)                                                                     \
    for (const struct thread_row *row = NULL; (row = summary_next_row(summary, row));)

static inline bool wait_row_is_idle(const struct wait_row *wait)
{
    return wait->idleness == IDLENESS_IDLE;
}

/* Whether any of its threads has run. */
static inline bool wait_row_has_turnover(const struct wait_row *wait)
{
    return wait->parked < wait->members;
}

/* The share of the range in which the lock had any waiter. */
static inline double lock_row_contended(const struct lock_row *lock)
{
    return 1 - lock->waiter_histogram.at[0];
}

/* Whether one thread holds it nearly always. It must have a known holder. */
static inline bool lock_row_has_sole_holder(const struct lock_row *lock)
{
    const double sole_share = 0.9;
    return lock->holders.at->share >= sole_share;
}

/* The last lock in the lock's chain, if the chain ends at that lock or its holder; else NULL. */
const struct lock_row *lock_at_end_of_chain(const struct lock_row *lock);
/* The wait in which a thread of an incident was; NULL if it has no time in the range. */
const struct wait_row *summary_wait_of_link(const struct summary *summary, const struct link *link);
/* NULL if the thread has no time in the range. */
const struct thread_row *summary_thread(const struct summary *summary, uint64_t key);
/* Works out a row's state and orders its waits, once its shares and wait times are in. */
void thread_row_finish(struct thread_row *row, const struct row_state *before);
/* Orders its waits again, after a change to them. */
void thread_row_order_wait_times(struct thread_row *row);
/* Where it mostly is in that wait, which may be NULL; all zeros if that is not known. */
struct call_site thread_row_site_in(const struct thread_row *row, const struct wait_row *wait);
/* Whether it was mostly running or runnable. If not, it has a main wait. */
bool thread_row_is_busy(const struct thread_row *row);
/* Whether it did next to nothing but wait for work, and holds nobody up. */
bool thread_row_is_idle(const struct thread_row *row);
/* Its place when sorted by wait state: running, runnable, holding others up, held up, cannot
 * tell, idle, exited. */
int thread_row_rank(const struct thread_row *row);

/* The title of its process, if it is the main thread; else NULL. */
static inline const char *thread_row_title(const struct thread_row *row)
{
    return row->tid && row->tid == row->pid ? row->process->title : NULL;
}

/* Whether it has run in the range; for goroutines, whether a notable part of them have. */
static inline bool thread_row_has_run(const struct thread_row *row)
{
    const double all_parked = 0.99;
    return row->goroutines ? row->goroutines->parked < all_parked : row->cpu_seconds > 0;
}

/* Mean threads in the state. */
static inline double thread_row_mean(const struct thread_row *row, enum state state)
{
    return row->shares[state] * row->mean_threads;
}
