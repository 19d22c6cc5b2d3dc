/* The parking_lot crate, and locks built like its own. Every thread sleeps on a futex of its own.
 */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules parking_lot_rules = {
    .name = "parking_lot",
    .frame_rules = FRAME_RULES(
        {WAIT_QUEUED_MUTEX, "*!*Mutex?(>)::lock_slow"},
        {WAIT_QUEUED_RWLOCK, "*!*RwLock?(>)::@(lock_*_slow|upgrade_slow|wait_for_readers)"}),
    .functions = NAMES("parking_lot::*", "<parking_lot::*", "parking_lot_core::*", "<parking_lot_core::*",
                       "lock_api::*", "<lock_api::*"),
};
/* clang-format on */
