/* Gives up the least important details, so that a watch of days takes no more memory than a short
 * one. Totals stay as they are. */
#include "threadtop/history/store.h"

#include <math.h>

/* A thread that lives for less than this is seen once or twice, too seldom for a row. */
#define BRIEF_LIFE (100 * MILLISECOND)
/* A large process takes several samples to end, and its last figures should have every thread. */
#define JUST_EXITED (5 * SECOND)
#define WEIGH_INTERVAL (5 * SECOND)
#define TIDY_INTERVAL (60 * SECOND)

enum {
    MAX_EXITED = 1000, /* past this, the shortest-lived half lose their rows */
    MAX_WAITS = 8000,  /* past this, the lightest half lose their objects, or else their stacks */
    /* Past this many bytes of charges, the past is kept in wider cells. Forty busy threads fit. */
    MAX_HISTORY = 6 << 20,
};

void upkeep_free_thread(struct thread *thread)
{
    thread->process->threads--;
    ledger_free(&thread->account.ledger);
    ledger_free(&thread->profile);
    free(thread);
}

static void pool_profile(struct model *model, const struct thread *thread)
{
    double user = 0, hits = 0;
    VEC_EACH (charge, thread->profile.charges)
        hits += charge->amount;
    VEC_EACH (charge, thread->account.ledger.charges)
        user += charge->what == CHARGE_RUN      ? charge->amount
                : charge->what == CHARGE_SYSTEM ? -charge->amount
                                                : 0;
    VEC_EACH (charge, thread->profile.charges)
        ledger_add(&model->departed_profile, (struct range){charge->from * SLOT, charge->to * SLOT},
                   charge->what, charge->amount * user / hits);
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

static bool is_long_gone(const struct model *model, const struct thread *thread)
{
    return thread->account.closed && model->tick.now - thread->account.booked >= JUST_EXITED;
}

/* The life below which a thread that is long gone loses its row. */
static nanos shortest_kept(const struct model *model)
{
    if (model->exited <= MAX_EXITED)
        return BRIEF_LIFE;
    VEC(nanos) lives = {0};
    VEC_RESERVE(lives, model->exited);
    VEC_EACH (thread, model->threads)
        if (is_long_gone(model, *thread))
            VEC_PUSH(lives, life_of(*thread));
    nanos shortest = BRIEF_LIFE;
    if (lives.len > MAX_EXITED) {
        VEC_SORT(lives, compare_nanos);
        shortest = lives.at[lives.len - MAX_EXITED / 2] + 1;
    }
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
        if (!thread->account.closed ||
            life_of(thread) >= (is_long_gone(model, thread) ? shortest : BRIEF_LIFE)) {
            model->threads.at[kept++] = thread;
            continue;
        }
        account_pool(&model->departed, &thread->account, &model->waits, &model->scratch);
        pool_profile(model, thread);
        upkeep_free_thread(thread);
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

/* Returns the sum of what `visit` returns. */
static size_t each_ledger(struct model *model,
                          size_t (*visit)(const struct model *model, struct ledger *ledger))
{
    size_t sum = visit(model, &model->totals) + visit(model, &model->departed.ledger) +
                 visit(model, &model->departed_profile),
           cursor = 0;
    VEC_EACH (thread, model->threads)
        sum += visit(model, &(*thread)->account.ledger) + visit(model, &(*thread)->profile);
    for (struct lock *lock; (lock = map_next(&model->waits.locks.by_key, &cursor));)
        sum += visit(model, &lock->crowd) + visit(model, &lock->holders);
    return sum;
}

static size_t size_of(const struct model *model, struct ledger *ledger)
{
    return ledger->charges.len * sizeof *ledger->charges.at;
}

/* A ledger tidies itself as it grows; this is for a new grain, and those that have stopped. */
static size_t tidy(const struct model *model, struct ledger *ledger)
{
    enum { WORTH_TIDYING = 16 };
    size_t len = ledger->charges.len;
    bool regrained = ledger->grain != model->grain;
    ledger->grain = model->grain;
    if (len > WORTH_TIDYING &&
        (regrained || ledger->charges.at[len - 1].to * SLOT < model->tick.now - WEIGH_INTERVAL))
        ledger_tidy(ledger, model->tick.now);
    return size_of(model, ledger);
}

static void thin_history(struct model *model)
{
    nanos now = model->weighed_at = model->tick.now;
    bool tidying = now - model->tidied_at >= TIDY_INTERVAL;
    model->tidied_at = tidying ? now : model->tidied_at;
    size_t size = each_ledger(model, tidying ? tidy : size_of);
    if (size > MAX_HISTORY && model->grain != GRAIN_KEEP && model->grain < GRAIN_COARSEST) {
        model->grain++;
        each_ledger(model, tidy);
    }
}

struct weight {
    double seconds;
    uint32_t id;
};

static int compare_weights(const void *left, const void *right)
{
    const struct weight *a = left, *b = right;
    return a->seconds != b->seconds ? ORDER(a->seconds, b->seconds) : ORDER(a->id, b->id);
}

static void weigh(const struct account *account, struct weight *weights)
{
    VEC_EACH (charge, account->ledger.charges)
        if (charge->what >= CHARGE_WAIT)
            weights[charge->what - CHARGE_WAIT].seconds += charge->amount;
    if (account->wait)
        weights[account->wait->id].seconds = INFINITY;
}

static void relabel(struct account *account, const uint32_t *ids, const struct waits *waits)
{
    VEC_EACH (charge, account->ledger.charges)
        if (charge->what >= CHARGE_WAIT)
            charge->what = CHARGE_WAIT + ids[charge->what - CHARGE_WAIT];
    if (account->recent)
        account->recent = waits->by_id.at[ids[account->recent->id]];
}

static void sweep_waits(struct model *model)
{
    struct waits *waits = &model->waits;
    uint32_t count = (uint32_t)waits->by_id.len;
    struct weight *weights = mem_zeroed(count, sizeof *weights);
    uint32_t *ids = mem_zeroed(count, sizeof *ids);
    for (uint32_t id = 0; id < count; id++) {
        const struct wait *wait = waits->by_id.at[id];
        weights[id] = (struct weight){wait && wait->general ? 0 : INFINITY, id};
        ids[id] = id;
    }
    weigh(&model->departed, weights);
    VEC_EACH (thread, model->threads)
        weigh(&(*thread)->account, weights);
    qsort(weights, count, sizeof *weights, compare_weights);

    size_t dropped = 0;
    bool *is_dropped = mem_zeroed(count, sizeof *is_dropped);
    for (; dropped < count / 2 && !isinf(weights[dropped].seconds); dropped++)
        is_dropped[weights[dropped].id] = true;
    for (size_t i = 0; i < dropped; i++) {
        const struct wait *wait = waits->by_id.at[weights[i].id];
        while (wait->id < count && is_dropped[wait->id])
            wait = waits_coarsen(waits, wait);
        ids[weights[i].id] = wait->id;
    }
    free(is_dropped);
    relabel(&model->departed, ids, waits);
    VEC_EACH (thread, model->threads)
        relabel(&(*thread)->account, ids, waits);
    for (size_t i = 0; i < dropped; i++)
        waits_drop(waits, weights[i].id);
    model->waits_kept = waits->by_evidence.len;
    free(weights);
    free(ids);
}

void upkeep_run(struct model *model, bool threads_ended)
{
    if (threads_ended)
        forget_exited(model);
    if (model->tick.now - model->weighed_at >= WEIGH_INTERVAL)
        thin_history(model);
    if (model->waits.by_evidence.len > model->waits_kept + MAX_WAITS / 2 &&
        model->waits.by_evidence.len > MAX_WAITS)
        sweep_waits(model);
}
