/* The C++ libraries of GCC and LLVM, and GCC's support library. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules libstdcxx_rules = {
    .name = "libstdc++",
    .frame_rules = FRAME_RULES(
        {WAIT_STATIC_INITIALIZER, "*!__cxa_guard_acquire", .resource = RESOURCE_FUTEX},
        {WAIT_FUTURE, "*!*::_M_futex_wait_until*", .fallback = true}),
    .modules = NAMES("libstdc++*", "libc++*", "libgcc_s*"),
    .files = NAMES("*/include/c++/*"),
    .functions = NAMES("std::*", "__gthread*"),
};
/* clang-format on */
