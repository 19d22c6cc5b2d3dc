/* Call stacks. Equal ones are one object, which lasts as long as its store. */
#pragma once

#include "threadtop/base/map.h"

#include <stdbool.h>

enum { MAX_STACK_DEPTH = 256 };

struct frame {
    uint64_t key;         /* a hash of all but `source` */
    const char *function; /* NULL if it has no symbol */
    const char *module;   /* the file's last name, or "[jit]" */
    uint64_t offset;      /* in the module, where there is no function */
    const char *file;     /* may be NULL */
    int line;             /* 0 if not known */
    bool inlined;         /* into the next frame */
    const char *source;   /* the text of that line, or NULL */
};

struct stack {
    uint64_t key; /* a hash of the content */
    bool cut;     /* its outer frames are not known */
    size_t depth;
    const struct frame *frames[]; /* innermost first */
};

/* All zeros is an empty store. */
struct stack_store {
    struct map frames, stacks;
    struct strings strings;
    struct arena arena;
    size_t bytes;
};

/* Copies the frame and works out its key. */
const struct frame *stack_keep_frame(struct stack_store *store, struct frame frame);
const struct stack *stack_keep(struct stack_store *store, const struct frame *const *frames,
                               size_t depth, bool cut);
/* Past its bound the store should be given nothing new; this finds what it has. NULL if nothing. */
const struct stack *stack_find(const struct stack_store *store, const struct frame *const *frames,
                               size_t depth, bool cut);
void stack_store_free(struct stack_store *store);

/* `stack` may be NULL. */
bool stack_has_function(const struct stack *stack, const char *function);

/* "post_entry", or "libfoo.so+0x1a2b". */
const char *frame_name(const struct frame *frame, struct arena *arena);
/* "post_entry (ledger.c:88)", or less. */
const char *frame_label(const struct frame *frame, struct arena *arena);
