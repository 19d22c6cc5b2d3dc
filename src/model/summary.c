#include "threadtop/model/summary.h"

#include "threadtop/model/store.h"

#include <math.h>
#include <string.h>

/* Waits below this round to nothing in every output. */
#define LEAST_WAIT 0.0005
/* A wait that is known to hold work up goes before larger ones that may not, from this size on. */
#define NOTABLE_WAIT 0.05
/* The machine and the quota are read about once a second. */
#define SLOW_READING (2 * SECOND)

struct builder {
    struct model *model;
    struct summary *summary;
    struct map wait_rows; /* by key */
};

static struct wait_row *wait_row_of(struct builder *builder, const struct wait *wait)
{
    struct wait_row *row = map_get(&builder->wait_rows, wait->key);
    if (row)
        return row;
    struct arena *arena = &builder->summary->arena;
    row = ARENA_NEW(arena, struct wait_row);
    *row = (struct wait_row){.key = wait->key,
                             .verdict = *wait->verdict,
                             .wchan = arena_strdup(arena, wait->wchan),
                             .syscall = arena_strdup(arena, wait->syscall)};
    map_put(&builder->wait_rows, wait->key, row);
    VEC_PUSH(builder->summary->waits, row);
    return row;
}

static void add_stays(struct builder *builder, const struct tally *tally, struct thread_row *row)
{
    struct summary *summary = builder->summary;
    size_t count = 0;
    VEC_EACH (what, tally->used)
        count += *what >= CHARGE_WAIT;
    row->stays = arena_zeroed(&summary->arena, count * sizeof *row->stays);
    VEC_EACH (what, tally->used) {
        double threads = tally->sums.at[*what] / summary->seconds;
        if (*what < CHARGE_WAIT || *what == CHARGE_WAIT + WAIT_DELAY || threads <= 0)
            continue;
        struct wait_row *wait =
            wait_row_of(builder, builder->model->waits.by_id.at[*what - CHARGE_WAIT]);
        wait->threads += threads;
        wait->members++;
        row->stays[row->stay_count++] = (struct stay){wait, threads};
    }
}

/* Fills a row from the model's scratch tally; false if the thread had no time in the range. */
static bool fill_row(struct builder *builder, struct thread_row *row)
{
    struct summary *summary = builder->summary;
    const struct tally *tally = &builder->model->scratch;
    struct activity activity = {0};
    model_add_activity(builder->model, tally, &activity);
    double alive = 0;
    for (enum state state = 0; state < STATES; state++)
        alive += activity.busy[state] + activity.idle[state];
    if (alive <= 0)
        return false;

    for (enum state state = 0; state < STATES; state++) {
        double seconds = activity.busy[state] + activity.idle[state];
        row->shares[state] = seconds / alive;
        row->idle_share += activity.idle[state] / alive;
        summary->states[state] += seconds / summary->seconds;
        summary->idle[state] += activity.idle[state] / summary->seconds;
    }
    row->threads = alive / summary->seconds;
    row->cpu_seconds = activity.busy[STATE_RUNNING];
    row->system_seconds = fmin(tally_get(tally, CHARGE_SYSTEM), row->cpu_seconds);
    add_stays(builder, tally, row);
    return true;
}

static void add_thread(struct builder *builder, const struct thread *thread,
                       const struct summary *before)
{
    struct summary *summary = builder->summary;
    const struct account *account = &thread->account;
    account_sum(account, summary->range, &builder->model->scratch);
    struct thread_row row = {.key = thread->serial,
                             .pid = thread->process->pid,
                             .tid = thread->tid,
                             .members = 1,
                             .exited = account->closed && account->booked <= summary->range.to,
                             .cpu = thread->cpu,
                             .allowed_cpus = thread->affinity.cpus};
    if (!fill_row(builder, &row))
        return;
    row.threads = fmin(row.threads, 1);
    row.left_early = row.exited && !summary->ended;
    row.name = arena_strdup(&summary->arena, thread->name);
    const struct thread_row *last =
        summary->threads.len ? &summary->threads.at[summary->threads.len - 1] : NULL;
    row.process = last && last->pid == row.pid
                      ? last->process
                      : arena_strdup(&summary->arena, thread->process->name);
    if (!account->closed && account->ready_at == NEVER && account->booked <= summary->range.to) {
        row.wait_now = wait_row_of(builder, account->wait);
        row.waited = seconds_of(summary->range.to - account->booked);
        row.waited_longer = thread->found && account->booked == thread->first_seen;
    }
    thread_row_finish(&row, before ? summary_thread(before, row.key) : NULL);
    summary->live_threads += !row.exited;
    VEC_PUSH(summary->threads, row);
}

/* The process's clock also counts the threads that came and went unseen. */
static void add_short_lived(struct builder *builder)
{
    struct summary *summary = builder->summary;
    struct tally *tally = &builder->model->scratch;
    double parallelism = model_parallelism(builder->model, summary->range);
    account_sum(&builder->model->departed, summary->range, tally);
    tally_add(tally, CHARGE_RUN,
              (parallelism - summary->states[STATE_RUNNING]) * summary->seconds -
                  tally_get(tally, CHARGE_RUN));
    summary->short_lived =
        (struct thread_row){.key = UINT64_MAX, .name = "(short-lived)", .process = "", .cpu = -1};
    if (fill_row(builder, &summary->short_lived))
        thread_row_finish(&summary->short_lived, NULL);
}

static int importance(const struct wait_row *wait)
{
    if (wait->verdict.idle == IDLE_YES)
        return 0;
    return wait->verdict.idle == IDLE_NO && wait->threads >= NOTABLE_WAIT ? 2 : 1;
}

static int compare_waits(const void *left, const void *right)
{
    const struct wait_row *a = *(struct wait_row *const *)left,
                          *b = *(struct wait_row *const *)right;
    if (importance(a) != importance(b))
        return ORDER(importance(b), importance(a));
    /* Parked threads tie but for rounding, which must not reorder them. */
    int order = ORDER(round(b->threads / LEAST_WAIT), round(a->threads / LEAST_WAIT));
    return order ? order : ORDER(a->key, b->key);
}

static void rank_waits(struct summary *summary)
{
    size_t kept = 0;
    VEC_EACH (wait, summary->waits)
        if ((*wait)->threads >= LEAST_WAIT)
            summary->waits.at[kept++] = *wait;
    summary->waits.len = kept;
    VEC_SORT(summary->waits, compare_waits);
    for (size_t i = 0; i < kept; i++)
        summary->waits.at[i]->place = i;
}

static double ratio(double part, double whole)
{
    return whole > 0 ? part / whole : NAN;
}

static void add_totals(struct model *model, struct summary *summary)
{
    struct tally *tally = &model->scratch;
    tally_clear(tally);
    ledger_sum(&model->totals, summary->range, tally);
    summary->sample_hz = ratio(tally_get(tally, TOTAL_SAMPLES), summary->seconds);
    summary->own_cpu = ratio(tally_get(tally, TOTAL_OWN_CPU), summary->seconds);
    summary->slowed = tally_get(tally, TOTAL_SLOWED) > 0;

    if (summary->range.to - summary->range.from < SLOW_READING) {
        tally_clear(tally);
        ledger_sum(&model->totals, model_window(summary->range.to, SLOW_READING), tally);
    }
    double covered = tally_get(tally, TOTAL_MACHINE_TIME);
    summary->machine_busy = ratio(tally_get(tally, TOTAL_MACHINE_BUSY), covered);
    summary->machine_steal = ratio(tally_get(tally, TOTAL_MACHINE_STEAL), covered);
    summary->load = ratio(tally_get(tally, TOTAL_MACHINE_LOAD), covered);
    summary->throttled =
        ratio(tally_get(tally, TOTAL_QUOTA_THROTTLED), tally_get(tally, TOTAL_QUOTA_PERIODS));
}

static void add_setting(const struct model *model, struct summary *summary)
{
    static const struct {
        enum gap gap;
        struct missing missing;
    } gaps[] = {
        {GAP_SYSCALL_OWNER,
         {"syscall", "the process is another user's, or is not dumpable; run threadtop with sudo",
          "not your process, or not dumpable: use sudo"}},
        {GAP_SYSCALL_PTRACE,
         {"syscall",
          "kernel.yama.ptrace_scope or a security module forbids it; run threadtop with "
          "sudo, or start the program with threadtop -- CMD",
          "ptrace is restricted: use sudo or threadtop -- CMD"}},
        {GAP_SYSCALL_ABSENT,
         {"syscall", "this kernel has no /proc/PID/syscall", "this kernel lacks it"}},
        {GAP_WCHAN,
         {"wchan",
          "it reads 0, as it does for another user's process (use sudo) and on some "
          "kernels before 5.16",
          "the kernel gives none"}},
    };
    struct setting setting = {0};
    VEC_EACH (later, model->settings)
        if (later == model->settings.at || later->from <= summary->range.to)
            setting = *later;
    summary->machine_cpus = setting.machine_cpus;
    summary->affinity_cpus = setting.affinity_cpus ? setting.affinity_cpus : setting.machine_cpus;
    summary->quota_cpus = setting.quota_cpus;
    summary->cpus = setting.quota_cpus > 0 ? fmin(setting.quota_cpus, summary->affinity_cpus)
                                           : summary->affinity_cpus;
    ARRAY_EACH (gap, gaps)
        if (setting.gaps & gap->gap)
            VEC_PUSH(summary->missing, gap->missing);
}

struct summary *summary_new(struct model *model, struct range range, const struct summary *before)
{
    struct summary *summary = NEW(struct summary);
    summary->range = range;
    summary->seconds = range_seconds(range);
    summary->wall = model->wall - (time_t)((model->tick.now - range.to) / SECOND);
    summary->ended = !model->live_processes.len && range.to >= model->tick.now;
    VEC_EACH (entry, model->processes) {
        const struct watched_process *process = *entry;
        VEC_PUSH(summary->processes,
                 (struct process_row){process->pid, arena_strdup(&summary->arena, process->name),
                                      process->gone});
    }
    add_totals(model, summary);
    add_setting(model, summary);

    struct builder builder = {model, summary, {0}};
    VEC_RESERVE(summary->threads, model->threads.len);
    VEC_EACH (thread, model->threads)
        add_thread(&builder, *thread, before);
    add_short_lived(&builder);
    rank_waits(summary);
    map_free(&builder.wait_rows);
    return summary;
}

void summary_free(struct summary *summary)
{
    if (!summary)
        return;
    VEC_FREE(summary->processes);
    VEC_FREE(summary->threads);
    VEC_FREE(summary->waits);
    VEC_FREE(summary->missing);
    arena_free(&summary->arena);
    free(summary);
}

static int compare_key(const void *key, const void *row)
{
    return ORDER(*(const uint64_t *)key, ((const struct thread_row *)row)->key);
}

const struct thread_row *summary_thread(const struct summary *summary, uint64_t key)
{
    if (key == summary->short_lived.key)
        return &summary->short_lived;
    return bsearch(&key, summary->threads.at, summary->threads.len, sizeof *summary->threads.at,
                   compare_key);
}
