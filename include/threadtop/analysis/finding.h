/* A conclusion drawn from a summary, as data. report/finding_text.h puts it into words. */
#pragma once

#include "threadtop/analysis/code_sites.h"
#include "threadtop/analysis/demand.h"
#include "threadtop/history/wait_graph.h"

#include <sys/types.h>

enum severity {
    SEVERITY_FATAL,   /* some threads will never go on */
    SEVERITY_WARNING, /* some are held up */
    SEVERITY_UNCLEAR, /* the evidence does not tell */
    SEVERITY_INFO,    /* nothing is known to be held up */
};

enum finding_kind {
#define FINDING_KIND(id, name, severity, order) FINDING_##id,
#include "threadtop/analysis/finding_kinds.def"
#undef FINDING_KIND
    FINDING_KINDS,
};

struct finding_kind_info {
    const char *name;
    enum severity severity;
    int order;
};
extern const struct finding_kind_info finding_kinds[FINDING_KINDS];

/* The kind is what users and scripts see. The form says which members of the finding are set, and
 * so how it is worded; a kind can have several forms, and a form several kinds. */
enum finding_form {
    FORM_CRASH,             /* process, thread (that dumps core; may be NULL), figures.crash */
    FORM_DEADLOCK,          /* incident */
    FORM_ABANDONED_LOCK,    /* incident, lock */
    FORM_STUCK_PROCESS,     /* incident (of the first), lock (may be NULL), chain, figures.stuck */
    FORM_PROBABLE_DEADLOCK, /* lock, chain (a cycle), incident (may be NULL) */
    FORM_ONE_LOCK,          /* lock, chain, figures.one_lock */
    FORM_MANY_LOCKS,        /* wait (the largest), site, figures.many_locks */
    FORM_BLOCKED_TASKS,     /* wait (the largest), chain, figures.waits */
    FORM_BACKLOG,           /* wait (that the threads are in; may be NULL), site, figures.backlog */
    FORM_THREAD_GROWTH,     /* wait, figures.growth */
    FORM_SPINNING,          /* site, figures.spinning */
    FORM_BUSY_WAITING,  /* site, thread (that works meanwhile; may be NULL), figures.busy_waiting */
    FORM_SLOW_WAITS,    /* wait (the largest), chain, site, figures.waits */
    FORM_UNCLEAR_WAITS, /* wait (the largest), site, figures.waits */
    FORM_KERNEL_CPU,    /* site (of the user time), figures.kernel_cpu */
    FORM_QUOTA,         /* figures.quota */
    FORM_AFFINITY,      /* figures.affinity */
    FORM_SATURATION,    /* site (of its own work), figures.saturation */
    FORM_RUNNABLE_GOROUTINES, /* process, site, figures.runnable_goroutines */
    FORM_GC,                  /* process, site (of its own work), figures.gc */
    FORM_ONE_THREAD,          /* thread, site */
    FORM_TAKING_TURNS,        /* site, process (of the leading program; NULL for threads) */
    FORM_TOO_SHORT,           /* process (that was left running; may be NULL) */
    FORM_ALL_WELL,            /* site */
    FINDING_FORMS,
};

enum { LISTED_CALLS = 3 };

/* About a group of waits. */
struct wait_figures {
    struct code_site calls[LISTED_CALLS]; /* the commonest system calls or wait channels */
    size_t call_count;
    bool mixed;       /* more than one of those holds up a notable number of threads */
    double with_site; /* mean threads whose call site is known */
    size_t resources; /* distinct ones */
    bool has_aggregate;
    unsigned missing_sources; /* of the waiters' processes */
};

enum saturation_cause {
    SATURATED_BY_OWN_WORK,
    SATURATED_BY_HYPERVISOR,
    SATURATED_BY_OTHERS,
    SATURATED_IN_BURSTS,
    SATURATED_FOR_UNKNOWN_REASON,
};

/* Amounts of CPU are in CPUs, and amounts of threads are means over the range. */
union finding_figures {
    struct {
        int signal; /* 0 if not known */
        bool dumped, dumping;
        double dump_seconds;
    } crash;
    struct {
        bool may_be_deadlock; /* nobody gets the lock, and a holder along its chain is not known */
        bool stalled;         /* nobody gets the lock */
        const struct lock_row *stalled_too; /* another such lock in its process; may be NULL */
        size_t other_locks; /* whose chains have the same root; their waiters are `behind` */
    } one_lock;
    struct {
        struct demand_row clients; /* of all the processes */
        bool busy;
        bool over_limit; /* it mostly has no free descriptor to accept them with */
    } backlog;
    struct {
        double threads;
    } growth;
    struct {
        size_t processes;
    } stuck;
    struct {
        const struct lock_row *example; /* may be NULL */
        bool others_reported;
    } many_locks;
    struct {
        double locking, sampled; /* in locking code, and in all of user space */
    } spinning;
    struct {
        double spinning, sampled; /* in spin loops, and in all of user space */
        double working;           /* the CPUs that the other threads use */
        struct code_site work;    /* where they do; its name is NULL if none stands out */
        bool endless;             /* a thread did nothing else in all the range */
    } busy_waiting;
    struct wait_figures waits;
    struct {
        double cpus, queued;
        const struct wait_row *io;           /* in which those threads also block; may be NULL */
        const struct code_site *second_site; /* of the user time; may be NULL */
    } kernel_cpu;
    struct {
        double cpus, throttled, running;
    } quota;
    struct {
        int cpus;
        double running, queued;
    } affinity;
    struct {
        enum saturation_cause cause;
        double others; /* the CPUs that other processes use */
    } saturation;
    struct {
        double running;
    } runnable_goroutines;
    struct {
        double cpus, running; /* of the collector, and of its whole process */
        double waiting;       /* for it, outside its pauses */
    } gc;
};

/* Its pointers are into its summary. */
struct finding {
    enum finding_kind kind;
    enum finding_form form;
    uint64_t key;        /* equal for the same finding in two summaries */
    double mean_threads; /* that it holds up, or is about */
    double rank;         /* for ordering alone */
    VEC(pid_t) tids;
    bool goroutines; /* `mean_threads` counts those */

    const struct process_row *process;
    const struct thread_row *thread;
    const struct wait_row *wait;
    const struct lock_row *lock;
    const struct incident_row *incident;
    const struct wait_node *chain; /* from the lock or wait towards its cause */
    struct code_site site;         /* its name is NULL if none stands out */
    union finding_figures figures;

    /* Any form may have these. */
    double behind;    /* threads that it holds up through other locks, or from outside a cycle */
    double elsewhere; /* mean threads in other findings of its kind, if they outnumber its own */
    const struct lock_row *suspect_lock; /* that its CPU time may be going on */
    struct {
        const struct lock_row *lock; /* whose holder it holds up; may be NULL */
        double mean_threads;         /* that wait for the lock meanwhile */
    } knock_on;
};

static inline enum severity finding_severity(const struct finding *finding)
{
    return finding_kinds[finding->kind].severity;
}

static inline bool finding_is_warning(const struct finding *finding)
{
    return finding_severity(finding) == SEVERITY_FATAL ||
           finding_severity(finding) == SEVERITY_WARNING;
}
