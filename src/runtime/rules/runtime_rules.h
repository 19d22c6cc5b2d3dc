/* All that is known of one runtime or library from its names alone. Each has a file in this folder
 * that defines NAME_rules, and a line in runtimes.def. Every member but `name` is optional. */
#pragma once

#include "name_list.h"
#include "threadtop/evidence/resource.h"
#include "threadtop/evidence/stack.h"
#include "threadtop/evidence/wait_kind.h"

/* Gives a wait its kind if a frame near the top of its stack matches. A rule is tried only on waits
 * that are in the state of its kind. The patterns are for fnmatch(3) with FNM_EXTMATCH, without
 * brackets or backslashes, and are matched against "module!function"; a frame with no symbol ends
 * at the '!'. A frame of a language has that in front, as in "go:sync!sync.(*Mutex).Lock".
 *
 * A rule must not need a name that only debug symbols give, unless another rule or a futex layout
 * covers the stripped library. */
struct frame_rule {
    enum wait_kind_id kind;
    const char *frame;
    const char *caller;          /* if set, the next frame outwards must match it */
    const char *callee;          /* if set, the next frame inwards must match it */
    const char *outer;           /* if set, some frame further out, however far, must match it */
    enum resource_kind resource; /* if set, the futex must be of this kind */
    enum wait_kind_id from;      /* if set, this must be the wait's kind without its stack */
    bool innermost;              /* `frame` must be the one that made the system call */
    /* `frame` must itself be what waits: between it and the system call lie only library code and
     * the runtime's own unnamed functions. A function that also runs tasks or callbacks needs it.
     */
    bool direct;
    bool skips_unnamed;    /* `caller` and `callee` are looked for past those unnamed functions */
    bool io_or_sleep;      /* it applies in both of these states, except to a wait for storage */
    bool overrides_layout; /* it applies even where the futex's layout is conclusive */
    bool fallback;         /* it is tried after the other rules of all runtimes */
};
#define FRAME_RULES(...) ((const struct frame_rule[]){__VA_ARGS__, {WAIT_NONE}})

/* For patterns: the C library's frame that starts a thread, which has a name only with debug
 * symbols or in a static program. */
#define THREAD_START "@(*!start_thread|lib@(c.so.6|c-2.*|pthread*)!)"

/* A process whose title matches `title`, by fnmatch(3), does nothing but keeps locks of `kind`. */
struct title_rule {
    enum wait_kind_id kind;
    const char *title;
};
#define TITLE_RULES(...) ((const struct title_rule[]){__VA_ARGS__, {WAIT_NONE}})

struct runtime_rules {
    const char *name;
    enum language language; /* whose frames `is_library_function` alone judges; may be NATIVE */
    const struct frame_rule *frame_rules; /* the first that matches wins */
    const struct title_rule *title_rules;

    /* Library code, which is never the site of a wait. Files and functions identify it where it is
     * linked statically or inlined. */
    name_list modules, files, functions;
    /* The modules of a server or an interpreter. They are not library code as a whole, and if any
     * are listed, `functions` count only in them. */
    name_list programs;
    /* For what a list cannot express. The frame has a function. */
    bool (*is_library_function)(const struct frame *frame);

    /* A thread under one of these is in the middle of a request or a task, whatever it waits on. */
    name_list task_functions;
    name_list gc_functions; /* all CPU time under these goes on collecting garbage */

    /* Locking code, for stacks of running threads. */
    name_list contended_functions; /* reached only when a lock is contended */
    /* The entry points, without leading underscores. A lock function calls others only when the
     * lock is contended. */
    name_list lock_functions, unlock_functions;
};
