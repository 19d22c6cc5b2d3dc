/* Clients that wait, where no other finding says why. */
#include "../wait_group.h"

#include <string.h>

/* A warning about this many threads is a better cause. */
#define BETTER_CAUSE 0.5
/* From this many CPUs on, the target is too busy for its clients. */
#define BUSY_CPUS 0.5

static bool has_better_cause(const struct detection *detection)
{
    VEC_EACH (candidate, detection->candidates)
        if (finding_is_warning(&candidate->finding) &&
            candidate->finding.mean_threads >= BETTER_CAUSE)
            return true;
    return false;
}

/* Clients that it has not read say more than those that it has not answered. */
static const struct demand_row *worst_of(const struct summary *summary)
{
    const struct demand_row *worst = NULL;
    VEC_EACH (entry, summary->late_clients) {
        const struct demand_row *row = *entry;
        bool read = row->kind == DEMAND_UNANSWERED;
        if (!worst ||
            (read != (worst->kind == DEMAND_UNANSWERED) ? !read
                                                        : row->connections > worst->connections))
            worst = row;
    }
    return worst;
}

static bool is_over_limit(const struct summary *summary, const struct demand_row *clients)
{
    VEC_EACH (row, summary->demand)
        if (row->kind == DEMAND_OVER_LIMIT && clients->kind == DEMAND_UNACCEPTED &&
            row->pid == clients->pid && row->share > clients->share / 2)
            return true;
    return false;
}

void detect_backlog(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    const struct demand_row *worst = worst_of(summary);
    if (!worst)
        return;
    bool over_limit = is_over_limit(summary, worst);
    /* At the limit, other warnings may be symptoms: a loop of failing accepts is system time. */
    if (!over_limit && has_better_cause(detection))
        return;
    struct wait_group group = {.cause = CAUSE_BACKLOG};
    double waiting = wait_group_mean_threads(summary, &group),
           running = summary->states[STATE_RUNNING];
    bool unexplained = worst->kind == DEMAND_UNANSWERED && waiting <= 0;
    if (unexplained && running >= BUSY_CPUS)
        return; /* it is working on them */
    struct candidate *candidate =
        detection_add(detection, unexplained ? FINDING_UNKNOWN_WAIT : FINDING_BACKLOG, FORM_BACKLOG,
                      1, waiting > 0 ? waiting : running);
    struct finding *finding = &candidate->finding;
    if (waiting > 0)
        wait_group_describe(summary, &group, finding);
    else if (running >= BUSY_CPUS)
        finding->site = code_sites_leader(&summary->hotspots, running);
    finding->figures.backlog.busy = waiting <= 0 && running >= BUSY_CPUS;
    finding->figures.backlog.over_limit = over_limit;
    finding->figures.backlog.clients = *worst;
    VEC_EACH (row, summary->demand)
        if (row != worst && row->kind == worst->kind &&
            hash_text(0, row->address) == hash_text(0, worst->address))
            finding->figures.backlog.clients.connections += row->connections;
    finding->rank += finding->figures.backlog.clients.connections;
}
