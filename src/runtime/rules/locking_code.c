/* Recognises the locking code of glibc and Rust in stacks. */
#include "threadtop/base/text.h"
#include "threadtop/runtime/rules.h"

#include <string.h>

enum { INNERMOST = 4 };

enum locking_code runtime_locking_code(const struct stack *stack)
{
    bool called = false; /* the C library's slow paths may have no names */
    for (size_t i = 0; i < stack->depth && i < INNERMOST; i++) {
        const struct frame *frame = stack->frames[i];
        const char *name = frame->function ? frame->function : "";
        if (text_listed("__lll_lock_wait* __lll_lock_wake* pthread_spin_lock", name) ||
            strstr(name, "::lock_contended"))
            return CODE_CONTENDED;
        name += strspn(name, "_");
        if (text_listed("pthread_mutex_lock", name))
            return called ? CODE_CONTENDED : CODE_LOCKING;
        if (text_listed("pthread_mutex_unlock*", name))
            return CODE_LOCKING;
        if (!stack_is_runtime(frame))
            break;
        called |= !frame->inlined;
    }
    return CODE_OTHER;
}

bool runtime_uses_shared_receiver(const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (stack->frames[i]->function && strstr(stack->frames[i]->function, "sync::mp"))
            return true;
    return false;
}
