/* A thread that runs one batch of look-ups at a time. */
#pragma once

#include "threadtop/evidence/sample.h"

enum job_kind {
    JOB_NONE,
    JOB_FUTEX,
    JOB_DESCRIPTOR,
    JOB_FILE_LOCK,
    JOB_POLL,

    JOB_STACK,
    JOB_NAME,    /* of the variable at note.object.address */
    JOB_PROFILE, /* keep sampling this running thread */
};

struct job {
    enum job_kind kind;
    uint64_t key; /* the asker's own */
    pid_t pid, tid;
    uint64_t image; /* changes when the process execs */
    bool may_read;  /* its memory; a denied attempt would be logged by the kernel */
    struct call call;
    uint64_t switches; /* the thread's, when `call` was read */
    bool on_resource;  /* the call's first argument says what it waits on */
    bool repeated;     /* the thread has come back to this same wait */

    /* Results. */
    struct wait_detail detail;
    char *name;                /* in place of note.object.name; the asker frees it */
    char peer_name[NAME_SIZE]; /* in place of detail.resource.peer.name; may be "" */
    pid_t owner;
    bool owner_gone;
    bool provisional;         /* a later look may get further */
    unsigned missing_sources; /* enum missing_source */
    unsigned queued_reads;    /* of the process's memory, that had to wait */
};

struct batch {
    nanos asked;
    VEC(struct job) jobs;
    bool drain; /* the JOB_PROFILE jobs are the whole list of threads to sample; collect the hits */

    VEC(struct cpu_sample) cpu_samples;
    nanos took;    /* by the clock */
    nanos cpu;     /* that the batch took */
    nanos loading; /* the part of that spent on opening files */
};

/* What a worker does. Its context is touched by no other thread. */
struct worker_ops {
    const char *name;
    void *(*begin)(void);
    void (*run)(void *context, struct batch *batch);
    void (*end)(void *context);
};

extern const struct worker_ops resource_worker_ops, code_worker_ops;

struct worker;

struct worker *worker_new(const struct worker_ops *ops);
/* A worker that is busy is left to clear up after itself, if it ever finishes. */
void worker_free(struct worker *worker);

/* The batch, with the results of the last run, or NULL while the worker has it. */
struct batch *worker_batch(struct worker *worker);
void worker_start(struct worker *worker);
