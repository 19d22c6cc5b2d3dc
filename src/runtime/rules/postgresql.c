/* The PostgreSQL server. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules postgresql_rules = {
    .name = "PostgreSQL",
    .frame_rules = FRAME_RULES(
        /* A backend waits for an LWLock on its own semaphore, and for a heavyweight lock on its
         * latch. */
        {WAIT_POSTGRESQL_LWLOCK, "*!LWLock@(Acquire*|WaitForVar)", .overrides_layout = true},
        {WAIT_POSTGRESQL_LOCK, "*!ProcSleep"}),
};
/* clang-format on */
