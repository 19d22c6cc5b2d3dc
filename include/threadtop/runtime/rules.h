/* What is known about runtimes and libraries, without reading the target: replay uses it too. */
#pragma once

#include "threadtop/evidence/wait_evidence.h"

/* A kind of wait, and why it was chosen. */
struct refinement {
    enum wait_kind_id kind;
    const char *runtime;       /* whose rule decided; NULL if none did */
    const char *rule;          /* that rule's pattern */
    const struct frame *frame; /* that it matched */
    bool by_layout;            /* no rule matched, and the futex's layout decided */
};

/* Refines the kind of a wait by its stack and its futex's layout. `otherwise` is all that is known
 * without them. */
struct refinement runtime_refine(const struct wait_evidence *evidence, enum wait_kind_id otherwise);

/* Whether a process with this title, which may be NULL, probably holds a lock of this kind while it
 * does nothing. */
bool runtime_title_holds_lock(const struct wait_kind *kind, const char *title);

/* What a running thread's innermost frames are. CODE_CONTENDED is the part of locking code that
 * only contention reaches. */
enum locking_code { CODE_OTHER, CODE_LOCKING, CODE_CONTENDED };
enum locking_code runtime_locking_code(const struct stack *stack);

/* Whether a module, a source file or a frame belongs to a runtime or a system library, and not to
 * the program. `file` may be NULL. */
bool stack_is_runtime_module(const char *module);
bool stack_is_runtime_file(const char *file);
bool stack_is_runtime(const struct frame *frame);
/* The depth of the program's innermost frame in a language, or 0. Native code that it has called
 * counts as a library. */
size_t stack_site_start(const struct stack *stack);
/* The innermost frame that is the program's own, or NULL. `stack` may be NULL. */
const struct frame *stack_site(const struct stack *stack);
/* The function that was running: the innermost frame that is not inlined library code. */
const struct frame *stack_leaf(const struct stack *stack);
/* Whether it is under one of the `task_functions` of a runtime; and of its `gc_functions`. */
bool stack_runs_request(const struct stack *stack);
bool stack_collects_garbage(const struct stack *stack);
