/* The Go runtime. */
#include "runtime_ops.h"

enum { NT_GO_BUILD_ID_TYPE = 4 };

/* A thread with no goroutine to run sleeps on a runtime.note, which is 0 until it is woken. */
static bool decode_futex(const struct futex_wait *wait, struct futex_object *object)
{
    if (wait->command != FUTEX_WAIT || wait->value != 0)
        return false;
    object->resource.kind = RESOURCE_PARK;
    return true;
}

const struct runtime_ops go_ops = {
    .sections = ".go.buildinfo .note.go.buildid",
    .note = {.type = NT_GO_BUILD_ID_TYPE, .owner = "Go"},
    .is_thread_library = true,
    .decode_futex = decode_futex,
};
