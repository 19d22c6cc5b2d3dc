/* All that is known of one runtime or library from its names alone. Each has a file in this folder
 * that defines NAME_rules, and a line in runtimes.def. Every member but `name` is optional. */
#pragma once

#include "name_list.h"
#include "threadtop/evidence/resource.h"
#include "threadtop/evidence/stack.h"
#include "threadtop/evidence/wait_kind.h"

/* Gives a wait its kind if a frame near the top of its stack matches. A rule is tried only on waits
 * that are in the state of its kind. The patterns are for fnmatch(3) with FNM_EXTMATCH, and are
 * matched against "module!function"; a frame with no symbol ends at the '!'.
 *
 * A rule must not need a name that only debug symbols give, unless another rule or a futex layout
 * covers the stripped library. */
struct frame_rule {
    enum wait_kind_id kind;
    const char *frame;
    const char *caller;          /* if set, the next frame must match it */
    enum resource_kind resource; /* if set, the futex must be of this kind */
    bool innermost;              /* `frame` must be the one that made the system call */
    bool overrides_layout;       /* it applies even where the futex's layout is conclusive */
    bool fallback;               /* it is tried after the other rules of all runtimes */
};
#define FRAME_RULES(...) ((const struct frame_rule[]){__VA_ARGS__, {WAIT_NONE}})

struct runtime_rules {
    const char *name;
    const struct frame_rule *frame_rules; /* the first that matches wins */

    /* Library code, which is never the site of a wait. Files and functions identify it where it is
     * linked statically or inlined. */
    name_list modules, files, functions;
    /* For what a list cannot express. The frame has a function. */
    bool (*is_library_function)(const struct frame *frame);

    /* Locking code, for stacks of running threads. */
    name_list contended_functions; /* reached only when a lock is contended */
    /* The entry points, without leading underscores. A lock function calls others only when the
     * lock is contended. */
    name_list lock_functions, unlock_functions;

    /* The functions of a channel whose receiver a pool's threads may share behind a lock. */
    name_list shared_receiver_functions;
};
