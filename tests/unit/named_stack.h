/* Builds a stack from the names of its frames. */
#pragma once

#include "runtime/rules/runtime_list.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_FRAMES = 10 };

/* Each of `names` is "module!function" or "module!", innermost first. */
static inline const struct stack *stack_of(struct stack_store *store, const char *const *names)
{
    const struct frame *frames[MAX_FRAMES];
    size_t depth = 0;
    for (; depth < MAX_FRAMES && names[depth]; depth++) {
        const char *function = strchr(names[depth], '!') + 1;
        char *module = strndup(names[depth], (size_t)(function - 1 - names[depth]));
        frames[depth] = stack_keep_frame(
            store, (struct frame){.module = module, .function = *function ? function : NULL});
        free(module);
    }
    return stack_keep(store, frames, depth, false);
}
