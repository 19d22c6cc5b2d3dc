/* The crossbeam crates. A select may send or receive, so it stays a bare park. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules crossbeam_rules = {
    .name = "crossbeam",
    .frame_rules = FRAME_RULES(
        {WAIT_FULL_QUEUE, "*!?(<)crossbeam_channel::*::send?(_timeout|_deadline)?(::{*)", .direct = true},
        {WAIT_IDLE_PARK, "*!?(<)crossbeam_channel::*::recv?(_timeout|_deadline)?(::{*)", .direct = true},
        {WAIT_LATCH, "*!?(<)crossbeam_utils::sync::wait_group::WaitGroup?(>)::wait"}),
    .functions = NAMES("crossbeam_*", "<crossbeam_*"),
};
/* clang-format on */
