/* Says what a blocked thread is waiting for, from its state letter, system call and wait channel.
 */
#pragma once

#include "threadtop/model/state.h"

struct clues {
    char letter;
    const char *call;  /* a name from call_name(), FAULT_CALL, or NULL */
    const char *wchan; /* or NULL */
};

/* Stands in for the call of a thread that is blocked outside any. */
#define FAULT_CALL "(fault)"

struct verdict {
    enum state state;
    const char *reason;
    enum idle idle;
};

const struct verdict *classify(const struct clues *clues);
