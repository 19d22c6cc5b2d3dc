/* The exclusive states among which a thread's time is split. */
#pragma once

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

/* Whether a wait is for work to arrive, or holds up work that is there. */
enum idle { IDLE_UNKNOWN, IDLE_NO, IDLE_YES };

struct state_info {
    const char *name;
    char letter;
    const char *meaning;
};

extern const struct state_info state_info[STATES];
