/* Rust's standard library, and the locks of parking_lot. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules rust_rules = {
    .name = "Rust",
    .frame_rules = FRAME_RULES(
        /* Condvar::wait ends by locking its Mutex again, so the Mutex goes first. */
        {WAIT_MUTEX, "*!*@(Mutex|RawMutex)?(>)::@(lock_contended|lock_slow)"},
        {WAIT_RWLOCK, "*!*RwLock?(>)::@(read_contended|write_contended|lock_*_slow)"},
        {WAIT_ONCE, "*!*::once::*Once?(>)::call"},
        {WAIT_CONDVAR, "*!*Condvar?(>)::wait*"},
        {WAIT_PARK, "*!*@(std::thread::*park|std::sys*Parker?(>)::park)*"}),
    .modules = NAMES("libstd-*"),
    .files = NAMES("/rustc/*", "*/library/std/*", "*/library/core/*"),
    .functions = NAMES("std::*", "<std::*", "core::*", "<core::*"),
    .contended_functions = NAMES("*::lock_contended*"),
    .shared_receiver_functions = NAMES("*sync::mp*"), /* mpsc and mpmc */
};
/* clang-format on */
