#include "json_goroutines.h"

#include "json_parts.h"
#include "threadtop/report/describe.h"

#include <math.h>

/* A group that is empty at the end is listed from this mean on. */
#define MIN_GOROUTINES 0.005

static json_t *frames_json(const struct stack *stack, struct arena *arena)
{
    json_t *list = json_array();
    for (size_t i = 0; stack && i < stack->depth; i++) {
        json_t *place = place_json(frame_name(stack->frames[i], arena), stack->frames[i]);
        json_object_set_new(place, "inlined", json_boolean(stack->frames[i]->inlined));
        json_array_append_new(list, place);
    }
    return list;
}

static json_t *group_json(const struct thread_row *row, struct arena *arena)
{
    const struct goroutine_figures *group = row->goroutines;
    const struct wait_row *wait = row->main_wait;
    const char *target = wait ? describe_wait_target(wait, arena) : NULL;
    struct call_site site = call_site_of(row->stack_now, NULL);
    /* clang-format off */
    return json_pack("{si ss so sI so sb so so so so so so sI so so sb}",
        "pid", row->pid,
        "state", goroutine_state_names[group->state],
        "reason", json_text(group->reason),
        "count", (json_int_t)group->count_now,
        "mean", json_figure(row->mean_threads),
        "system", group->system,
        "wait", json_text(wait ? wait->kind->label : NULL),
        "target", json_text(target ? target : group->resource.name),
        "idle", idle_json(wait),
        "idle_because", json_text(wait ? describe_because(wait, arena) : NULL),
        "resource", json_text(describe_resource_id(row->awaited, arena)),
        "longest_seconds", json_figure(row->waited > 0 ? row->waited : NAN),
        "example_id", (json_int_t)group->example,
        "site", site_json(&site, arena),
        "frames", frames_json(row->stack_now, arena),
        "cut", row->stack_now && row->stack_now->cut);
    /* clang-format on */
}

json_t *goroutines_json(const struct summary *summary, struct arena *arena)
{
    struct goroutine_totals totals = summary_goroutine_totals(summary);
    if (!totals.all && !summary->goroutines.len)
        return json_null();
    json_t *groups = json_array();
    VEC_EACH (row, summary->goroutines)
        if (row->goroutines->count_now || row->mean_threads >= MIN_GOROUTINES)
            json_array_append_new(groups, group_json(row, arena));
    return json_pack("{sI sI so}", "total", (json_int_t)totals.all, "read", (json_int_t)totals.read,
                     "groups", groups);
}
