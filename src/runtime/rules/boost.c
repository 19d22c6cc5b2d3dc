/* Boost's thread, asio and interprocess libraries. Without debug information, what the compiler
 * has inlined is a bare condition variable. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules boost_rules = {
    .name = "Boost",
    .frame_rules = FRAME_RULES(
        {WAIT_IDLE_CONDVAR, "*!?(boost::)asio::detail::scheduler::@(do_run_one|do_wait_one|run)",
         .callee = "*!@(*pthread_cond_*wait*|*asio::detail::*_event::wait*)"},
        {WAIT_FUTURE, "*!boost::detail::shared_state_base::wait*", .direct = true},
        {WAIT_LATCH, "*!boost::latch::@(wait*|count_down_and_wait)", .direct = true},
        {WAIT_BARRIER, "*!boost::barrier::@(wait|count_down_and_wait)", .direct = true},
        {WAIT_QUEUED_RWLOCK, "*!boost::@(shared|upgrade)_mutex::*lock*", .resource = RESOURCE_CONDVAR, .direct = true},
        {WAIT_RWLOCK, "*!boost::interprocess::interprocess_@(sharable|upgradable)_mutex::*lock*",
         .resource = RESOURCE_CONDVAR, .direct = true},
        {WAIT_FULL_QUEUE, "*!boost::@(concurrent::sync_bounded_queue<*>::*@(push|not_full)|interprocess::message_queue_t<*>::do_send)*",
         .resource = RESOURCE_CONDVAR, .direct = true},
        {WAIT_IDLE_CONDVAR, "*!boost::@(concurrent::*sync_*<*>::*@(pull|not_empty)|interprocess::message_queue_t<*>::do_receive)*",
         .resource = RESOURCE_CONDVAR, .direct = true}),
    .modules = NAMES("libboost_thread*"),
    .functions = NAMES("boost::*", "asio::*"),
};
/* clang-format on */
