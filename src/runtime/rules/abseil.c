/* Abseil. Every thread sleeps on a futex of its own. Names have a version after "absl::". */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules abseil_rules = {
    .name = "Abseil",
    .frame_rules = FRAME_RULES(
        {WAIT_LATCH, "*!absl::*@(Notification::WaitForNotification*|BlockingCounter::Wait)", .direct = true},
        {WAIT_QUEUED_BARRIER, "*!absl::*Barrier::Block", .direct = true},
        /* A wait for a condition goes through the same functions as one for the mutex. If a tail call
         * hides LockWhen, it shows by blocking outside the loop that competes for the mutex. */
        {WAIT_CONDVAR, "*!absl::*Mutex::@(Await|?(Reader|Writer)LockWhen)*", .direct = true},
        {WAIT_CONDVAR, "*!absl::*Mutex::Block", "!(*Mutex::LockSlowLoop)"},
        {WAIT_ABSEIL_MUTEX, "*!absl::*Mutex::LockSlow", .direct = true},
        {WAIT_CONDVAR, "*!@(AbslInternalPerThreadSemWait*|absl::*Waiter::Wait)"},
        {WAIT_LOCK, "*!AbslInternalSpinLockDelay*"}),
    .modules = NAMES("libabsl_*"),
    .functions = NAMES("absl::*", "AbslInternal*"),
};
/* clang-format on */
