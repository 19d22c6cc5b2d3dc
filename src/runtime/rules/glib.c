/* GLib. Its main loop may poll for replies as well as for work, so no rule calls it idle. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules glib_rules = {
    .name = "GLib",
    .frame_rules = FRAME_RULES(
        /* g_mutex_lock jumps to a slow path that has no symbol. */
        {WAIT_MUTEX, "@(libglib-2*!|*!g_mutex_lock*)", .callee = "*!syscall", .resource = RESOURCE_LOCK_WORD},
        {WAIT_ONCE, "*!@(g_once_init_enter*|g_once_impl)", .callee = "*!g_cond_wait"},
        {WAIT_IDLE_FUTEX, "*!g_async_queue_*pop*", .direct = true},
        /* A pool's idle thread is in GLib from its start. */
        {WAIT_IDLE_FUTEX, "libglib-2*!g_cond_wait*", THREAD_START, .skips_unnamed = true},
        {WAIT_CONDVAR, "*!g_cond_wait*"}),
    .modules = NAMES("libglib-2*"),
    .functions = NAMES("g_mutex_*", "g_rec_mutex_*", "g_rw_lock_*", "g_cond_*", "g_async_queue_*",
                       "g_once_*", "g_usleep", "g_poll", "g_thread_join"),
};
/* clang-format on */
