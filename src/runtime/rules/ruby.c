/* The Ruby interpreter. A stripped one shows only its C API, where Queue and Thread#join look
 * like any condition variable. */
#include "runtime_rules.h"

#define RUBY "?(lib)ruby*!"

/* clang-format off */
const struct runtime_rules ruby_rules = {
    .name = "Ruby",
    .frame_rules = FRAME_RULES(
        /* A thread takes the lock back after its time slice, and after a blocking call. */
        {WAIT_RUBY_GVL, RUBY "@(gvl_acquire*|thread_sched_to_running*|thread_sched_yield|rb_thread_schedule_limits|blocking_region_end)"},
        {WAIT_RUBY_GVL, RUBY "@(rb_threadptr_execute_interrupts|rb_thread_io_blocking_@(region|call)|rb_nogvl|rb_thread_call_without_gvl*)",
         .direct = true},
        {WAIT_RUBY_MUTEX, "@(" RUBY "@(do_mutex_lock|rb_mutex_lock|rb_mutex_synchronize)|monitor.so!)", .direct = true},
        {WAIT_FULL_QUEUE, RUBY "rb_szqueue_push", .direct = true},
        {WAIT_IDLE_CONDVAR, RUBY "@(queue_do_pop|rb_?(sz)queue_pop)", .direct = true}),
    .programs = NAMES("ruby*", "libruby*"),
    .functions = NAMES("rb_native_*", "native_cond_*", "native_sleep", "native_ppoll_sleep",
                       "thread_sched_*", "sleep_forever", "sleep_hrtime*", "queue_sleep",
                       "rb_thread_sleep_deadly*", "rb_ensure", "rb_ec_ensure"),
};
/* clang-format on */
