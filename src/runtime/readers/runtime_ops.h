/* How to detect one runtime in a live process, and how to read its structures. Each runtime has a
 * file in this folder that defines NAME_ops, and a line in runtimes.def. All members are optional.
 */
#pragma once

#include "futex_wait.h"
#include "language_ops.h"
#include "threadtop/runtime/futex.h"

/* The part of an ELF note that follows its two sizes. */
struct note_tag {
    uint32_t type;
    char owner[4];
};

/* When a runtime is taken to be present without having been detected. */
enum assumption { ASSUME_NEVER, ASSUME_ALWAYS, ASSUME_WITHOUT_THREAD_LIBRARY };

struct runtime_ops {
    /* Any one of these three detects the runtime. The lists are for text_listed(). */
    const char *modules;  /* the base names of mapped code */
    const char *sections; /* of the executable */
    struct note_tag note; /* of the executable; used if its sections cannot be read */
    enum assumption assume;
    bool is_thread_library; /* it creates threads by itself, with clone(2) */

    /* Recognises the structure around a futex. If it does, it sets the kind, moves the address to
     * the start of the structure, and fills in the thread ids that the structure holds. Otherwise
     * it returns false and leaves `object` alone.
     *
     * The program runs on while its memory is read, so each check must allow for a little change.
     * Results are cached by futex_signature(). The call is never a priority-inheritance one. */
    bool (*decode_futex)(const struct futex_wait *wait, struct futex_object *object);
    /* Where a priority-inheritance mutex has its futex, in bytes. The kernel defines that word. */
    size_t pi_futex_offset;
    /* Whether the runtime builds other waits from this resource, so that only a stack can tell. */
    bool (*needs_stack)(const struct resource *resource);

    const struct language_ops *language;
};

#define RUNTIME(name) extern const struct runtime_ops name##_ops;
#include "runtimes.def"
#undef RUNTIME
