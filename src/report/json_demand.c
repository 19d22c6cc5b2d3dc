#include "json_demand.h"

json_t *demand_json(const struct summary *summary)
{
    return json_array();
}
