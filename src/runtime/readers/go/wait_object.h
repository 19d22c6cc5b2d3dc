/* Finds the mutex, channel or descriptor that a parked goroutine waits on. */
#pragma once

#include "g.h"

/* All zeros is none. */
struct go_wait_object {
    uint64_t address;        /* 0 if it is not known, or there are several, as in a select */
    enum resource_kind kind; /* RESOURCE_NONE for a descriptor */
    bool is_descriptor, writing;
    int fd;
    uint32_t fd_sequence; /* changes when the runtime reuses the descriptor's record */
};

/* `walk` is that of the goroutine's stack. `trusts_semaphore_argument` starts as false, and is kept
 * for the process. */
struct go_wait_object go_wait_object_find(const struct go_walk *walk, const struct go_g *g,
                                          bool *trusts_semaphore_argument);
