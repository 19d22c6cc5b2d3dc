/* libuv, and the thread pools of Node.js. An event loop may poll for replies as well as for work,
 * so no rule calls it idle. */
#include "runtime_rules.h"

/* Any C++ program may have a class called node. */
static bool is_node_function(const struct frame *frame)
{
    return name_matches("node::*", frame->function) &&
           name_is_listed(NAMES("node", "nodejs", "libnode.so*"), frame->module);
}

/* clang-format off */
const struct runtime_rules libuv_rules = {
    .name = "libuv",
    .frame_rules = FRAME_RULES(
        {WAIT_IDLE_CONDVAR, "@(libuv*|?(lib)node*)!worker", .callee = "*!uv_cond_wait"},
        {WAIT_IDLE_CONDVAR, "libuv*!", THREAD_START, "*!uv_cond_wait"},
        {WAIT_IDLE_CONDVAR, "*!node::*@(PlatformWorkerThread|TaskQueue<*>::*BlockingPop)", .direct = true}),
    .files = NAMES("node:*"), /* Node's own JavaScript */
    /* Not all of it: uv__fs_work says more than its callers. */
    .functions = NAMES("uv_run", "uv_cond_*", "uv_mutex_*", "uv_rwlock_*", "uv_sem_*", "uv__sem_wait",
                       "uv_barrier_wait", "uv_once", "uv_thread_join", "uv_sleep", "uv__io_poll",
                       "Builtins_*", "v8::*"),
    .is_library_function = is_node_function,
};
/* clang-format on */
