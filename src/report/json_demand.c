#include "json_demand.h"

#include "threadtop/base/json.h"

#include <math.h>

json_t *demand_json(const struct summary *summary)
{
    json_t *list = json_array();
    VEC_EACH (row, summary->demand) {
        /* clang-format off */
        json_array_append_new(list, json_pack("{si ss so so so so so}",
            "pid", row->pid,
            "kind", demand_kind_names[row->kind],
            "address", json_text(row->address),
            "connections", json_figure(row->connections),
            "share", json_figure(row->share),
            "oldest_seconds", json_figure(row->oldest > 0 ? row->oldest : NAN),
            "unjudged", json_figure(row->kind == DEMAND_LISTENING ? row->unjudged : NAN)));
        /* clang-format on */
    }
    return list;
}
