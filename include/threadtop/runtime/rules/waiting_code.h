/* Recognises the library code that a thread runs while it waits without sleeping. */
#pragma once

#include "threadtop/evidence/stack.h"

enum waiting_code {
    WAITING_CODE_NONE,
    WAITING_CODE_YIELD, /* gives up the CPU, and stays runnable */
    WAITING_CODE_POLL,  /* asks for events; the timeout is not known */
};
enum waiting_code runtime_waiting_code(const struct frame *frame);

bool runtime_is_openmp(const struct frame *frame);
