/* Makes a summary, step by step. */
#include "builder.h"

/* Unsampled CPU time is listed from this many CPUs, and this share of all, on. */
#define MIN_UNSAMPLED 0.05
#define NOTABLY_UNSAMPLED 0.1

/* Lists unsampled CPU time too, or the few sampled functions would look dominant. */
static void add_unsampled(struct summary *summary)
{
    double running = summary->states[STATE_RUNNING], rest = running;
    VEC_EACH (site, summary->hotspots)
        rest -= site->mean_threads;
    if (summary->missing_sources & MISSING_PERF || rest < MIN_UNSAMPLED ||
        rest < NOTABLY_UNSAMPLED * running)
        return;
    VEC_PUSH(summary->hotspots, (struct code_site){.name = "[not sampled]", .mean_threads = rest});
    code_sites_sort(&summary->hotspots);
}

struct summary *summary_new(const struct history *history, struct range range,
                            struct summary *before)
{
    struct summary *summary = NEW(struct summary);
    summary->range = range;
    summary->seconds = range_seconds(range);
    summary->wall = history->wall - (time_t)((history->tick.now - range.to) / SECOND);
    summary->ended = !history->live_processes.len && range.to >= history->tick.now;
    summary->cut_short = arena_strdup(&summary->arena, history->cut_short);
    summary->command = history->command;
    summary->children = history->children;
    if (range.to < history->tick.now && history->command.phase == COMMAND_ENDED)
        summary->command = (struct command_sample){.phase = COMMAND_RUNNING};
    /* The thread rows are most of a summary's memory, so theirs is reused. */
    if (before) {
        summary->threads = before->threads;
        summary->threads.len = 0;
        before->threads = (__typeof__(before->threads)){0};
    }

    struct builder builder = {.history = history, .summary = summary, .before = before};
    builder_add_processes(&builder);
    builder_add_threads(&builder);
    builder_add_runtimes(&builder);
    builder_add_totals(&builder);
    builder_add_concurrency(&builder);
    builder_add_demand(&builder);
    builder_finish_locks(&builder);
    builder_merge_small_waits(&builder);
    builder_describe_waits(&builder);
    builder_add_incidents(&builder);
    builder_judge_waits(&builder);
    builder_add_wakers(&builder);
    builder_infer_holders(&builder);
    builder_add_chains(&builder);
    builder_judge_chains(&builder);
    builder_link_wakers(&builder);
    builder_add_idle_time(&builder);
    builder_order_waits(&builder);
    summary->hotspots = code_sites_hottest(summary, NULL, NULL);
    builder_add_findings(&builder);
    builder_mark_blockers(&builder);
    add_unsampled(summary);

    map_free(&builder.process_rows);
    map_free_all(&builder.call_sites);
    tally_free(&builder.scratch);
    summary_free(before);
    return summary;
}

void summary_free(struct summary *summary)
{
    if (!summary)
        return;
    VEC_FREE(summary->processes);
    VEC_FREE(summary->threads);
    VEC_FREE(summary->goroutines);
    VEC_FREE(summary->row_states);
    VEC_FREE(summary->waits);
    VEC_EACH (lock, summary->locks) {
        VEC_FREE((*lock)->waiter_histogram);
        VEC_FREE((*lock)->threads);
        VEC_FREE((*lock)->sites);
        VEC_FREE((*lock)->holders);
    }
    VEC_FREE(summary->locks);
    VEC_EACH (finding, summary->findings)
        VEC_FREE(finding->tids);
    VEC_FREE(summary->findings);
    VEC_FREE(summary->incidents);
    VEC_FREE(summary->site_times);
    VEC_FREE(summary->hotspots);
    VEC_FREE(summary->demand);
    VEC_FREE(summary->late_clients);
    VEC_FREE(summary->concurrency);
    wait_graph_free(&summary->graph);
    map_free(&summary->waits_by_key);
    map_free(&summary->waits_by_evidence);
    map_free(&summary->locks_by_key);
    arena_free(&summary->arena);
    free(summary);
}
