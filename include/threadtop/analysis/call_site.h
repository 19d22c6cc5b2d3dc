/* What a blocked thread's stack says by itself: where in the code it waits, and hints of why. */
#pragma once

#include "threadtop/evidence/wait_evidence.h"

/* What the words in a function's name suggest about a wait below it. */
enum name_hint {
    HINT_NONE,
    HINT_WORK,     /* it takes the next job: pop, dequeue, idle */
    HINT_LOOP,     /* it is a thread's main loop: worker, loop */
    HINT_PERIODIC, /* it runs now and then: tick, heartbeat */
    HINT_QUEUE,    /* it hands an item on: push, enqueue */
    HINT_RESOURCE, /* it needs something scarce: acquire, borrow */
    HINT_LOCK,     /* it takes a lock, or has one */
    HINT_DELAY,    /* it holds itself back: retry, back off, throttle */
    HINT_TASK,     /* it works on one task: handle, execute, query */
};

/* All zeros is the site of a wait with no stack. The frames belong to the stack. */
struct call_site {
    const struct stack *stack;
    const struct frame *frame; /* the program's own frame that tells most; may be NULL */
    const struct frame *under; /* if that has no symbol, its nearest caller that has; may be NULL */
    /* With no `frame`: the function of a language's library that takes the next job; may be NULL.
     */
    const struct frame *library_loop;
    size_t depth;   /* of `frame` in the stack */
    uint64_t key;   /* equal for stacks that wait at the same place */
    uint64_t entry; /* equal for threads that were started in the same function */
    enum name_hint hint;
    const struct frame *hinted_by;
    bool names_queue; /* that frame has a word such as "queue" or "ring" */
    bool in_task;     /* it or a near caller, other than the outermost, has HINT_TASK */
    bool in_request;  /* it is under a library's function that serves one request */
    bool in_entry;    /* `frame` is the outermost of the program's own */
    const struct user_rule *user_rule; /* that applies; may be NULL */
};

/* `stack` and `rules` may be NULL. */
struct call_site call_site_of(const struct stack *stack, const user_rule_list *rules);

/* How many of their outermost frames are in the same functions. */
size_t stacks_shared_depth(const struct stack *a, const struct stack *b);
/* Whether they share more of the program's code than a function that starts all its threads. */
bool stacks_share_own_code(const struct stack *a, const struct stack *b);

/* The frame that a person would know the site by, even if it has no name; may be NULL. */
static inline const struct frame *call_site_known_by(const struct call_site *site)
{
    return site->under ? site->under : site->frame ? site->frame : site->library_loop;
}

/* The function that a person would know the site by; NULL if none has a name. */
static inline const char *call_site_function(const struct call_site *site)
{
    const struct frame *named = site->under ? site->under : site->frame;
    return named ? named->function : NULL;
}
