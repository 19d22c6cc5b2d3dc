/* The musl C library. The names that it shares with glibc, POSIX's among them, are in glibc.c. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules musl_rules = {
    .name = "musl",
    .modules = NAMES("libc.musl*"),
    .functions = NAMES("sccp", "__syscall_cp*", "__timedwait*", "__wait"),
};
/* clang-format on */
