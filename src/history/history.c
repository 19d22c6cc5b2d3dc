#include "threadtop/history/store.h"

#include <stdio.h>
#include <string.h>

/* Samples are at most one and a half periods apart. An interval is a gap if it is longer than both
 * this many periods and this time, below which it is only a late wake-up. */
enum { GAP_PERIODS = 3 };
#define SHORTEST_GAP (500 * MILLISECOND)

enum { MAX_SETTINGS = 256 };

struct model *model_new(bool keep)
{
    struct model *model = NEW(struct model);
    model->departed.closed = true;
    model->grain = keep ? GRAIN_KEEP : GRAIN_FINE;
    model->totals.grain = model->departed.ledger.grain = model->departed_profile.grain =
        model->grain;
    waits_init(&model->waits);
    return model;
}

void model_free(struct model *model)
{
    if (!model)
        return;
    VEC_EACH (thread, model->threads)
        upkeep_free_thread(*thread);
    VEC_EACH (process, model->processes)
        free(*process);
    VEC_EACH (incident, model->incidents)
        VEC_FREE(incident->links);
    VEC_FREE(model->incidents);
    VEC_FREE(model->cpu_users);
    VEC_FREE(model->stacks);
    indexes_free(&model->stack_indexes);
    ledger_free(&model->departed_profile);
    VEC_FREE(model->threads);
    VEC_FREE(model->processes);
    VEC_FREE(model->settings);
    map_free(&model->live_threads);
    map_free(&model->live_processes);
    ledger_free(&model->departed.ledger);
    ledger_free(&model->totals);
    waits_free(&model->waits);
    tally_free(&model->scratch);
    free(model->cut_short);
    free(model);
}

static void add_total(struct model *model, uint32_t what, double amount)
{
    ledger_add(&model->totals, (struct range){model->tick.previous, model->tick.now}, what, amount);
}

static void feed_machine(struct model *model, const struct machine_sample *machine)
{
    if (!machine->cpus)
        return;
    const struct machine_sample *before = &model->machine;
    struct range span = {model->machine_at, model->tick.now};
    if (before->cpus && before->busy >= 0 && machine->busy >= before->busy) {
        struct ledger *totals = &model->totals;
        ledger_add(totals, span, TOTAL_MACHINE_TIME, range_seconds(span));
        ledger_add(totals, span, TOTAL_MACHINE_BUSY, seconds_of(machine->busy - before->busy));
        ledger_add(totals, span, TOTAL_MACHINE_STEAL, seconds_of(machine->steal - before->steal));
        ledger_add(totals, span, TOTAL_MACHINE_LOAD, machine->load * range_seconds(span));
    }
    model->machine = *machine;
    model->machine_at = model->tick.now;
}

/* Returns the CPU time that it has gained since the previous sample. */
static nanos feed_process(struct model *model, const struct process_sample *sample)
{
    struct watched_process *process = map_get(&model->live_processes, (uint64_t)sample->pid);
    if (!process) {
        process = NEW(struct watched_process);
        *process = (struct watched_process){.pid = sample->pid,
                                            .root = !model->started,
                                            .cpu = sample->event == EVENT_BORN ? 0 : sample->cpu};
        VEC_PUSH(model->processes, process);
        map_put(&model->live_processes, (uint64_t)sample->pid, process);
    }
    snprintf(process->name, sizeof process->name, "%s", sample->name);
    nanos gained = sample->cpu > process->cpu ? sample->cpu - process->cpu : 0;
    add_total(model, TOTAL_CPU, seconds_of(gained));
    const struct quota *before = &process->quota, *now = &sample->quota;
    if (before->cpus == now->cpus && now->periods > before->periods &&
        now->throttled >= before->throttled) {
        add_total(model, TOTAL_QUOTA_PERIODS, (double)(now->periods - before->periods));
        add_total(model, TOTAL_QUOTA_THROTTLED, (double)(now->throttled - before->throttled));
    }
    process->cpu = sample->cpu;
    process->gaps = sample->gaps;
    if (sample->dumper) {
        process->dump.range.from =
            process->dump.tid ? process->dump.range.from : model->tick.previous;
        process->dump.range.to = model->tick.now;
        process->dump.tid = sample->dumper;
        process->dump.signal = sample->signal;
    }
    process->quota = sample->quota;
    return gained;
}

/* Of several processes, the freest sets the quota. */
static void feed_setting(struct model *model, const struct sample *sample)
{
    struct setting now = {.from = model->tick.now, .machine_cpus = model->machine.cpus};
    bool unlimited = false;
    VEC_EACH (process, sample->processes) {
        if (process->event == EVENT_GONE)
            continue;
        now.gaps |= process->gaps;
        unlimited |= process->quota.cpus == 0;
        if (process->cpus > now.affinity_cpus)
            now.affinity_cpus = process->cpus;
        if (process->quota.cpus > now.quota_cpus)
            now.quota_cpus = process->quota.cpus;
    }
    if (unlimited)
        now.quota_cpus = 0;

    struct setting *at = model->settings.at;
    size_t len = model->settings.len;
    if (len && at[len - 1].machine_cpus == now.machine_cpus && at[len - 1].gaps == now.gaps &&
        at[len - 1].affinity_cpus == now.affinity_cpus && at[len - 1].quota_cpus == now.quota_cpus)
        return;
    if (len == MAX_SETTINGS)
        memmove(at, at + 1, --model->settings.len * sizeof *at);
    VEC_PUSH(model->settings, now);
}

static void take_note(struct model *model, struct thread *thread, const struct note *note)
{
    thread->timed = note->object.timed;
    thread->joining = note->object.kind == OBJECT_JOIN ? note->object.peer : 0;
    contention_follow(model, thread);
}

static void feed_late_note(struct model *model, const struct late_note *late)
{
    struct thread *thread = map_get(&model->live_threads, (uint64_t)late->tid);
    if (!thread || !thread->account.wait)
        return;
    account_rename(&thread->account, waits_annotate(&model->waits, thread->account.wait,
                                                    thread->process->pid, &late->note));
    take_note(model, thread, &late->note);
}

static void feed_hit(struct model *model, const struct hit *hit)
{
    struct thread *thread = map_get(&model->live_threads, (uint64_t)hit->tid);
    if (!thread || model->tick.after_gap)
        return;
    size_t index = indexes_find(&model->stack_indexes, hit->stack->key, model->stacks.len);
    if (index == model->stacks.len)
        VEC_PUSH(model->stacks, hit->stack);
    ledger_add(&thread->profile, (struct range){model->tick.previous, model->tick.now},
               (uint32_t)index, 1);
}

static void end_thread(struct model *model, struct thread *thread)
{
    history_report(model, thread, NULL);
    account_close(&thread->account, model->tick);
    contention_follow(model, thread);
    concurrency_place(model, thread, false, thread->cpu);
    map_remove(&model->live_threads, (uint64_t)thread->tid);
    model->exited++;
}

/* Returns the CPU time that it has gained since the previous sample. */
static nanos feed_thread(struct model *model, const struct thread_sample *sample)
{
    struct thread *thread = map_get(&model->live_threads, (uint64_t)sample->tid);
    if (thread && sample->event != EVENT_CHANGED) {
        end_thread(model, thread);
        thread = NULL;
    }
    struct watched_process *process = map_get(&model->live_processes, (uint64_t)sample->pid);
    if (sample->event == EVENT_GONE || !process)
        return 0;

    nanos gained = thread ? sample->counters.run - thread->account.counters.run
                   : sample->event == EVENT_BORN ? sample->counters.run
                                                 : 0;
    /* Some kernels show a thread that the v1 freezer has stopped as R. */
    bool ready = sample->letter == 'R' && sample->condition.freezer != FREEZER_FROZEN;
    const struct wait *wait = ready ? NULL : waits_intern(&model->waits, sample);
    if (thread) {
        history_report(model, thread, sample);
        const struct counters *before = &thread->account.counters;
        thread->starved = sample->counters.queued - before->queued > gained;
        account_update(&thread->account, sample, wait, model->tick, !(process->gaps & GAP_WCHAN));
    } else {
        thread = NEW(struct thread);
        *thread = (struct thread){.serial = ++model->serials,
                                  .process = process,
                                  .tid = sample->tid,
                                  .first_seen = model->tick.now,
                                  .reported = model->tick.now,
                                  .found = sample->event != EVENT_BORN};
        account_open(&thread->account, sample, wait, model->tick);
        thread->account.ledger.grain = thread->profile.grain = model->grain;
        process->threads++;
        VEC_PUSH(model->threads, thread);
        map_put(&model->live_threads, (uint64_t)sample->tid, thread);
    }
    if (strcmp(thread->name, sample->name) != 0)
        snprintf(thread->name, sizeof thread->name, "%s", sample->name);
    concurrency_place(model, thread, !wait, sample->cpu);
    take_note(model, thread, &sample->note);
    thread->affinity = sample->affinity;
    nanos interval = model->tick.now - model->tick.previous;
    return gained < 0 ? 0 : gained < interval ? gained : interval;
}

static void end_process(struct model *model, pid_t pid)
{
    struct watched_process *process = map_get(&model->live_processes, (uint64_t)pid);
    if (!process)
        return;
    process->gone = true;
    map_remove(&model->live_processes, (uint64_t)pid);
    VEC_EACH (thread, model->threads)
        if ((*thread)->process == process && !(*thread)->account.closed)
            end_thread(model, *thread);
}

void model_feed(struct model *model, const struct sample *sample)
{
    /* A sample that only says the target is gone adds no time: nothing is known of that time. */
    bool has_figures = false;
    VEC_EACH (process, sample->processes)
        has_figures |= process->event != EVENT_GONE;
    nanos previous = model->tick.now;
    nanos now = has_figures && sample->time > previous ? sample->time : previous;
    bool after_gap = model->started && now - previous > GAP_PERIODS * sample->period &&
                     now - previous > SHORTEST_GAP;
    model->tick = (struct tick){previous, now, sample->period, after_gap};
    model->wall = sample->wall;
    model->origin = sample->origin;
    model->command = sample->command;

    add_total(model, TOTAL_SAMPLES, 1);
    add_total(model, TOTAL_SLOWED, sample->slowed ? seconds_of(now - previous) : 0);
    add_total(model, TOTAL_GAP, after_gap ? seconds_of(now - previous) : 0);
    add_total(model, TOTAL_OWN_CPU,
              model->started ? seconds_of(sample->own_cpu - model->own_cpu) : 0);
    model->own_cpu = sample->own_cpu;
    feed_machine(model, &sample->machine);

    VEC_EACH (note, sample->notes)
        feed_late_note(model, note);
    VEC_EACH (reading, sample->locks)
        contention_read(model, reading);
    VEC_EACH (hit, sample->hits)
        feed_hit(model, hit);
    contention_charge(model, sample);

    size_t exited = model->exited;
    nanos cpu = 0;
    VEC_EACH (process, sample->processes) {
        nanos gained = process->event == EVENT_GONE ? 0 : feed_process(model, process);
        cpu = gained < NEVER - cpu ? cpu + gained : NEVER;
    }
    if (has_figures)
        feed_setting(model, sample);
    nanos run_beside = 0;
    VEC_EACH (thread, sample->threads) {
        nanos gained = feed_thread(model, thread);
        run_beside +=
            thread->cpu == sample->cpu && thread->letter == 'R' && run_beside < now - previous
                ? gained
                : 0;
    }
    if (after_gap)
        concurrency_charge_gap(model, cpu);
    else
        concurrency_charge(model, sample->cpu, run_beside);
    VEC_EACH (process, sample->processes)
        if (process->event == EVENT_GONE)
            end_process(model, process->pid);
    contention_diagnose(model);
    upkeep_run(model, model->exited > exited);
    model->started = true;
}

void model_mark_cut_short(struct model *model, const char *why)
{
    if (!model->cut_short)
        model->cut_short = mem_strdup(why);
}
