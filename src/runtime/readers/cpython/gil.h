/* The global interpreter lock. From 3.12 each interpreter may have its own. */
#pragma once

#include "threads.h"

/* The GIL that a call waits for; 0 if it waits for none. */
uint64_t py_awaited_gil(struct py_reader *reader, const struct py_interpreters *interpreters,
                        const struct call *call);
/* The thread that holds it; 0 if it is free. */
pid_t py_gil_holder(struct py_reader *reader, uint64_t gil);
/* Whether a thread state has its interpreter's GIL. */
bool py_state_has_gil(struct py_reader *reader, uint64_t state);
/* Whether the cycle collector is at work in a thread state's interpreter. */
bool py_is_collecting(struct py_reader *reader, uint64_t state);
