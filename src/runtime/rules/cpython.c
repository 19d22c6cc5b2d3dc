/* The CPython interpreter. */
#include "runtime_rules.h"

/* clang-format off */
const struct runtime_rules cpython_rules = {
    .name = "CPython",
    .frame_rules = FRAME_RULES(
        {WAIT_PYTHON_GIL, "*!@(take_gil|drop_gil|_PyEval_AcquireLock)"},
        {WAIT_PYTHON_LOCK, "*!PyThread_acquire_lock*"},
        /* For stripped builds: the interpreter uses a condition variable only for the GIL. */
        {WAIT_PYTHON_GIL, "*!*pthread_cond_timedwait*", "?(lib)python*"}),
    .functions = NAMES("PyThread_*", "_PyThread_*", "_PySemaphore_*", "_PyParkingLot_*", "_PyMutex_*", "PyMutex_*"),
};
/* clang-format on */
