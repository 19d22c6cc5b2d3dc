/* Tells the frames of runtimes and system libraries from those of the program. */
#include "runtime_list.h"
#include "threadtop/runtime/rules.h"

/* The searches go from the end of the list, where the C library is: most frames asked about are
 * its. */
enum { RUNTIMES = sizeof all_runtime_rules / sizeof all_runtime_rules[0] };
enum { CACHED_FRAMES = 2048 };

bool stack_is_runtime_module(const char *module)
{
    for (size_t i = RUNTIMES; i-- > 0;)
        if (name_is_listed(all_runtime_rules[i]->modules, module))
            return true;
    return false;
}

bool stack_is_runtime_file(const char *file)
{
    for (size_t i = RUNTIMES; file && i-- > 0;)
        if (name_is_listed(all_runtime_rules[i]->files, file))
            return true;
    return false;
}

static bool is_runtime_function(const struct frame *frame)
{
    if (!frame->function)
        return false;
    for (size_t i = RUNTIMES; i-- > 0;) {
        const struct runtime_rules *runtime = all_runtime_rules[i];
        if (runtime->programs && !name_is_listed(runtime->programs, frame->module))
            continue;
        if (name_is_listed(runtime->functions, frame->function) ||
            (runtime->is_library_function && runtime->is_library_function(frame)))
            return true;
    }
    return false;
}

/* The frame is not native. */
static const struct runtime_rules *rules_of_language(const struct frame *frame)
{
    size_t i = 0;
    while (all_runtime_rules[i]->language != frame->language)
        i++;
    return all_runtime_rules[i];
}

static bool search_rules(const struct frame *frame)
{
    /* A function of the program may be called like one of the C library's. */
    if (frame->language != LANGUAGE_NATIVE)
        return frame->function && rules_of_language(frame)->is_library_function(frame);
    return stack_is_runtime_module(frame->module) || stack_is_runtime_file(frame->file) ||
           is_runtime_function(frame);
}

/* The search goes through many lists, and each summary asks about the same frames again. A frame
 * that is in no store has no key. */
bool stack_is_runtime(const struct frame *frame)
{
    static _Thread_local struct answer {
        uint64_t key;
        bool is_runtime;
    } cache[CACHED_FRAMES];
    struct answer *answer = &cache[frame->key % CACHED_FRAMES];
    if (!frame->key || answer->key != frame->key)
        *answer = (struct answer){frame->key, search_rules(frame)};
    return answer->is_runtime;
}

size_t stack_site_start(const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++)
        if (stack->frames[i]->language != LANGUAGE_NATIVE && !stack_is_runtime(stack->frames[i]))
            return i;
    return 0;
}

const struct frame *stack_site(const struct stack *stack)
{
    for (size_t i = stack ? stack_site_start(stack) : 0; stack && i < stack->depth; i++)
        if (!stack_is_runtime(stack->frames[i]))
            return stack->frames[i];
    return NULL;
}

bool stack_runs_request(const struct stack *stack)
{
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        if (frame->function && frame->language != LANGUAGE_NATIVE &&
            name_is_listed(rules_of_language(frame)->task_functions, frame->function))
            return true;
    }
    return false;
}

bool stack_collects_garbage(const struct stack *stack)
{
    for (size_t r = 0; r < RUNTIMES; r++) {
        name_list functions = all_runtime_rules[r]->gc_functions;
        for (size_t i = 0; functions && i < stack->depth; i++)
            if (stack->frames[i]->function && name_is_listed(functions, stack->frames[i]->function))
                return true;
    }
    return false;
}

const struct frame *stack_leaf(const struct stack *stack)
{
    size_t at = 0;
    while (at + 1 < stack->depth && stack->frames[at]->inlined &&
           stack_is_runtime(stack->frames[at]))
        at++;
    return stack->frames[at];
}
