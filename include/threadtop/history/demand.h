/* The demand on each process, over time. */
#pragma once

#include "threadtop/history/account.h"

/* All zeros is empty. */
struct demand_history {
    struct map by_key;
};

void demand_history_feed(struct demand_history *demand, const struct sample *sample,
                         struct tick tick, enum resolution resolution);
void demand_history_free(struct demand_history *demand);
