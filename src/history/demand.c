#include "threadtop/history/demand.h"

void demand_history_feed(struct demand_history *demand, const struct sample *sample,
                         struct tick tick, enum resolution resolution)
{
}

void demand_history_free(struct demand_history *demand)
{
    map_free(&demand->by_key);
}
