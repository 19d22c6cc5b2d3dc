/* Parsers for the per-thread files in /proc. They take any text, and return false if it is
 * malformed. */
#pragma once

#include "threadtop/evidence/sample.h"

enum { STAT_SIZE = 1280 }; /* it has 52 numbers of up to 20 digits, and a name */

enum { STATUS_SIZE = 16384 }; /* with room for many groups and CPUs */

/* The kernel's PF_ flags, as stat gives them. */
enum { TASK_FLAG_DUMPCORE = 0x200, TASK_FLAG_KTHREAD = 0x200000 };

struct task_stat {
    char name[NAME_SIZE];
    char letter;
    pid_t parent;
    bool catches_signals; /* as in struct process_sample */
    int exit_signal;      /* -1 for a thread that is not the main one */
    uint64_t user_ticks, system_ticks;
    uint64_t children_ticks;  /* of the children that its process has waited for */
    uint64_t children_faults; /* likewise */
    uint64_t started;     /* in clock ticks since boot: tells a reused id from its first owner */
    bool has_memory;      /* false for a kernel thread and for one that is exiting */
    uint64_t stack_start; /* of the main thread; 0 without permission; exec moves it */
    bool has_wchan;       /* blocked, and the reader may see where */
    bool kernel_thread;
    bool dumping_core;    /* it is the thread that writes the dump, or has written it */
    bool ignores_sigchld; /* so the kernel reaps its process's children */
    int cpu;
};

bool parse_stat(const char *text, struct task_stat *stat);
/* The signal that is ending the process, from its own stat file and not a thread's; or 0. */
int parse_fatal_signal(const char *text);
bool parse_schedstat(const char *text, struct counters *counters);
/* The context switches in a status file; 0 if it has none. */
uint64_t parse_switches(const char *status);
/* Leaves `abi` to the caller. "running" gives CALL_UNREAD. */
bool parse_syscall(const char *text, struct call *call);
/* The symbol without its compiler and ABI decorations, cut in place; NULL for "0". */
const char *parse_wchan(char *text);
/* The function in the first line of a kernel stack, cut in place; "" if there is none. */
char *parse_kernel_frame(char *text);
/* Whether `cpu` is in a list such as "1,4-7". */
bool parse_cpu_listed(const char *list, int cpu);
