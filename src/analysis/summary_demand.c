/* The part of a summary that lists the demand. */
#include "builder.h"

#include <string.h>

/* The range itself, or if no reading covers any of it, the end of the last one before it. */
static struct range range_with_reading(const struct demand_track *coverage,
                                       const struct process_row *process, struct range range)
{
    nanos end = demand_track_end_before(coverage, range.to);
    if (end < 0 || end > range.from || range.to - end > DEMAND_REACH || process->exited)
        return range;
    return (struct range){end - 1, end};
}

static void add_track(struct builder *builder, const struct demand_track *track,
                      const struct process_row *process)
{
    struct summary *summary = builder->summary;
    const struct demand_track *coverage = demand_coverage(&builder->history->demand, track->pid);
    if (!coverage)
        return;
    struct range range = range_with_reading(coverage, process, summary->range);
    struct demand_sum sum = demand_track_sum(track, range);
    double covered = demand_track_sum(coverage, range).seconds;
    /* A peer is not quiet if it has been slow to reply between two readings. */
    if (sum.seconds <= 0 || covered <= 0 || (track->kind == DEMAND_QUIET && sum.doubtful > 0))
        return;
    VEC_PUSH(summary->demand,
             (struct demand_row){.pid = track->pid,
                                 .kind = track->kind,
                                 .address = arena_strdup(&summary->arena, track->address),
                                 .connections = sum.connections / covered,
                                 .share = sum.seconds < covered ? sum.seconds / covered : 1,
                                 .oldest = sum.oldest,
                                 .unjudged = sum.doubtful / covered});
}

static int compare_rows(const void *left, const void *right)
{
    const struct demand_row *a = left, *b = right;
    if (a->connections != b->connections)
        return ORDER(b->connections, a->connections);
    if (a->pid != b->pid)
        return ORDER(a->pid, b->pid);
    return a->kind != b->kind ? ORDER(a->kind, b->kind) : strcmp(a->address, b->address);
}

void builder_add_demand(struct builder *builder)
{
    struct summary *summary = builder->summary;
    const struct map *tracks = &builder->history->demand.by_key;
    struct map processes = {0};
    VEC_EACH (process, summary->processes)
        map_put(&processes, (uint64_t)process->pid, process);
    size_t cursor = 0;
    for (const struct demand_track *track; (track = map_next(tracks, &cursor));) {
        const struct process_row *process = map_get(&processes, (uint64_t)track->pid);
        if (track->address && process)
            add_track(builder, track, process);
    }
    map_free(&processes);
    VEC_SORT(summary->demand, compare_rows);
}
