/* The rules of all runtimes, in the order of runtimes.def. */
#pragma once

#include "runtime_rules.h"

#define RUNTIME(name) extern const struct runtime_rules name##_rules;
#include "runtimes.def"
#undef RUNTIME

#define RUNTIME(name) &name##_rules,
static const struct runtime_rules *const all_runtime_rules[] = {
#include "runtimes.def"
};
#undef RUNTIME
