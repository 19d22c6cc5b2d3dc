/* Tells the frames of runtimes and system libraries from those of the program. */
#include "runtime_list.h"
#include "threadtop/runtime/rules.h"

bool stack_is_runtime_module(const char *module)
{
    ARRAY_EACH (runtime, all_runtime_rules)
        if (name_is_listed((*runtime)->modules, module))
            return true;
    return false;
}

bool stack_is_runtime_file(const char *file)
{
    if (!file)
        return false;
    ARRAY_EACH (runtime, all_runtime_rules)
        if (name_is_listed((*runtime)->files, file))
            return true;
    return false;
}

static bool is_runtime_function(const struct frame *frame)
{
    if (!frame->function)
        return false;
    ARRAY_EACH (entry, all_runtime_rules) {
        const struct runtime_rules *runtime = *entry;
        if (name_is_listed(runtime->functions, frame->function) ||
            (runtime->is_library_function && runtime->is_library_function(frame)))
            return true;
    }
    return false;
}

bool stack_is_runtime(const struct frame *frame)
{
    return stack_is_runtime_module(frame->module) || stack_is_runtime_file(frame->file) ||
           is_runtime_function(frame);
}

const struct frame *stack_site(const struct stack *stack)
{
    for (size_t i = 0; stack && i < stack->depth; i++)
        if (!stack_is_runtime(stack->frames[i]))
            return stack->frames[i];
    return NULL;
}

const struct frame *stack_leaf(const struct stack *stack)
{
    size_t at = 0;
    while (at + 1 < stack->depth && stack->frames[at]->inlined &&
           stack_is_runtime(stack->frames[at]))
        at++;
    return stack->frames[at];
}
