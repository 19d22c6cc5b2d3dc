/* The inside of the model, for the files of src/model alone. */
#pragma once

#include "threadtop/model/account.h"
#include "threadtop/model/model.h"

struct watched_process {
    pid_t pid;
    char name[NAME_SIZE];
    bool gone;
    bool root;      /* there from the first sample; never forgotten */
    size_t threads; /* that point here */
    nanos cpu;
    unsigned gaps;
    struct quota quota;
};

struct thread {
    uint64_t serial; /* ids are reused; this is not */
    struct watched_process *process;
    pid_t tid;
    char name[NAME_SIZE];
    nanos first_seen;
    bool found; /* it was there before the watch began */
    int cpu;
    struct affinity affinity;
    struct account account;
};

/* What the target may use and what can be read of it, from one moment on. */
struct setting {
    nanos from;
    int machine_cpus, affinity_cpus;
    double quota_cpus; /* 0 for none */
    unsigned gaps;
};

/* What the model's own ledger holds. */
enum {
    TOTAL_CPU,
    TOTAL_SAMPLES,
    TOTAL_SLOWED, /* seconds under a rate that the overhead budget had lowered */
    TOTAL_OWN_CPU,
    TOTAL_MACHINE_TIME, /* seconds that the next three cover */
    TOTAL_MACHINE_BUSY,
    TOTAL_MACHINE_STEAL,
    TOTAL_MACHINE_LOAD,
    TOTAL_QUOTA_PERIODS,
    TOTAL_QUOTA_THROTTLED,
};

struct model {
    struct tick tick;
    bool started;
    time_t wall; /* at tick.now */
    nanos own_cpu, tidied_at;
    struct machine_sample machine;
    nanos machine_at;

    VEC(struct watched_process *) processes;
    VEC(struct thread *) threads; /* in order of serial, exited ones too */
    struct map live_threads;      /* by id */
    struct map live_processes;
    uint64_t serials;
    size_t exited;           /* in `threads` */
    struct account departed; /* exited threads that have no row of their own */

    struct waits waits;
    struct ledger totals;
    VEC(struct setting) settings;
    struct tally scratch;
};

/* Adds a tally that account_sum() has filled. */
void model_add_activity(const struct model *model, const struct tally *tally, struct activity *sum);
