/* The HotSpot Java virtual machine. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules hotspot_rules = {
    .name = "HotSpot",
    .frame_rules = FRAME_RULES(
        /* Object.wait() ends by entering the monitor again, so the monitor goes first. */
        {WAIT_JAVA_MONITOR, "*!ObjectMonitor::@(EnterI|ReenterI|enter*|reenter*)"},
        {WAIT_JAVA_WAIT, "*!ObjectMonitor::wait"},
        {WAIT_JAVA_PARK, "*!Parker::park"},
        {WAIT_JAVA_SLEEP, "*!@(JVM_Sleep*|JavaThread::sleep*)"},
        {WAIT_JVM_SAFEPOINT, "*!@(SafepointSynchronize::block|VMThread::wait_until_executed)"},
        /* In a stripped libjvm, a condition variable could be any of the above. */
        {WAIT_FUTEX, "*!*pthread_cond_*wait*", "libjvm*!"}),
    .modules = NAMES("libjvm*"),
};
/* clang-format on */
