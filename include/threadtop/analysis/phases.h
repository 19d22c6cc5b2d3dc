/* Divides a watch into the stretches in which the target behaved in one way. */
#pragma once

#include "threadtop/analysis/summary.h"

struct phase {
    struct range range;
    double parallelism;
    enum finding_kind kind; /* of its top finding */
};

struct phases {
    VEC(struct phase) list; /* in order; a steady run has one */
};

/* `whole` is the summary of all that is to be divided. */
struct phases phases_find(const struct history *history, const struct summary *whole);
void phases_free(struct phases *phases);
