#include "wait_group.h"

/* A wait must lead an earlier one by this much to be the largest: parked threads tie but for
 * rounding. */
#define CLEAR_LEAD 1.01

static bool includes(const struct wait_group *group, const struct wait_row *wait)
{
    return wait && wait->cause == group->cause && !wait_row_is_idle(wait) && !wait->in_incident &&
           !(group->excludes && group->excludes(group->context, wait));
}

double wait_group_mean_threads(const struct summary *summary, const struct wait_group *group)
{
    double sum = 0;
    VEC_EACH (wait, summary->waits)
        if (includes(group, *wait))
            sum += (*wait)->mean_threads;
    return sum;
}

static const char *call_of(const struct wait_row *wait)
{
    if (wait->syscall)
        return wait->syscall;
    return wait->wchan ? wait->wchan : wait->kind->label;
}

static void add_waits(const struct summary *summary, const struct wait_group *group,
                      struct finding *finding, struct wait_figures *figures)
{
    code_site_list calls = {0};
    struct indexes call_index = {0}, resources = {0};
    VEC_EACH (entry, summary->waits) {
        const struct wait_row *wait = *entry;
        if (!includes(group, wait))
            continue;
        if (!finding->wait || wait->mean_threads > finding->wait->mean_threads * CLEAR_LEAD)
            finding->wait = wait;
        code_sites_add(
            &calls, &call_index, hash_text(0, call_of(wait)),
            (struct code_site){.name = call_of(wait), .mean_threads = wait->mean_threads});
        figures->has_aggregate |= wait->aggregate;
        if (!wait->aggregate && resource_has_label(&wait->resource))
            indexes_find(&resources, resource_label_hash(&wait->resource), 0);
    }
    code_sites_sort(&calls);
    VEC_EACH (call, calls)
        if (figures->call_count < LISTED_CALLS)
            figures->calls[figures->call_count++] = *call;
    figures->mixed = calls.len > 1 && calls.at[1].mean_threads >= MIN_HELD_UP;
    figures->resources = resources.map.len;
    VEC_FREE(calls);
    indexes_free(&call_index);
    indexes_free(&resources);
}

static void add_waiters(const struct summary *summary, const struct wait_group *group,
                        struct finding *finding, struct wait_figures *figures)
{
    code_site_list sites = {0};
    struct indexes index = {0};
    TASK_EACH(row, summary)
    {
        bool waited = false;
        STACK_TIME_EACH (time, row) {
            if (!includes(group, time->wait))
                continue;
            waited = true;
            if (code_sites_add_caller(&sites, &index, time->stack, time->mean_threads))
                figures->with_site += time->mean_threads;
        }
        if (waited && row->tid)
            VEC_PUSH(finding->tids, row->tid);
        if (waited)
            figures->missing_sources |=
                row->pid ? row->process->missing_sources : summary->missing_sources;
    }
    finding->site = code_sites_largest(&sites);
    VEC_FREE(sites);
    indexes_free(&index);
}

struct wait_figures wait_group_describe(const struct summary *summary,
                                        const struct wait_group *group, struct finding *finding)
{
    struct wait_figures figures = {0};
    add_waits(summary, group, finding, &figures);
    add_waiters(summary, group, finding, &figures);
    finding->chain = finding->wait ? finding->wait->chain : NULL;
    return figures;
}
