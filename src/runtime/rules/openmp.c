/* The OpenMP runtimes of GCC and LLVM. Most of their functions have no symbols. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules openmp_rules = {
    .name = "OpenMP",
    .frame_rules = FRAME_RULES(
        {WAIT_OPENMP_CRITICAL, "lib?(g)omp*", .resource = RESOURCE_LOCK_WORD},
        {WAIT_OPENMP_CRITICAL, "*!@(GOMP_critical*|gomp_mutex_lock*|omp_set_*lock*|__kmpc_critical*)"},
        /* Called from the program's own code, the runtime waits for the rest of the team. */
        {WAIT_OPENMP_BARRIER, "lib?(g)omp*", "!(|lib@(gomp|omp|c.|c-|pthread)*)"},
        /* Otherwise the thread is at the end of a parallel region, or idle between two. */
        {WAIT_OPENMP_TEAM, "lib?(g)omp*"}),
    .modules = NAMES("libgomp*", "libomp*"),
};
/* clang-format on */
