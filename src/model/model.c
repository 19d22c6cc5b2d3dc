#include "threadtop/model/store.h"

#include <stdio.h>
#include <string.h>

/* A thread that lives for less than this is seen once or twice, too seldom for a row. */
#define BRIEF_LIFE (100 * MILLISECOND)
#define TIDY_INTERVAL (60 * SECOND)

enum {
    MAX_EXITED = 1000, /* past this, the shortest-lived half lose their rows */
    MAX_SETTINGS = 256,
};

struct model *model_new(void)
{
    struct model *model = NEW(struct model);
    model->departed.closed = true;
    waits_init(&model->waits);
    return model;
}

static void free_thread(struct thread *thread)
{
    thread->process->threads--;
    ledger_free(&thread->account.ledger);
    free(thread);
}

void model_free(struct model *model)
{
    if (!model)
        return;
    VEC_EACH (thread, model->threads)
        free_thread(*thread);
    VEC_EACH (process, model->processes)
        free(*process);
    VEC_FREE(model->threads);
    VEC_FREE(model->processes);
    VEC_FREE(model->settings);
    map_free(&model->live_threads);
    map_free(&model->live_processes);
    ledger_free(&model->departed.ledger);
    ledger_free(&model->totals);
    waits_free(&model->waits);
    tally_free(&model->scratch);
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

static void feed_process(struct model *model, const struct process_sample *sample)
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
    add_total(model, TOTAL_CPU, seconds_of(sample->cpu - process->cpu));
    const struct quota *before = &process->quota, *now = &sample->quota;
    if (before->cpus == now->cpus && now->periods > before->periods &&
        now->throttled >= before->throttled) {
        add_total(model, TOTAL_QUOTA_PERIODS, (double)(now->periods - before->periods));
        add_total(model, TOTAL_QUOTA_THROTTLED, (double)(now->throttled - before->throttled));
    }
    process->cpu = sample->cpu;
    process->gaps = sample->gaps;
    process->quota = sample->quota;
}

/* Of several processes, the freest sets the limits. */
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

static void end_thread(struct model *model, struct thread *thread)
{
    account_close(&thread->account, model->tick);
    map_remove(&model->live_threads, (uint64_t)thread->tid);
    model->exited++;
}

static void feed_thread(struct model *model, const struct thread_sample *sample)
{
    struct thread *thread = map_get(&model->live_threads, (uint64_t)sample->tid);
    if (thread && sample->event != EVENT_CHANGED) {
        end_thread(model, thread);
        thread = NULL;
    }
    struct watched_process *process = map_get(&model->live_processes, (uint64_t)sample->pid);
    if (sample->event == EVENT_GONE || !process)
        return;

    const struct wait *wait = sample->letter == 'R' ? NULL : waits_intern(&model->waits, sample);
    if (thread) {
        account_update(&thread->account, sample, wait, model->tick, !(process->gaps & GAP_WCHAN));
    } else {
        thread = NEW(struct thread);
        *thread = (struct thread){.serial = ++model->serials,
                                  .process = process,
                                  .tid = sample->tid,
                                  .first_seen = model->tick.now,
                                  .found = sample->event != EVENT_BORN};
        account_open(&thread->account, sample, wait, model->tick);
        process->threads++;
        VEC_PUSH(model->threads, thread);
        map_put(&model->live_threads, (uint64_t)sample->tid, thread);
    }
    if (strcmp(thread->name, sample->name) != 0)
        snprintf(thread->name, sizeof thread->name, "%s", sample->name);
    thread->cpu = sample->cpu;
    thread->affinity = sample->affinity;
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

static nanos life_of(const struct thread *thread)
{
    bool lasting = thread->found || (thread->process->root && thread->tid == thread->process->pid);
    return thread->account.booked - thread->first_seen + (lasting ? BRIEF_LIFE : 0);
}

static int compare_nanos(const void *a, const void *b)
{
    return ORDER(*(const nanos *)a, *(const nanos *)b);
}

/* The life below which an exited thread loses its row. */
static nanos shortest_kept(const struct model *model)
{
    if (model->exited <= MAX_EXITED)
        return BRIEF_LIFE;
    VEC(nanos) lives = {0};
    VEC_RESERVE(lives, model->exited);
    VEC_EACH (thread, model->threads)
        if ((*thread)->account.closed)
            VEC_PUSH(lives, life_of(*thread));
    VEC_SORT(lives, compare_nanos);
    nanos shortest = lives.at[lives.len - MAX_EXITED / 2] + 1;
    VEC_FREE(lives);
    return shortest;
}

static void forget_exited(struct model *model)
{
    /* When the whole target ends, its last figures are what the user wants to see. */
    nanos shortest = model->live_processes.len ? shortest_kept(model) : BRIEF_LIFE;
    size_t kept = 0;
    VEC_EACH (entry, model->threads) {
        struct thread *thread = *entry;
        if (!thread->account.closed || life_of(thread) >= shortest) {
            model->threads.at[kept++] = thread;
            continue;
        }
        account_pool(&model->departed, &thread->account, &model->scratch);
        free_thread(thread);
        model->exited--;
    }
    model->threads.len = kept;

    kept = 0;
    VEC_EACH (process, model->processes) {
        if ((*process)->gone && !(*process)->root && !(*process)->threads)
            free(*process);
        else
            model->processes.at[kept++] = *process;
    }
    model->processes.len = kept;
}

/* A ledger tidies itself as it grows; this is for those that have stopped growing. */
static void tidy(struct model *model)
{
    enum { WORTH_TIDYING = 16 };
    model->tidied_at = model->tick.now;
    VEC_EACH (thread, model->threads)
        if ((*thread)->account.ledger.charges.len > WORTH_TIDYING)
            ledger_tidy(&(*thread)->account.ledger, model->tick.now);
}

void model_feed(struct model *model, const struct sample *sample)
{
    /* A sample that only says the target is gone adds no time: nothing is known of that time. */
    bool has_figures = false;
    VEC_EACH (process, sample->processes)
        has_figures |= process->event != EVENT_GONE;
    nanos previous = model->tick.now;
    nanos now = has_figures && sample->time > previous ? sample->time : previous;
    model->tick = (struct tick){previous, now, sample->period};
    model->wall = sample->wall;

    add_total(model, TOTAL_SAMPLES, 1);
    add_total(model, TOTAL_SLOWED, sample->slowed ? seconds_of(now - previous) : 0);
    add_total(model, TOTAL_OWN_CPU,
              model->started ? seconds_of(sample->own_cpu - model->own_cpu) : 0);
    model->own_cpu = sample->own_cpu;
    feed_machine(model, &sample->machine);

    size_t exited = model->exited;
    VEC_EACH (process, sample->processes)
        if (process->event != EVENT_GONE)
            feed_process(model, process);
    if (has_figures)
        feed_setting(model, sample);
    VEC_EACH (thread, sample->threads)
        feed_thread(model, thread);
    VEC_EACH (process, sample->processes)
        if (process->event == EVENT_GONE)
            end_process(model, process->pid);
    if (model->exited > exited)
        forget_exited(model);
    if (now - model->tidied_at >= TIDY_INTERVAL)
        tidy(model);
    model->started = true;
}
