/* oneTBB. Every thread sleeps on a futex of its own. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules tbb_rules = {
    .name = "TBB",
    .frame_rules = FRAME_RULES(
        {WAIT_FULL_QUEUE, "*!tbb::*concurrent_bounded_queue<*>::?(internal_)push*", .direct = true},
        {WAIT_IDLE_FUTEX, "*!tbb::*concurrent_bounded_queue<*>::?(internal_)pop*", .direct = true},
        /* Both of those were inlined. */
        {WAIT_CONDVAR, "*!tbb::*::wait_bounded_queue_monitor"},
        /* Of mutex and rw_mutex. */
        {WAIT_QUEUED_MUTEX, "*!tbb::*::wait_on_address"},
        /* A worker sleeps in its outermost function, which has no symbol in a stripped library. */
        {WAIT_IDLE_FUTEX, "*!tbb::*::thread_monitor::*wait"},
        {WAIT_IDLE_FUTEX, "libtbb.so*", THREAD_START, "*!syscall", .skips_unnamed = true},
        /* Otherwise the scheduler has no task left to run while it waits for the others. */
        {WAIT_TASK_GROUP, "libtbb.so*", .callee = "*!syscall"}),
    .modules = NAMES("libtbb*"),
    .functions = NAMES("tbb::*"),
};
/* clang-format on */
