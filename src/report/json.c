/* The keys are a public interface, described in doc/json.md. */
#include "threadtop/base/json.h"
#include "finding_text.h"
#include "json_chain.h"
#include "json_demand.h"
#include "json_goroutines.h"
#include "json_parts.h"
#include "threadtop/report/describe.h"
#include "threadtop/report/missing.h"
#include "threadtop/report/report.h"

#include <inttypes.h>
#include <math.h>

#define MIN_FIGURE 0.0005

enum { SCHEMA = 1, MAX_HOTSPOTS = 100 };

static json_t *states_json(const double *figures, double scale)
{
    json_t *states = json_object();
    for (enum state state = 0; state < STATES; state++)
        json_object_set_new(states, state_info[state].name, json_figure(figures[state] * scale));
    return states;
}

static json_t *wakers_json(const struct thread_row *row)
{
    json_t *list = json_array();
    for (const struct waker_row *waker = row->wakers;
         waker && waker < row->wakers + row->waker_count; waker++)
        /* clang-format off */
        json_array_append_new(list, json_pack("{ss so so so so so}",
                                              "kind", describe_waker_kind(waker),
                                              "pid", waker->pid ? json_integer(waker->pid) : json_null(),
                                              "tid", waker->tid ? json_integer(waker->tid) : json_null(),
                                              "name", json_text(waker->thread ? waker->thread->name : waker->name),
                                              "share", json_figure(waker->share),
                                              "wakes", json_figure(waker->wakes)));
    /* clang-format on */
    return list;
}

static json_t *thread_json(const struct thread_row *row, struct arena *arena)
{
    const struct wait_row *wait = row->main_wait;
    /* clang-format off */
    return json_pack("{si si so so ss so so so so so so so so so so so sb sb}",
                     "pid", row->pid,
                     "tid", row->tid,
                     "name", json_text(row->name),
                     "title", json_text(row->process->title),
                     "state", state_info[row->state].name,
                     "wchan", json_text(wait ? wait->wchan : NULL),
                     "syscall", json_text(wait ? wait->syscall : NULL),
                     "reason", json_text(wait ? wait->kind->label : NULL),
                     "target", json_text(wait ? describe_wait_target(wait, arena) : NULL),
                     "idle", idle_json(wait),
                     "resource", json_text(describe_resource_id(row->awaited, arena)),
                     "states", states_json(row->shares, 1),
                     "alive", json_figure(row->mean_threads),
                     "cpu_seconds", json_figure(row->cpu_seconds),
                     "system_seconds", json_figure(row->system_seconds),
                     "woken_by", wakers_json(row),
                     "exited", row->exited && !row->process->dropped,
                     "dropped", row->exited && row->process->dropped);
    /* clang-format on */
}

static json_t *threads_json(const struct summary *summary, const struct listing *listing)
{
    struct arena scratch = {0};
    row_list rows = {0};
    rows_of_threads(summary, &(struct selection){.hide_idle = listing->selection.hide_idle},
                    &scratch, &rows);
    table_sort(&rows, listing->order, &scratch);
    json_t *list = json_array();
    VEC_EACH (row, rows)
        if (*row != &summary->short_lived)
            json_array_append_new(list, thread_json(*row, &scratch));
    VEC_FREE(rows);
    arena_free(&scratch);
    return list;
}

static json_t *waits_json(const struct summary *summary, struct arena *arena)
{
    json_t *list = json_array();
    VEC_EACH (entry, summary->waits) {
        const struct wait_row *wait = *entry;
        if (wait->goroutines)
            continue;
        /* clang-format off */
        json_array_append_new(list, json_pack("{ss ss so so so so so so so}",
                                              "state", state_info[wait->kind->state].name,
                                              "reason", wait->kind->label,
                                              "wchan", json_text(wait->wchan),
                                              "syscall", json_text(wait->syscall),
                                              "target", json_text(describe_wait_target(wait, arena)),
                                              "idle", idle_json(wait),
                                              "idle_because", json_text(describe_because(wait, arena)),
                                              "site", site_json(&wait->site, arena),
                                              "threads", json_figure(wait->mean_threads)));
        /* clang-format on */
    }
    return list;
}

static json_t *figures_json(const double *figures, size_t count)
{
    json_t *list = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(list, json_figure(figures[i]));
    return list;
}

static json_t *code_sites_json(const code_site_list *code_sites, const char *figure)
{
    json_t *list = json_array();
    for (size_t i = 0;
         i < code_sites->len && i < MAX_HOTSPOTS && code_sites->at[i].mean_threads >= MIN_FIGURE;
         i++) {
        const struct code_site *code_site = &code_sites->at[i];
        json_t *place = place_json(code_site->name, code_site->frame);
        json_object_set_new(place, figure, json_figure(code_site->mean_threads));
        json_array_append_new(list, place);
    }
    return list;
}

static json_t *holders_json(const struct lock_row *lock, struct arena *arena)
{
    json_t *list = json_array();
    VEC_EACH (holder, lock->holders)
        /* clang-format off */
        json_array_append_new(list, json_pack("{so so so so so}",
                                              "tid", id_json(holder->tid),
                                              "name", json_text(holder->thread ? holder->name : NULL),
                                              "share", json_figure(holder->share),
                                              "state", json_text(holder->thread ? state_info[holder->activity.state].name : NULL),
                                              "doing", json_text(describe_activity(&holder->activity, arena))));
    /* clang-format on */
    return list;
}

static json_t *locks_json(const struct summary *summary, struct arena *arena)
{
    json_t *list = json_array();
    VEC_EACH (entry, summary->locks) {
        const struct lock_row *lock = *entry;
        if (lock->waiters < MIN_FIGURE)
            continue;
        /* clang-format off */
        json_array_append_new(list, json_pack("{si so so ss so so sb si so so so so so so}",
            "pid", lock->pid,
            "address", lock->address ? json_sprintf("0x%" PRIx64, lock->address) : json_null(),
            "name", json_text(describe_lock_name(lock, arena)),
            "kind", lock->kind->label,
            "owner", id_json(lock->holders.len ? lock->holders.at->tid : 0),
            "waiters", json_figure(lock->waiters),
            "of_goroutines", lock->goroutines,
            "peak_waiters", (int)lock->waiter_histogram.len - 1,
            "contended", json_figure(lock_row_contended(lock)),
            "wait_seconds", json_figure(lock->wait_seconds),
            "longest_wait", json_figure(lock->longest > 0 ? lock->longest : NAN),
            "histogram", figures_json(lock->waiter_histogram.at, lock->waiter_histogram.len),
            "holders", holders_json(lock, arena),
            "sites", code_sites_json(&lock->sites, "waiters")));
        /* clang-format on */
    }
    return list;
}

static json_t *findings_json(const struct summary *summary, struct arena *arena)
{
    json_t *list = json_array();
    VEC_EACH (finding, summary->findings) {
        struct finding_text text = finding_text(summary, finding, arena);
        json_t *tids = json_array();
        VEC_EACH (tid, finding->tids)
            json_array_append_new(tids, json_integer(*tid));
        /* clang-format off */
        json_array_append_new(list, json_pack("{ss sb so sb so so so so so so}",
                                              "kind", finding_kinds[finding->kind].name,
                                              "warning", finding_is_warning(finding),
                                              "threads", json_figure(finding->mean_threads),
                                              "of_goroutines", finding->goroutines,
                                              "tids", tids,
                                              "chain", chain_json(summary, finding, arena),
                                              "subject", json_text(text.subject),
                                              "summary", json_text(text.summary),
                                              "evidence", json_text(text.evidence),
                                              "advice", json_text(text.advice)));
        /* clang-format on */
    }
    return list;
}

static json_t *one_process_limits_json(const struct process_row *process)
{
    json_t *sources = json_array();
    missing_list list = missing_of_sources(process->missing_sources);
    VEC_EACH (missing, list)
        json_array_append_new(sources, json_string(missing->source));
    VEC_FREE(list);
    /* clang-format off */
    return json_pack("{si so so so}",
                     "pid", process->pid,
                     "quota", json_figure(process->quota_cpus > 0 ? process->quota_cpus : NAN),
                     "throttled", json_figure(process->periods > 0 ? process->throttled_periods / process->periods : NAN),
                     "missing", sources);
    /* clang-format on */
}

static json_t *process_limits_json(const struct summary *summary)
{
    json_t *list = json_array();
    VEC_EACH (process, summary->processes)
        json_array_append_new(list, one_process_limits_json(process));
    return list;
}

static json_t *processes_json(const struct summary *summary)
{
    json_t *list = json_array();
    VEC_EACH (process, summary->processes)
        json_array_append_new(list, json_pack("{si sb so sb so}", "pid", process->pid, "dropped",
                                              process->dropped, "name", json_text(process->name),
                                              "exited", process->exited && !process->dropped,
                                              "gc_pause", json_figure(process->gc_pause_share)));
    return list;
}

static json_t *missing_json(const struct summary *summary, struct arena *arena)
{
    json_t *list = json_array();
    missing_list sources = missing_in_full(summary, arena);
    VEC_EACH (missing, sources)
        json_array_append_new(list,
                              json_pack("{ss ss}", "source", missing->source, "why", missing->why));
    VEC_FREE(sources);
    return list;
}

static json_t *limits_json(const struct summary *summary)
{
    /* clang-format off */
    return json_pack("{si si so so so so so}",
                     "machine", summary->machine_cpus,
                     "affinity", summary->affinity_cpus,
                     "quota", json_figure(summary->quota_cpus > 0 ? summary->quota_cpus : NAN),
                     "throttled", json_figure(summary->throttled),
                     "machine_busy", json_figure(summary->machine_busy),
                     "steal", json_figure(summary->machine_steal),
                     "load", json_figure(summary->load >= 0 ? summary->load : NAN));
    /* clang-format on */
}

static json_t *command_json(const struct command_sample *command)
{
    if (command->phase == COMMAND_NONE)
        return json_null();
    return json_pack("{so so}", "status",
                     command->phase == COMMAND_ENDED ? json_integer(command->status) : json_null(),
                     "signal", command->signal ? json_integer(command->signal) : json_null());
}

static json_t *phases_json(const struct history *history, const struct summary *summary,
                           struct arena *arena)
{
    struct phases phases = phases_find(history, summary);
    json_t *list = json_array();
    VEC_EACH (phase, phases.list) {
        struct finding_text text = finding_text_of_phase(history, summary, phase, arena);
        /* clang-format off */
        json_array_append_new(list, json_pack("{so so so s{ss so so}}",
            "from", json_figure(seconds_of(history_origin(history) + phase->range.from)),
            "to", json_figure(seconds_of(history_origin(history) + phase->range.to)),
            "parallelism", json_figure(phase->parallelism),
            "finding", "kind", finding_kinds[phase->kind].name,
                       "subject", json_text(text.subject),
                       "summary", json_text(text.summary)));
        /* clang-format on */
    }
    phases_free(&phases);
    return list;
}

void report_json(FILE *file, const struct history *history, const struct summary *summary,
                 const struct listing *listing, bool batch)
{
    struct arena arena = {0};
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"schema", json_integer(SCHEMA)},
        {"time", json_integer(summary->wall)},
        {"seconds", json_figure(summary->seconds)},
        {"sample_hz", json_figure(summary->sample_hz)},
        {"slowed", json_boolean(summary->slowed)},
        {"own_cpu", json_figure(summary->own_cpu)},
        {"processes", processes_json(summary)},
        {"children", json_boolean(summary->children != CHILDREN_IGNORED)},
        {"command", command_json(&summary->command)},
        {"cpus", json_figure(summary->cpus)},
        {"cpu_limits", limits_json(summary)},
        {"process_limits", process_limits_json(summary)},
        {"parallelism", json_figure(summary->states[STATE_RUNNING])},
        {"states", states_json(summary->states, 1)},
        {"short_lived",
         states_json(summary->short_lived.shares, summary->short_lived.mean_threads)},
        {"concurrency", figures_json(summary->concurrency.at, summary->concurrency.len)},
        {"findings", findings_json(summary, &arena)},
        {"phases", batch ? json_null() : phases_json(history, summary, &arena)},
        {"waits", waits_json(summary, &arena)},
        {"locks", locks_json(summary, &arena)},
        {"backlog", demand_json(summary)},
        {"hotspots", code_sites_json(&summary->hotspots, "cpus")},
        {"threads", threads_json(summary, listing)},
        {"goroutines", goroutines_json(summary, &arena)},
        {"missing", missing_json(summary, &arena)},
    };
    arena_free(&arena);
    json_t *report = json_object();
    ARRAY_EACH (field, fields)
        json_object_set_new(report, field->key, field->value);
    json_emit(report, file, batch ? JSON_COMPACT : JSON_INDENT(2));
    fputc('\n', file);
}
