#include "rechecks.h"

#include "threadtop/os/descriptor.h"

/* A peer can change while its waiter sleeps. So the look-up of a wait that lasts is repeated, each
 * time after as long again as the wait has lasted, up to this interval. */
#define MAX_RECHECK_INTERVAL (4 * SECOND)
/* They are made in passes, so that waiters share a batch and a reading of /proc/locks. */
#define RECHECK_PASS_INTERVAL (140 * MILLISECOND)
/* Rechecks are rate-limited. Half of the burst is reserved for a wait's first few, which are enough
 * to confirm a deadlock, unless it is on a socket, of which a server can have thousands. */
#define RECHECKS_PER_SECOND 20.0
#define RECHECK_BURST 1000.0
enum { EARLY_RECHECKS = 2 };

struct rechecks rechecks_new(void)
{
    return (struct rechecks){.budget = {.rate = RECHECKS_PER_SECOND,
                                        .capacity = RECHECK_BURST,
                                        .tokens = RECHECK_BURST}};
}

void rechecks_free(struct rechecks *rechecks)
{
    VEC_EACH (waiter, rechecks->waiters) {
        (*waiter)->rechecked = false;
        waiter_free_if_unlisted(*waiter);
    }
    VEC_FREE(rechecks->waiters);
}

void rechecks_begin(struct rechecks *rechecks, struct waiter *waiter, nanos now)
{
    if (!waiter->rechecked)
        VEC_PUSH(rechecks->waiters, waiter);
    waiter->rechecked = true;
    waiter->rechecks = 0;
    waiter->recheck_at = now + LASTING_RESOURCE_WAIT;
}

static void recheck(struct rechecks *rechecks, struct budgeted_worker *worker,
                    struct waiter *waiter)
{
    struct cached_lookup *lookup = waiter->resource.lookup;
    struct job job = cached_lookup_job(lookup);
    job.lasting = true;
    if (lookup->queued || !budgeted_worker_add(worker, &job))
        return;
    lookup->queued = true;
    token_bucket_spend(&rechecks->budget, worker->now, 1);
    waiter->rechecks++;
    nanos lasted = worker->now - waiter->since;
    waiter->recheck_at =
        worker->now + (lasted < MAX_RECHECK_INTERVAL ? lasted : MAX_RECHECK_INTERVAL);
}

/* Forgets the waiters whose look-up has settled, or whose wait has ended. */
static void prune(struct rechecks *rechecks)
{
    size_t kept = 0;
    VEC_EACH (entry, rechecks->waiters) {
        struct waiter *waiter = *entry;
        const struct cached_lookup *lookup = waiter->resource.lookup;
        waiter->rechecked =
            lookup && lookup->request.kind != JOB_FUTEX &&
            (lookup->answered_at < waiter->since || cached_lookup_needs_recheck(lookup));
        if (waiter->rechecked)
            rechecks->waiters.at[kept++] = waiter;
        else
            waiter_free_if_unlisted(waiter);
    }
    rechecks->waiters.len = kept;
}

void rechecks_request(struct rechecks *rechecks, struct budgeted_worker *worker)
{
    if (worker->now < rechecks->next_pass)
        return;
    prune(rechecks);
    rechecks->next_pass = worker->now + RECHECK_PASS_INTERVAL;
    size_t count = rechecks->waiters.len, first = rechecks->turn;
    bool limited = false;
    for (size_t i = 0; i < count; i++) {
        struct waiter *waiter = rechecks->waiters.at[(first + i) % count];
        const struct cached_lookup *lookup = waiter->resource.lookup;
        if (waiter->recheck_at > worker->now || !cached_lookup_needs_recheck(lookup))
            continue;
        bool urgent = waiter->rechecks < EARLY_RECHECKS &&
                      !resource_kind_is(lookup->answer.resource.kind, RESOURCE_IS_SOCKET);
        double reserve = urgent ? 0 : RECHECK_BURST / 2;
        if (token_bucket_level(&rechecks->budget, worker->now) >= reserve + 1) {
            recheck(rechecks, worker, waiter);
        } else if (!limited) {
            limited = true;
            rechecks->turn = (first + i) % count;
        }
    }
}
