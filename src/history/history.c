/* Takes samples into the history. */
#include "feed.h"

#include <stdio.h>
#include <string.h>

/* Samples are at most one and a half periods apart. An interval is a gap if it is longer than both
 * this many periods and this time, below which it is only a late wake-up. */
enum { GAP_PERIODS = 3 };
#define SHORTEST_GAP (500 * MILLISECOND)

struct history *history_new(bool keep, struct classifier classifier)
{
    struct history *history = NEW(struct history);
    history->departed.closed = true;
    history->resolution = keep ? RESOLUTION_KEEP : RESOLUTION_FINE;
    history->totals.resolution = history->departed.series.resolution =
        history->departed_profile.resolution = history->resolution;
    waits_init(&history->waits, classifier);
    return history;
}

void history_set_user_rules(struct history *history, const user_rule_list *rules)
{
    history->user_rules = rules;
}

void history_free(struct history *history)
{
    if (!history)
        return;
    VEC_EACH (thread, history->threads)
        retention_free_thread(*thread);
    VEC_EACH (process, history->processes)
        retention_free_process(*process);
    VEC_EACH (incident, history->incidents)
        VEC_FREE(incident->links);
    VEC_FREE(history->incidents);
    VEC_FREE(history->cpu_users);
    VEC_FREE(history->stacks);
    indexes_free(&history->stack_indexes);
    time_series_free(&history->departed_profile);
    VEC_FREE(history->threads);
    VEC_FREE(history->processes);
    VEC_FREE(history->limits);
    map_free(&history->live_threads);
    map_free(&history->peer_waiters);
    map_free_all(&history->peer_readings);
    map_free(&history->live_processes);
    time_series_free(&history->departed.series);
    time_series_free(&history->totals);
    waits_free(&history->waits);
    demand_history_free(&history->demand);
    free(history->cut_short);
    free(history);
}

static void add_total(struct history *history, uint32_t what, double amount)
{
    time_series_add(&history->totals, (struct range){history->tick.previous, history->tick.now},
                    what, amount);
}

static void feed_machine(struct history *history, const struct machine_sample *machine)
{
    if (!machine->cpus)
        return;
    const struct machine_sample *before = &history->machine;
    struct range span = {history->machine_at, history->tick.now};
    if (before->cpus && before->busy >= 0 && machine->busy >= before->busy) {
        struct time_series *totals = &history->totals;
        time_series_add(totals, span, TOTAL_MACHINE_TIME, range_seconds(span));
        time_series_add(totals, span, TOTAL_MACHINE_BUSY, seconds_of(machine->busy - before->busy));
        time_series_add(totals, span, TOTAL_MACHINE_STEAL,
                        seconds_of(machine->steal - before->steal));
        time_series_add(totals, span, TOTAL_MACHINE_LOAD, machine->load * range_seconds(span));
    }
    history->machine = *machine;
    history->machine_at = history->tick.now;
}

/* Returns the CPU time that it has gained since the previous sample. */
static nanos feed_process(struct history *history, const struct process_sample *sample)
{
    struct watched_process *process = map_get(&history->live_processes, (uint64_t)sample->pid);
    if (!process) {
        process = NEW(struct watched_process);
        *process = (struct watched_process){.pid = sample->pid,
                                            .root = !history->started,
                                            .first_seen = history->tick.now,
                                            .throttling.resolution = history->resolution,
                                            .cpu = sample->event == EVENT_BORN ? 0 : sample->cpu};
        VEC_PUSH(history->processes, process);
        map_put(&history->live_processes, (uint64_t)sample->pid, process);
    }
    snprintf(process->name, sizeof process->name, "%s", sample->name);
    if (hash_text(0, process->title) != hash_text(0, sample->title)) {
        free(process->title);
        process->title = sample->title ? mem_strdup(sample->title) : NULL;
    }
    process->parent = sample->parent;
    process->catches_signals = sample->catches_signals;
    nanos gained = sample->cpu > process->cpu ? sample->cpu - process->cpu : 0;
    add_total(history, TOTAL_CPU, seconds_of(gained));
    limits_add_process(history, process, sample);
    process->cpu = sample->cpu;
    process->missing_sources = sample->missing_sources;
    if (sample->dumper) {
        process->dump.range.from =
            process->dump.tid ? process->dump.range.from : history->tick.previous;
        process->dump.range.to = history->tick.now;
        process->dump.tid = sample->dumper;
        process->dump.signal = sample->signal;
    }
    process->quota = sample->quota;
    return gained;
}

static void follow_wait(struct history *history, struct thread *thread)
{
    incidents_follow(history, thread);
    peers_follow(history, thread);
    contention_follow(history, thread);
}

static void take_detail(struct history *history, struct thread *thread,
                        const struct wait_detail *detail)
{
    const struct resource *resource = &detail->resource;
    thread->timed = resource->timed;
    thread->assumed = resource->assumed;
    thread->awaited = resource_identity(resource, thread->process->pid);
    thread->peer = resource->peer;
    thread->peer.name = NULL;
    /* A poll may have a timeout, and wait for other things as well. */
    thread->peer.certain &= !resource->writing && !resource->assumed;
    follow_wait(history, thread);
}

static void feed_late_detail(struct history *history, const struct late_detail *late)
{
    struct thread *thread = map_get(&history->live_threads, (uint64_t)late->tid);
    if (!thread || !thread->account.wait)
        return;
    account_rename(&thread->account, waits_annotate(&history->waits, thread->account.wait,
                                                    thread->process->pid, &late->detail));
    take_detail(history, thread, &late->detail);
}

static void feed_thread_name(struct history *history, const struct thread_name *name)
{
    struct thread *thread = map_get(&history->live_threads, (uint64_t)name->tid);
    if (!thread)
        return;
    free(thread->runtime_name);
    thread->runtime_name = mem_strdup(name->name);
}

static void feed_cpu_sample(struct history *history, const struct cpu_sample *cpu_sample)
{
    struct thread *thread = map_get(&history->live_threads, (uint64_t)cpu_sample->tid);
    if (!thread || history->tick.after_gap)
        return;
    size_t index =
        indexes_find(&history->stack_indexes, cpu_sample->stack->key, history->stacks.len);
    if (index == history->stacks.len)
        VEC_PUSH(history->stacks, cpu_sample->stack);
    time_series_add(&thread->profile, (struct range){history->tick.previous, history->tick.now},
                    (uint32_t)index, 1);
}

static void end_thread(struct history *history, struct thread *thread)
{
    stretches_report(history, thread, NULL);
    account_close(&thread->account, history->tick);
    follow_wait(history, thread);
    concurrency_place(history, thread, false, thread->cpu);
    map_remove(&history->live_threads, (uint64_t)thread->tid);
    thread->process->live_threads--;
    history->exited++;
}

/* Returns the CPU time that it has gained since the previous sample. */
static nanos feed_thread(struct history *history, const struct thread_sample *sample)
{
    struct thread *thread = map_get(&history->live_threads, (uint64_t)sample->tid);
    if (thread && sample->event != EVENT_CHANGED) {
        end_thread(history, thread);
        thread = NULL;
    }
    struct watched_process *process = map_get(&history->live_processes, (uint64_t)sample->pid);
    if (sample->event == EVENT_GONE || !process)
        return 0;

    nanos gained = thread ? sample->counters.run - thread->account.counters.run
                   : sample->event == EVENT_BORN ? sample->counters.run
                                                 : 0;
    /* Some kernels show a thread that the v1 freezer has stopped as R. */
    bool ready = sample->letter == 'R' && sample->condition.freezer != FREEZER_FROZEN;
    const struct wait *wait = ready ? NULL : waits_intern(&history->waits, sample);
    if (thread) {
        stretches_report(history, thread, sample);
        const struct counters *before = &thread->account.counters;
        thread->starved = sample->counters.queued - before->queued > gained;
        account_update(&thread->account, sample, wait, history->tick,
                       !(process->missing_sources & MISSING_WCHAN));
    } else {
        thread = NEW(struct thread);
        *thread = (struct thread){.serial = ++history->serials,
                                  .process = process,
                                  .tid = sample->tid,
                                  .first_seen = history->tick.now,
                                  .reported = history->tick.now,
                                  .first_switches = sample->counters.switches,
                                  .found = sample->event != EVENT_BORN};
        account_open(&thread->account, sample, wait, history->tick);
        thread->account.series.resolution = thread->profile.resolution = history->resolution;
        process->threads++;
        process->live_threads++;
        VEC_PUSH(history->threads, thread);
        map_put(&history->live_threads, (uint64_t)sample->tid, thread);
    }
    if (strcmp(thread->kernel_name, sample->name) != 0)
        snprintf(thread->kernel_name, sizeof thread->kernel_name, "%s", sample->name);
    concurrency_place(history, thread, !wait, sample->cpu);
    take_detail(history, thread, &sample->detail);
    thread->affinity = sample->affinity;
    nanos interval = history->tick.now - history->tick.previous;
    return gained < 0 ? 0 : gained < interval ? gained : interval;
}

static void end_process(struct history *history, const struct process_sample *sample)
{
    struct watched_process *process = map_get(&history->live_processes, (uint64_t)sample->pid);
    if (!process)
        return;
    runtimes_end_process(history, process);
    process->gone = true;
    process->dropped = sample->dropped;
    map_remove(&history->live_processes, (uint64_t)sample->pid);
    VEC_EACH (thread, history->threads)
        if ((*thread)->process == process && !(*thread)->account.closed)
            end_thread(history, *thread);
}

void history_feed(struct history *history, const struct sample *sample)
{
    /* A sample that only says the target is gone adds no time: nothing is known of that time. */
    bool has_figures = false;
    VEC_EACH (process, sample->processes)
        has_figures |= process->event != EVENT_GONE;
    nanos previous = history->tick.now;
    nanos now = has_figures && sample->time > previous ? sample->time : previous;
    bool after_gap = history->started && now - previous > GAP_PERIODS * sample->period &&
                     now - previous > SHORTEST_GAP;
    history->tick = (struct tick){
        .previous = previous, .now = now, .period = sample->period, .after_gap = after_gap};
    history->wall = sample->wall;
    history->origin = sample->origin;
    history->command = sample->command;
    history->children = sample->children;

    add_total(history, TOTAL_SAMPLES, 1);
    add_total(history, TOTAL_SLOWED, sample->slowed ? seconds_of(now - previous) : 0);
    add_total(history, TOTAL_GAP, after_gap ? seconds_of(now - previous) : 0);
    add_total(history, TOTAL_OWN_CPU,
              history->started ? seconds_of(sample->own_cpu - history->own_cpu) : 0);
    history->own_cpu = sample->own_cpu;
    feed_machine(history, &sample->machine);

    VEC_EACH (detail, sample->late_details)
        feed_late_detail(history, detail);
    VEC_EACH (relation, sample->relations) {
        contention_add_relation(history, relation);
        peers_add_relation(history, relation);
    }
    VEC_EACH (cpu_sample, sample->cpu_samples)
        feed_cpu_sample(history, cpu_sample);
    contention_add_interval(history, sample);
    demand_history_feed(&history->demand, sample, history->tick, history->resolution);

    size_t exited = history->exited;
    nanos cpu = 0;
    VEC_EACH (process, sample->processes) {
        nanos gained = process->event == EVENT_GONE ? 0 : feed_process(history, process);
        cpu = gained < NEVER - cpu ? cpu + gained : NEVER;
    }
    if (has_figures)
        limits_add_target(history, sample);
    nanos run_beside = 0;
    VEC_EACH (thread, sample->threads) {
        nanos gained = feed_thread(history, thread);
        if (thread->cpu == sample->cpu && thread->letter == 'R' && run_beside < now - previous)
            run_beside += gained;
    }
    VEC_EACH (name, sample->thread_names)
        feed_thread_name(history, name);
    VEC_EACH (wake, sample->wakes)
        wakes_add(history, wake);
    runtimes_add_sample(history, sample);
    if (after_gap)
        concurrency_add_gap(history, cpu);
    else
        concurrency_add_interval(history, sample->cpu, run_beside);
    VEC_EACH (process, sample->processes)
        if (process->event == EVENT_GONE)
            end_process(history, process);
    incidents_detect(history);
    retention_run(history, history->exited > exited);
    history->started = true;
}

void history_mark_cut_short(struct history *history, const char *why)
{
    if (!history->cut_short)
        history->cut_short = mem_strdup(why);
}
