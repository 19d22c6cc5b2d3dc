/* The Go runtime. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules go_rules = {
    .name = "Go",
    .functions = NAMES("runtime.*"),
};
/* clang-format on */
