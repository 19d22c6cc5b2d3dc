/* The inside of a history. Only src/history changes it; src/analysis reads it. */
#pragma once

#include "threadtop/history/account.h"
#include "threadtop/history/demand.h"
#include "threadtop/history/history.h"
#include "threadtop/history/runtime.h"
#include "threadtop/history/wakes.h"

/* The CPUs that may be used and the evidence that cannot be read, from one moment on. */
struct cpu_limits {
    nanos from;
    int machine_cpus, affinity_cpus;
    double quota_cpus; /* 0 for none */
    unsigned missing_sources;
};
typedef VEC(struct cpu_limits) limit_changes;

/* The keys of a process's `throttling`. */
enum { PERIODS_ALL, PERIODS_THROTTLED };

struct core_dump {
    pid_t tid;  /* that writes it; 0 if none was seen */
    int signal; /* 0 if not known */
    struct range range;
};

struct watched_process {
    pid_t pid;
    char name[NAME_SIZE];
    char *title; /* the latest; may be NULL */
    pid_t parent;
    bool catches_signals;
    bool gone;
    bool dropped;   /* it is gone from the watch, but had not exited */
    bool root;      /* there from the first sample; never forgotten */
    size_t threads; /* that point here */
    size_t live_threads;
    size_t isolated_threads; /* those of them whose `isolated` is set */
    nanos changed_at;        /* when one of them last began, ran or ended */
    nanos cpu;
    unsigned missing_sources;
    struct quota quota;
    limit_changes limits;
    struct time_series throttling; /* the enforcement periods of its quota */
    struct core_dump dump;
    nanos first_seen;
    struct runtime_history runtime;
};

struct thread {
    uint64_t serial; /* ids are reused; this is not */
    struct watched_process *process;
    pid_t tid;
    char kernel_name[NAME_SIZE];
    char *runtime_name; /* may be NULL */
    nanos first_seen;
    nanos reported; /* to the observer, up to here */
    int cpu;
    struct affinity affinity;
    struct account account;
    struct time_series profile; /* CPU samples, by index in the history's `stacks` */
    struct wake_history *wakes; /* NULL until it is seen to be woken */

    bool found;       /* it was there before the watch began */
    bool on_cpu;      /* in state R, and counted under `cpu` in the history's `cpu_users` */
    bool starved;     /* in state R, and lately more often waiting for a CPU than on one */
    bool timed;       /* its wait has a timeout */
    bool assumed;     /* as in struct resource */
    bool in_incident; /* it has been a link of one */
    bool isolated;    /* only a thread of its own process, or a signal, can end its wait */
    uint64_t first_switches;
    struct resource_id awaited;
    struct related_task peer; /* of that resource, without a name */
    struct lock *lock;        /* that it is counted as waiting for */
    nanos lock_since;
};

/* The process that alone can end the waits for a pipe or a file lock. */
struct peer_reading {
    uint64_t key;
    pid_t pid;     /* 0 if there is no such process */
    nanos since;   /* when the first reading that gave it was asked for */
    nanos read_at; /* and the last */
};

/* A thread of an incident. In a deadlock, it waits for the next. */
struct link {
    uint64_t thread; /* its serial */
    pid_t tid;
    uint64_t wait; /* its key */
    uint64_t lock; /* likewise; 0 if the wait is not for a lock */
    bool timed;
    char name[MAX_THREAD_NAME + 1];
};

enum incident_kind { INCIDENT_DEADLOCK, INCIDENT_ABANDONED_LOCK, INCIDENT_STUCK_PROCESS };

/* A time in which some threads provably could not go on. */
struct incident {
    enum incident_kind kind;
    uint64_t key;
    struct range range; /* in which it was seen */
    pid_t owner;        /* the thread of an abandoned lock, which may be 0; or the stuck process */
    bool may_await_signal; /* a handler of the stuck process could end one of its waits */
    VEC(struct link) links;
};

/* The keys of a history's `totals`. */
enum {
    TOTAL_CPU,
    TOTAL_SAMPLES,
    TOTAL_SLOWED, /* seconds under a rate that the overhead budget had lowered */
    TOTAL_GAP,    /* seconds in gaps in the samples */
    TOTAL_OWN_CPU,
    TOTAL_MACHINE_TIME, /* seconds that the next three cover */
    TOTAL_MACHINE_BUSY,
    TOTAL_MACHINE_STEAL,
    TOTAL_MACHINE_LOAD,
    TOTAL_QUOTA_PERIODS,
    TOTAL_QUOTA_THROTTLED,
    TOTAL_CONCURRENCY, /* plus n: seconds in which n CPUs had a thread in state R */
};

struct history {
    struct tick tick;
    bool started;
    enum resolution resolution; /* of all its time series */
    char *cut_short;            /* why the recording has no end; or NULL */
    nanos origin;
    struct command_sample command;
    enum children children;
    const user_rule_list *user_rules; /* may be NULL */
    void (*observer)(void *context, const struct stretch *stretch);
    void *observer_context;
    time_t wall; /* at tick.now */
    nanos own_cpu, measured_at, compacted_at;
    struct machine_sample machine;
    nanos machine_at;

    VEC(struct watched_process *) processes;
    VEC(struct thread *) threads; /* in order of serial, exited ones too */
    struct map live_threads;      /* by id */
    struct map live_processes;
    uint64_t serials;
    size_t exited;                       /* in `threads` */
    struct account departed;             /* exited threads that have no row of their own */
    struct time_series departed_profile; /* theirs, in seconds */

    VEC(size_t) cpu_users; /* threads in state R, by CPU */
    size_t cpus_in_use;
    VEC(const struct stack *) stacks; /* of the CPU samples */
    struct indexes stack_indexes;
    VEC(struct incident) incidents;
    struct map peer_waiters;  /* the threads that wait for another process, by id */
    struct map peer_readings; /* struct peer_reading */
    nanos peers_swept_at;
    size_t waits_kept; /* at the last sweep */

    struct waits waits;
    struct demand_history demand;
    struct time_series totals;
    limit_changes limits; /* of all the processes together */
};

/* NULL if it has been forgotten. */
const struct thread *history_thread(const struct history *history, uint64_t serial);

static inline const char *thread_name(const struct thread *thread)
{
    return thread->runtime_name ? thread->runtime_name : thread->kernel_name;
}

/* NULL if it is in state R or has exited. */
static inline const struct wait *thread_wait(const struct thread *thread)
{
    const struct account *account = &thread->account;
    return !account->closed && account->ready_at == NEVER ? account->wait : NULL;
}
