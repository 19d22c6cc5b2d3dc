/* The C++ libraries of GCC and LLVM, and GCC's support library. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules libstdcxx_rules = {
    .name = "libstdc++",
    .frame_rules = FRAME_RULES(
        {WAIT_STATIC_INITIALIZER, "*!__cxa_guard_acquire", .resource = RESOURCE_FUTEX},
        {WAIT_FUTURE, "*!*::_M_futex_wait_until*", .fallback = true},
        {WAIT_FUTURE, "*!std::*::__assoc_sub_state::@(__sub_wait|wait*|copy)", .direct = true},
        /* These three are inlined, but can remain as template arguments of the atomic wait below. */
        {WAIT_LATCH, "*!std::*latch::@(wait|arrive_and_wait)*", .direct = true},
        {WAIT_QUEUED_BARRIER, "*!std::*@(__tree_barrier|__barrier_phase_t)*", .direct = true},
        {WAIT_BARRIER_POLL, "*!std::*::@(barrier|__barrier_base)<*>::@(wait|arrive_and_wait)*", .direct = true},
        {WAIT_SEMAPHORE, "*!std::*@(__atomic_semaphore|_semaphore_impl|__semaphore_base)*", .direct = true},
        {WAIT_ATOMIC, "*!std::@(__detail::__platform_wait|__detail::__wait_impl|__atomic_wait_address|*::__libcpp_atomic_wait)*",
         .direct = true}),
    .modules = NAMES("libstdc++*", "libc++*", "libgcc_s*"),
    .files = NAMES("*/include/c++/*"),
    .functions = NAMES("std::*", "__gthread*", "execute_native_thread_routine"),
};
/* clang-format on */
