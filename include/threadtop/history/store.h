/* The inside of the model, for the files of src/model alone. */
#pragma once

#include "threadtop/history/account.h"
#include "threadtop/history/history.h"

struct watched_process {
    pid_t pid;
    char name[NAME_SIZE];
    bool gone;
    bool root;      /* there from the first sample; never forgotten */
    size_t threads; /* that point here */
    nanos cpu;
    unsigned missing_sources;
    struct quota quota;
    struct core_dump {
        pid_t tid;  /* that writes it; 0 if none was seen */
        int signal; /* 0 if not known */
        struct range range;
    } dump;
};

struct thread {
    uint64_t serial; /* ids are reused; this is not */
    struct watched_process *process;
    pid_t tid;
    char name[NAME_SIZE];
    nanos first_seen, reported; /* to the observer, up to here */
    bool found;                 /* it was there before the watch began */
    int cpu;
    struct affinity affinity;
    struct account account;
    struct time_series profile; /* hits, by index in the model's `stacks` */

    bool on_cpu;       /* in state R, and counted under `cpu` in the model's `cpu_users` */
    bool starved;      /* in state R, and lately more often waiting for a CPU than on one */
    struct lock *lock; /* that it is counted as waiting for */
    nanos lock_since;
    bool timed;    /* its wait has a timeout */
    bool stuck;    /* it has been a link of an incident */
    pid_t joining; /* the thread whose end it waits for, or 0 */
};

/* A thread of a deadlock, which waits for the next; or one that waits for an abandoned lock. */
struct link {
    uint64_t thread; /* its serial */
    pid_t tid;
    uint64_t lock; /* 0 for a join */
    bool timed;
    char name[NAME_SIZE];
};

struct incident {
    enum finding_kind kind;
    uint64_t key;
    struct range range; /* in which it was seen */
    pid_t owner;        /* of an abandoned lock; may be 0 */
    VEC(struct link) links;
};

/* What the target may use and what can be read of it, from one moment on. */
struct cpu_limits {
    nanos from;
    int machine_cpus, affinity_cpus;
    double quota_cpus; /* 0 for none */
    unsigned missing_sources;
};

/* What the model's own ledger holds. */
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
    enum resolution resolution; /* of all its ledgers */
    char *cut_short;            /* why the recording has no end; or NULL */
    nanos origin;
    struct command_sample command;
    void (*observer)(void *context, const struct stretch *stretch);
    void *observer_context;
    time_t wall; /* at tick.now */
    nanos own_cpu, weighed_at, tidied_at;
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
    VEC(const struct stack *) stacks; /* that running threads were caught in */
    struct indexes stack_indexes;
    VEC(struct incident) incidents;
    size_t waits_kept; /* at the last sweep */

    struct waits waits;
    struct time_series totals;
    VEC(struct cpu_limits) limit_changes;
    struct tally scratch;
};

/* Adds a tally that account_sum() has filled. */
void history_add_activity(const struct history *history, const struct tally *tally,
                          struct activity *sum);

/* upkeep.c keeps the model's memory bounded. */
void retention_run(struct history *history, bool threads_ended);
void retention_free_thread(struct thread *thread);

/* contention.c. Call contention_follow() after any change to a thread's wait. */
void contention_follow(struct history *history, struct thread *thread);
void contention_read(struct history *history, const struct lock_reading *reading);
/* Charges the interval that the sample ends, as things stood at its start. */
void contention_add_interval(struct history *history, const struct sample *sample);
/* Looks for deadlocks and abandoned locks, as things stand at its end. */
void contention_diagnose(struct history *history);

/* history.c. Call it before a thread's account changes; `next` is NULL if it has ended. */
void stretches_report(struct history *history, struct thread *thread,
                      const struct thread_sample *next);

/* concurrency.c. `run_there` is what the threads in state R on `own_cpu` have gained. */
void concurrency_place(struct history *history, struct thread *thread, bool on_cpu, int cpu);
void concurrency_add_interval(struct history *history, int own_cpu, nanos run_there);
/* In place of that after a gap, in which the target has used `cpu`. */
void concurrency_add_interval_gap(struct history *history, nanos cpu);
