/* Rust's standard library. A method's name is Type::method or <Type>::method, by the mangling. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules rust_rules = {
    .name = "Rust",
    .frame_rules = FRAME_RULES(
        /* Condvar::wait ends by locking its Mutex again, so the Mutex goes first. */
        {WAIT_MUTEX, "*!*Mutex?(>)::lock_contended"},
        {WAIT_RWLOCK, "*!*RwLock?(>)::@(read_contended|write_contended)"},
        {WAIT_ONCE, "*!*::once::*Once?(>)::call"},
        {WAIT_FULL_QUEUE, "*!?(<)std::sync::mp?c::*::send?(_timeout|_deadline)?(::{*)", .direct = true},
        {WAIT_IDLE_PARK, "*!?(<)std::sync::mp?c::*::recv?(_timeout|_deadline)?(::{*)", .direct = true},
        {WAIT_BARRIER, "*!?(<)std::sync::barrier::Barrier?(>)::wait"},
        /* Crates build their waits from these two, and their rules say more. */
        {WAIT_CONDVAR, "*!*Condvar?(>)::wait*", .fallback = true},
        {WAIT_PARK, "*!*@(std::thread::*park|std::sys*Parker?(>)::park)*", .fallback = true}),
    .modules = NAMES("libstd-*"),
    .files = NAMES("/rustc/*", "*/library/std/*", "*/library/core/*", "*/library/alloc/*"),
    .functions = NAMES("std::*", "<std::*", "core::*", "<core::*", "<&dyn core::*", "alloc::*", "<alloc::*"),
    .contended_functions = NAMES("*::lock_contended*"),
};
/* clang-format on */
