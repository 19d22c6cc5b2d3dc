/* Call stacks. Frames and stacks are interned: equal ones are one object, owned by their store. */
#pragma once

#include "threadtop/base/map.h"

#include <stdbool.h>

enum { MAX_STACK_DEPTH = 256 };

/* The function of the frame that the kernel pushes for a signal handler. The frames inside it are
 * the handler's, and those outside it were interrupted. */
#define SIGNAL_FRAME "[signal]"
/* The module of code that is in no file. */
#define JIT_MODULE "[jit]"

/* The module of a Java class that is in no package. */
#define JAVA_DEFAULT_PACKAGE "(default)"

#define DEBUG_PACKAGE_SUFFIX "-dbgsym"

/* What a CPU sample has caught its thread executing. */
enum instruction {
    INSTRUCTION_ORDINARY, /* or not known; and in any frame but a CPU sample's innermost */
    INSTRUCTION_ATOMIC,   /* an atomic read-modify-write or a fence */
    INSTRUCTION_SPIN,     /* part of a loop that only waits for memory to change */
};

/* The language whose runtime has described a frame. */
enum language { LANGUAGE_NATIVE, LANGUAGE_JAVA, LANGUAGE_PYTHON, LANGUAGE_GO, LANGUAGES };

extern const char *const language_names[LANGUAGES];

struct frame {
    uint64_t key;         /* a hash of all but `source` and `package` */
    const char *function; /* NULL if it has no symbol */
    /* The base name of its file, or "[jit]". In Java and Go its package, and in Python the base
     * name of its source file. */
    const char *module;
    uint64_t offset;  /* in the module; 0 if there is a function */
    const char *file; /* may be NULL */
    int line;         /* 0 if not known */
    bool inlined;     /* into the next frame */
    enum language language;
    enum instruction instruction;
    const char *source; /* the text of that line, or NULL */
    /* With no function: the package of the module's debug symbols if it ends in
     * DEBUG_PACKAGE_SUFFIX, and otherwise its source package. May be NULL. */
    const char *package;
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
    size_t bytes; /* roughly, of all that it holds */
};

/* These two intern a copy, and compute its key. */
const struct frame *stack_keep_frame(struct stack_store *store, struct frame frame);
const struct stack *stack_keep(struct stack_store *store, const struct frame *const *frames,
                               size_t depth, bool cut);
/* NULL if the store lacks the stack. It adds nothing, so it suits a store that is over its limit.
 */
const struct stack *stack_find(const struct stack_store *store, const struct frame *const *frames,
                               size_t depth, bool cut);
const struct frame *stack_find_frame(const struct stack_store *store, struct frame frame);
void stack_store_free(struct stack_store *store);

/* `stack` may be NULL. */
bool stack_has_function(const struct stack *stack, const char *function);
bool stack_has_language(const struct stack *stack, enum language language);
bool stack_in_language(const struct stack *stack); /* any but LANGUAGE_NATIVE */

/* "save", or "libfoo.so+0x1a2b". */
const char *frame_name(const struct frame *frame, struct arena *arena);
/* "save (store.c:88)", without the line or the file if they are not known. */
const char *frame_label(const struct frame *frame, struct arena *arena);
