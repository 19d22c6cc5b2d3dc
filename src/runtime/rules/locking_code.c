/* Recognises the runtimes' locking code in stacks. */
#include "runtime_list.h"
#include "threadtop/runtime/rules.h"

#include <string.h>

enum { MAX_LOCKING_FRAMES = 4 };

/* `in_callee` says that the thread is in a function that this one has called. That shows contention
 * even where the slow path has no symbol. */
static enum locking_code classify_function(const char *function, bool in_callee)
{
    const char *entry_point = function + strspn(function, "_");
    ARRAY_EACH (runtime, all_runtime_rules) {
        if (name_is_listed((*runtime)->contended_functions, function))
            return CODE_CONTENDED;
        if (name_is_listed((*runtime)->lock_functions, entry_point))
            return in_callee ? CODE_CONTENDED : CODE_LOCKING;
        if (name_is_listed((*runtime)->unlock_functions, entry_point))
            return CODE_LOCKING;
    }
    return CODE_OTHER;
}

enum locking_code runtime_locking_code(const struct stack *stack)
{
    bool in_callee = false;
    for (size_t i = 0; i < stack->depth && i < MAX_LOCKING_FRAMES; i++) {
        const struct frame *frame = stack->frames[i];
        enum locking_code code =
            frame->function ? classify_function(frame->function, in_callee) : CODE_OTHER;
        if (code != CODE_OTHER || !stack_is_runtime(frame))
            return code;
        in_callee |= !frame->inlined;
    }
    return CODE_OTHER;
}
