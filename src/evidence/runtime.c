#include "threadtop/evidence/runtime.h"

const char *const goroutine_state_names[GOROUTINE_STATES] = {
    [GOROUTINE_WAITING] = "waiting",
    [GOROUTINE_RUNNABLE] = "runnable",
    [GOROUTINE_RUNNING] = "running",
    [GOROUTINE_IN_SYSCALL] = "syscall",
};
