/* The jemalloc allocator. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules jemalloc_rules = {
    .name = "jemalloc",
    .frame_rules = FRAME_RULES(
        /* Its background threads, which return memory to the system. */
        {WAIT_IDLE_CONDVAR, "libjemalloc*!", THREAD_START, "*!*pthread_cond_*wait*", .skips_unnamed = true},
        {WAIT_IDLE_CONDVAR, "*!background_@(thread_sleep|work_sleep_once|thread_entry)", .callee = "*!*pthread_cond_*wait*"}),
    .modules = NAMES("libjemalloc*"),
    .functions = NAMES("je_*", "_rjem_*", "malloc_mutex_lock*"),
};
/* clang-format on */
