/* Runs batches of look-ups off the sampling thread, one batch at a time.
 *
 * A worker normally has one thread. A job can block for ever, on a process's mmap_lock or on a
 * stalled mount. worker_bypass_stall() then leaves that thread with its one job, and another thread
 * continues the batch. The process is "stalled", and its jobs are skipped, until the job returns.
 */
#pragma once

#include "threadtop/evidence/sample.h"
#include "threadtop/runtime/language.h"

/* With this many processes stalled, the next one that stalls holds up all of a worker's jobs. */
enum { MAX_STALLED_PROCESSES = 4 };

enum job_kind {
    JOB_NONE,
    JOB_FUTEX,
    JOB_DESCRIPTOR,
    JOB_FILE_LOCK,
    JOB_POLL,
    JOB_PATH,
    JOB_CHILD,
    JOB_FAULT,
    JOB_STACK,
    JOB_OWNER,   /* of the language's lock that the thread waits for */
    JOB_RUNTIME, /* what a language's runtime says of the whole process */
    JOB_NAME,    /* of the variable at detail.resource.address */
    JOB_PROFILE, /* keep sampling this running thread */
    JOB_UNWIND,  /* one of the profiler's samples; the code worker makes these jobs itself */
};

struct job {
    enum job_kind kind;
    uint64_t key; /* for the requester's use */
    pid_t pid, tid;
    uint64_t image; /* changes when the process execs */
    bool may_read;  /* its memory is readable; the kernel would log a denied attempt */
    struct call call;
    uint64_t switches; /* the thread's context switches when `call` was read */
    bool on_resource;  /* the call's first argument says what it waits on */
    bool repeated;     /* the thread has come back to this same wait */
    bool lacks_wchan;  /* the wait was too brief for one, or the kernel gives none */
    bool lasting;      /* it is a recheck: the thread has been in this one wait for a while */
    bool thorough;     /* as in struct process_reading */
    nanos asked;       /* the time of the sample after which the job was sent */

    /* Results. The requester frees them with job_free_results(). */
    bool done; /* false if it was skipped, because its process is stalled */
    struct wait_detail detail;
    char *name;                /* in place of detail.resource.name */
    char peer_name[NAME_SIZE]; /* in place of detail.resource.peer.name; may be "" */
    pid_t owner;
    bool owner_gone;
    bool read_locked;         /* it is an rwlock that readers hold */
    bool may_be_static;       /* the futex is not on the heap or a stack */
    bool unsettled;           /* the peer may change, or yet be found, while the wait lasts */
    bool provisional;         /* a later attempt may give a fuller result */
    unsigned missing_sources; /* enum missing_source */
    unsigned queued_reads;    /* reads of the process's memory that had to wait */
    nanos loading;            /* CPU time spent on loading symbols */

    /* Only from the code worker. */
    struct language_status language;
    char *thread_name;               /* may be NULL */
    struct process_reading *reading; /* of a JOB_RUNTIME; NULL if it was torn */
    nanos reading_cpu;
};

void job_free_results(struct job *job);

struct batch {
    VEC(struct job)
    jobs;       /* the code worker adds a JOB_UNWIND for each sampled thread of a runtime */
    bool drain; /* collect the profiler's samples, then sample exactly the JOB_PROFILE threads */

    /* Results. */
    VEC(struct cpu_sample) cpu_samples;
    nanos took;    /* wall-clock time */
    nanos cpu;     /* the worker adds to this and to `loading`; the requester resets them */
    nanos loading; /* the part of `cpu` spent on loading symbols */
};

struct worker;
struct worker_thread;

/* What a worker does. Each of its threads has a context of its own. */
struct worker_ops {
    const char *name;
    /* Optional: state that all the worker's threads share. */
    void *(*new_shared)(void);
    void (*free_shared)(void *shared);
    void *(*new_context)(void *shared);
    void (*free_context)(void *context);
    /* May block. Another thread may be running by then, so shared state needs a lock here. */
    void (*run_job)(void *context, struct job *job);
    /* Calls worker_run_job() for all that may block, and needs no lock for the rest. It may be
     * given a batch that another thread has begun. */
    void (*run_batch)(void *context, struct worker_thread *thread, struct batch *batch);
};

extern const struct worker_ops resource_worker_ops, code_worker_ops;

/* Runs the job, unless it is done or its process is stalled. If this returns false, the thread has
 * lost the batch: run_batch() must return without touching the job, the batch or shared state. */
bool worker_run_job(struct worker_thread *thread, struct job *job);

/* The rest is for the requesting thread, and never blocks on a job. */

struct worker *worker_new(const struct worker_ops *ops);
/* Busy threads are detached, and the last one to finish frees the worker. */
void worker_free(struct worker *worker);

/* The batch with its results, or NULL while it is running. A stalled job that has returned is
 * appended to its jobs. */
struct batch *worker_batch(struct worker *worker);
void worker_start(struct worker *worker);

/* Call it regularly while the batch is running. If its thread has been blocked in one job for half
 * a second, gives the batch to another thread and returns true. */
bool worker_bypass_stall(struct worker *worker, nanos now);
/* When the process's job was first seen to be blocked; NEVER if the process is not stalled. */
nanos worker_stalled_since(const struct worker *worker, pid_t pid);
