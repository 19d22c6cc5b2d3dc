/* The exclusive states among which a thread's time is split. */
#pragma once

#include <stdbool.h>

enum state {
    STATE_RUNNING,
    STATE_RUNNABLE,
    STATE_FUTEX,
    STATE_IO,
    STATE_KERNEL,
    STATE_SLEEP,
    STATE_STOPPED,
    STATE_UNKNOWN,
    STATES,
};

struct state_info {
    const char *name;
    char letter;
    const char *meaning;
    int sort_rank; /* among threads that are equally busy or idle; the lowest goes first */
    bool rare;     /* the header leaves it out while no thread is in it */
};

extern const struct state_info state_info[STATES];

static inline bool state_is_blocked(enum state state)
{
    return state != STATE_RUNNING && state != STATE_RUNNABLE;
}
