/* A sample: raw evidence about the target at one moment, and the only input of the history.
 *
 * It lists changes only. A thread that is left out has not run since it was last listed and is
 * still where it was. A sample and its strings belong to their source until its next sample.
 * Its stacks last as long as the source. */
#pragma once

#include "threadtop/base/clock.h"
#include "threadtop/base/mem.h"
#include "threadtop/evidence/demand.h"
#include "threadtop/evidence/runtime.h"
#include "threadtop/evidence/syscalls.h"
#include "threadtop/evidence/wait_detail.h"
#include "threadtop/evidence/wake.h"

#include <stdbool.h>
#include <sys/types.h>

enum { NAME_SIZE = 64 }; /* a kernel thread's name reaches 63 bytes */

enum event {
    EVENT_FOUND,   /* first seen; what its counters hold happened before the watch began */
    EVENT_BORN,    /* first seen; it began since the previous sample */
    EVENT_CHANGED, /* seen before */
    EVENT_GONE,    /* has exited */
};

/* /proc/PID/task/TID/schedstat */
struct counters {
    nanos run;         /* on a CPU */
    nanos queued;      /* waiting for one; a wait is added only when it ends */
    uint64_t switches; /* times it got one */
};

/* The CPUs that a thread may use. */
struct affinity {
    uint32_t id; /* equal for equal sets */
    int cpus;    /* 0 if not known */
};

/* What a process's cgroups say. */
enum freezer { FREEZER_UNKNOWN, FREEZER_THAWED, FREEZER_FROZEN };

/* What holds for all of a process's threads, and changes the meaning of their state letters. */
struct condition {
    enum freezer freezer;
    bool dumping_core;
    bool kernel_thread;
};

/* In place of the kernel's state letter: blocked, but too briefly for the letter to be read. */
#define LETTER_BRIEF 'B'

struct thread_sample {
    pid_t pid, tid;
    enum event event; /* nothing below is set for EVENT_GONE */
    char letter;      /* R, S, D, ..., or LETTER_BRIEF */
    bool brief;       /* its wait ended while it was being read */
    bool tickless;    /* on a nohz_full CPU, where `run` moves only about once a second */
    struct condition condition;
    int cpu;
    struct affinity affinity;
    const char *name;
    const char *wchan; /* NULL if the kernel gave none */
    struct call call;
    struct counters counters;
    nanos system; /* the part of `run` spent in the kernel, in whole clock ticks */
    nanos unsure; /* if above 0, the change came at any time this far back, not just now */
    struct wait_detail detail;
};

/* Evidence that could not be read. */
enum missing_source {
    MISSING_SYSCALL_OWNER = 1 << 0,  /* another user's process, or one that is not dumpable */
    MISSING_SYSCALL_PTRACE = 1 << 1, /* Yama or another security module */
    MISSING_SYSCALL_ABSENT = 1 << 2,
    MISSING_WCHAN = 1 << 3,
    MISSING_PERF = 1 << 4,
    MISSING_GOROUTINES = 1 << 5,
    MISSING_STALLED = 1 << 6, /* a look-up of a lock or descriptor has not returned */
    MISSING_SYMBOLS = 1 << 7, /* a look-up of a stack or a name has not returned */
    MISSING_SCHEDSTAT = 1 << 8,
    MISSING_DEBUG_INFO = 1 << 9, /* a file's debug information is past the size limit */
    MISSING_FILES = 1 << 10, /* its executable or a library is on a mount that does not answer */
    MISSING_PERF_RINGS = 1 << 11, /* the limit on locked memory leaves no room for a perf ring */
    MISSING_JAVA = 1 << 12,       /* the JVM is of a version or build that cannot be read */
    MISSING_PYTHON = 1 << 13,     /* likewise */
    MISSING_VIRTUAL_THREADS = 1 << 14, /* the JVM has some, and those that wait are on no thread */
};

/* The tightest CPU quota over a process's cgroup and its ancestors. */
struct quota {
    double cpus;      /* 0 if there is none */
    uint64_t periods; /* enforcement periods so far, and those in which the quota ran out */
    uint64_t throttled;
};

/* Every process under watch is in every sample. One that has exited gets an EVENT_GONE entry,
 * after one with its last figures if those could still be read. */
struct process_sample {
    pid_t pid;
    enum event event;
    bool dropped; /* with EVENT_GONE: it has not exited, but is no longer watched */
    const char *name;
    const char *title;    /* that a server has given it; may be NULL */
    pid_t parent;         /* 0 if not known */
    bool catches_signals; /* any of SIGHUP, SIGTERM, SIGUSR1, SIGUSR2 and SIGALRM */
    nanos cpu; /* of all its threads, exited ones too; with --children also of reaped children that
                      were never seen */
    int cpus;  /* in the union of the affinities of all the threads under watch */
    unsigned missing_sources; /* enum missing_source */
    struct quota quota;
    pid_t dumper;   /* the thread that is dumping core, or 0 */
    int signal;     /* that made it do so; 0 if not known */
    uint64_t image; /* changes when it execs; for the inspector alone */
};

struct machine_sample {
    int cpus;          /* online; 0 if this sample has no reading */
    nanos busy, steal; /* summed over the CPUs since boot; -1 if hidden */
    double load;       /* over one minute; -1 if hidden */
};

/* The command that threadtop has started. */
struct command_sample {
    enum command_phase { COMMAND_NONE, COMMAND_RUNNING, COMMAND_ENDED } phase;
    int status;       /* as a shell gives it */
    int signal;       /* that killed it, or 0 */
    bool interrupted; /* that signal was sent to threadtop too, as Ctrl-C is */
};

/* Whether the target's descendants are watched too. */
enum children {
    CHILDREN_IGNORED,
    CHILDREN_REQUESTED, /* by the user, or because the target is a command */
    CHILDREN_DETECTED,  /* because the target leaves its work to them */
};

struct sample {
    nanos time;    /* since the watch began */
    nanos origin;  /* where that is in a recording that is replayed from its middle */
    nanos period;  /* the intended mean time between samples */
    bool slowed;   /* the overhead budget has stretched `period` */
    nanos own_cpu; /* threadtop's own, so far */
    int cpu;       /* the one that it was taken on */
    time_t wall;   /* the time of day */
    enum children children;
    struct machine_sample machine;
    struct command_sample command;
    VEC(struct process_sample) processes;
    VEC(struct thread_sample) threads;
    VEC(struct late_detail) late_details;
    VEC(struct relation) relations;
    VEC(struct cpu_sample) cpu_samples;
    VEC(struct wake_sample) wakes;
    VEC(pid_t) sockets_read;              /* the processes whose sockets have just been read */
    VEC(struct demand_sample) demand;     /* all that those readings have found */
    VEC(struct thread_name) thread_names; /* that are new */
    VEC(struct runtime_sample) runtimes;  /* the processes whose runtimes have just been read */
    goroutine_group_list goroutines;      /* all that those readings have found */
};

/* Frees the lists, and nothing that they point to. */
static inline void sample_free(struct sample *sample)
{
    VEC_FREE(sample->processes);
    VEC_FREE(sample->threads);
    VEC_FREE(sample->late_details);
    VEC_FREE(sample->relations);
    VEC_FREE(sample->cpu_samples);
    VEC_FREE(sample->wakes);
    VEC_FREE(sample->sockets_read);
    VEC_FREE(sample->demand);
    VEC_FREE(sample->thread_names);
    VEC_FREE(sample->runtimes);
    VEC_FREE(sample->goroutines);
}
