/* The demand on each process, over time. A reading stands for the time since the one before. */
#pragma once

#include "threadtop/history/account.h"

/* A reading says nothing of a time that is further from it than this. */
#define DEMAND_REACH (10 * SECOND)

struct demand_sum {
    double seconds;               /* in which there were any connections */
    double connections, doubtful; /* times seconds */
    double oldest;                /* seconds */
};

/* One row of the readings of one process. */
struct demand_track {
    pid_t pid;
    enum demand_kind kind;
    char *address; /* NULL in the track that holds the time which the readings cover */
    VEC(struct demand_span) spans;
    struct range latest; /* what its last reading stands for */
};

/* All zeros is empty. */
struct demand_history {
    struct map by_key; /* struct demand_track */
    nanos trimmed_at;
};

void demand_history_feed(struct demand_history *demand, const struct sample *sample,
                         struct tick tick, enum resolution resolution);
void demand_history_free(struct demand_history *demand);

/* The track of the time that the process's readings cover; NULL if there were none. */
const struct demand_track *demand_coverage(const struct demand_history *demand, pid_t pid);
struct demand_sum demand_track_sum(const struct demand_track *track, struct range range);
/* The end of the last span that begins before `time`; -1 if there is none. */
nanos demand_track_end_before(const struct demand_track *track, nanos time);
