/* The rayon crate. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules rayon_rules = {
    .name = "rayon",
    .frame_rules = FRAME_RULES(
        /* A worker has found no job to steal. */
        {WAIT_IDLE_CONDVAR, "*!?(<)rayon_core::sleep::Sleep?(>)::sleep"},
        /* A thread outside the pool waits for the job that it has handed in. */
        {WAIT_TASK_GROUP, "*!?(<)rayon_core::latch::LockLatch?(>)::wait*"}),
    .functions = NAMES("rayon::*", "<rayon::*", "rayon_core::*", "<rayon_core::*"),
};
/* clang-format on */
