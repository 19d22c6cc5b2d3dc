#include "holder_shares.h"

#include "threadtop/runtime/rules.h"

/* A wait that is surely for work, such as accept, is one activity wherever it is called. */
static uint64_t activity_key(struct builder *builder, const struct stack_time *time)
{
    if (!time->wait)
        return 0;
    const struct wait_kind *kind = time->wait->kind;
    bool for_work = kind->idleness == IDLENESS_IDLE && !(kind->flags & KIND_AMBIGUOUS);
    return hash_number(kind->id, for_work ? 0 : builder_call_site(builder, time->stack)->key);
}

/* The index of the share whose key has the most time. */
static size_t commonest(struct builder *builder, const share_list *shares, bool by_thread,
                        double *most, size_t *distinct)
{
    struct indexes firsts = {0};
    double *sums = mem_zeroed(shares->len, sizeof *sums);
    size_t best = 0;
    for (size_t i = 0; i < shares->len; i++) {
        const struct share *share = &shares->at[i];
        size_t first = indexes_find(
            &firsts, by_thread ? share->row->key : activity_key(builder, share->time), i);
        sums[first] += share->time->mean_threads;
        best = sums[first] > sums[best] ? first : best;
    }
    *most = sums[best];
    *distinct = firsts.map.len;
    free(sums);
    indexes_free(&firsts);
    return best;
}

static struct code_site busy_in(const share_list *shares, double running)
{
    struct code_site_tally tally = {0};
    VEC_EACH (share, *shares) {
        const struct stack *stack = share->time->wait ? NULL : share->time->stack;
        if (stack)
            code_site_tally_add(&tally, stack_leaf(stack),
                                code_sites_telling_caller(stack, stack_leaf(stack)),
                                share->time->mean_threads);
    }
    code_site_list sites = code_site_tally_finish(&tally);
    struct code_site leader = code_sites_leader(&sites, running);
    VEC_FREE(sites);
    return leader;
}

struct inferred *holder_shares_sum(struct builder *builder, const share_list *shares)
{
    struct inferred *inferred = ARENA_NEW(&builder->summary->arena, struct inferred);
    VEC_EACH (share, *shares)
        inferred->mean_threads += share->time->mean_threads;
    double most = 0;
    inferred->thread = shares->at[commonest(builder, shares, true, &most, &inferred->threads)].row;
    const struct stack_time *time =
        shares->at[commonest(builder, shares, false, &most, &(size_t){0})].time;
    struct holder_activity *activity = &inferred->activity;
    *activity = (struct holder_activity){.share = most / inferred->mean_threads, .watched = true};
    inferred->goroutines = inferred->thread->process->goroutines > 0;
    if (!time->wait) {
        activity->function = busy_in(shares, most);
        return inferred;
    }
    activity->wait = time->wait;
    activity->kind = time->wait->kind;
    activity->state = time->wait->kind->state;
    activity->resource = time->wait->resource;
    activity->waits_for = time->wait->lock;
    activity->site = *builder_call_site(builder, time->stack);
    return inferred;
}
