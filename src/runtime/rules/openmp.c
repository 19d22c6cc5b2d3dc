/* The OpenMP runtimes of GCC and LLVM. Most of their functions have no symbols. */
#include "runtime_rules.h"

#define PROGRAM "!(|lib@(gomp|omp|c.|c-|pthread)*)"

/* clang-format off */
const struct runtime_rules openmp_rules = {
    .name = "OpenMP",
    .frame_rules = FRAME_RULES(
        {WAIT_OPENMP_CRITICAL, "lib?(g)omp*", .resource = RESOURCE_LOCK_WORD, .direct = true},
        {WAIT_OPENMP_CRITICAL, "*!@(GOMP_critical*|gomp_mutex_lock*|omp_set_*lock*|__kmpc_critical*)"},
        /* Called from the program's own code, the runtime waits for the rest of the team. LLVM's has
         * a condition variable for each thread. */
        {WAIT_QUEUED_BARRIER, "libomp*", PROGRAM, .resource = RESOURCE_CONDVAR, .direct = true},
        {WAIT_OPENMP_BARRIER, "lib?(g)omp*", PROGRAM, .direct = true},
        {WAIT_OPENMP_BARRIER, "*!gomp_team_barrier_wait*", .direct = true},
        /* Otherwise the thread is idle between two parallel regions, or has done its share of one. */
        {WAIT_OPENMP_TEAM, "lib?(g)omp*", .direct = true}),
    .modules = NAMES("libgomp*", "libomp*"),
};
/* clang-format on */
