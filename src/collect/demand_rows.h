/* Sums the verdicts on one namespace's sockets into rows, by process and address. */
#pragma once

#include "socket_verdict.h"

typedef VEC(struct demand_sample) demand_sample_list;

/* All zeros is empty. */
struct demand_rows {
    VEC(struct demand_group) groups; /* those of one process are together */
    struct indexes group_indexes;
    struct map addresses; /* what holds for an address in all the processes */
};

/* Add all of one process's sockets before those of the next. The addresses go into `text`. */
void demand_rows_add(struct demand_rows *rows, struct verdict_context *context, pid_t pid,
                     struct tracked_socket *socket, struct arena *text);
/* Appends the rows to `list`, and leaves `rows` empty. */
void demand_rows_finish(struct demand_rows *rows, demand_sample_list *list);
