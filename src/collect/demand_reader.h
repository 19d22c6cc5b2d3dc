/* Reads the demand on a set of processes. It can take long, so it is not for the main thread. */
#pragma once

#include "demand_rows.h"

struct demand_target {
    pid_t pid;
    nanos cpu; /* while this stays the same, so do its descriptors */
};

/* All zeros is a new reader. */
struct demand_reader {
    VEC(struct demand_target) targets; /* to be set before each reading, parents first */

    /* The results of the last reading. */
    VEC(pid_t) read;
    demand_sample_list rows;
    bool has_sockets;

    struct arena text;
    struct map processes;  /* by id */
    struct map namespaces; /* struct socket_set, by inode */
};

void demand_reader_read(struct demand_reader *reader, nanos now);
void demand_reader_free(struct demand_reader *reader);
