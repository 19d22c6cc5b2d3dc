#include "threadtop/history/account.h"

#include <math.h>

/* A counter is late by at most a scheduler tick or a short wait for a CPU. */
#define MAX_SLACK (250 * MILLISECOND)
/* The weight of a guess: it decides only where no sample has caught a wait. */
#define GUESS 1e-6
/* A thread seen in state R throughout may lose this much of an interval without having slept. */
#define PLAUSIBLE_DELAY 0.3
/* Samples miss waits of up to this length: a thread that shares a CPU with threadtop has woken by
 * the time that it is read. They are allowed for where they could make up this share of the time.
 */
#define BRIEF_WAIT (MILLISECOND / 5)
#define NOTABLY_BRIEF 0.1

enum {
    /* After this many samples in state R, its last wait is no longer a good guess. */
    LONG_STREAK = 20,
    /* One sample weighs at most this many periods, however long threadtop itself was held up.
     */
    MAX_PERIODS = 3,
};

static nanos min_nanos(nanos a, nanos b)
{
    return a < b ? a : b;
}

static nanos max_nanos(nanos a, nanos b)
{
    return a > b ? a : b;
}

static void add_time(struct account *account, struct range span, uint32_t key, nanos time)
{
    time_series_add(&account->series, span, key, seconds_of(time));
}

static void add_wait_time(struct account *account, struct range span, const struct wait *wait)
{
    add_time(account, span, TIME_BLOCKED, span.to - span.from);
    add_time(account, span, TIME_WAIT + wait->id, span.to - span.from);
}

static bool names_a_wait(const struct wait *wait)
{
    return wait && !wait->unreadable && wait->kind->state != STATE_STOPPED;
}

/* The likeliest wait for blocked time in an interval whose sample did not name one. */
static uint32_t guess_wait(const struct account *account, const struct wait *next, double share)
{
    if (names_a_wait(next))
        return next->id;
    if (account->recent && account->streak < LONG_STREAK)
        return account->recent->id;
    if (account->wait || (next && (next->unreadable || next->letter == 'Z')))
        return (account->wait ? account->wait : next)->id;
    /* In state R at both ends, it is most likely in a wait for a CPU that has not been counted yet.
     */
    bool stayed_ready = !next && account->streak > 0;
    return share <= PLAUSIBLE_DELAY || stayed_ready ? WAIT_ID_CPU_TAKEN : WAIT_ID_TOO_BRIEF;
}

/* Takes what the counters have gained, up to `span`. An exec by another thread can put that
 * thread's counters in this one's place, so a fall is no gain. */
static void take_counts(struct account *account, const struct counters *now, nanos span,
                        nanos stalled, nanos *run, nanos *queued)
{
    const struct counters *before = &account->counters;
    if (now->run >= before->run && now->queued >= before->queued) {
        account->owed_run += min_nanos(now->run - before->run, span + MAX_SLACK);
        account->owed_queued += min_nanos(now->queued - before->queued, span + MAX_SLACK);
    }
    account->counters = *now;
    *run = min_nanos(account->owed_run, span);
    *queued = min_nanos(max_nanos(account->owed_queued, stalled), span - *run);

    /* Counts beyond the slack are for time before the watch began, and are dropped. */
    account->slack = min_nanos(account->slack + span - *run - *queued, MAX_SLACK);
    account->owed_run = min_nanos(account->owed_run - *run, account->slack);
    account->owed_queued = min_nanos(max_nanos(account->owed_queued - *queued, 0), account->slack);
}

/* The thread is taken to have stayed in its wait until the last interval, or until as much earlier
 * as its counters require. */
static void commit_interval(struct account *account, const struct thread_sample *sample,
                            const struct wait *next, struct tick tick, bool unreadable_by_chance)
{
    nanos span = tick.now - account->committed, interval = tick.now - tick.previous;
    nanos run = 0, queued = 0;
    nanos stalled = account->ready_at < tick.previous ? tick.previous - account->ready_at : 0;
    double switches = (double)sample->counters.switches - (double)account->counters.switches;
    take_counts(account, &sample->counters, span, stalled, &run, &queued);

    const struct wait *wait = account->wait;
    struct range busy = {account->committed, tick.now};
    if (wait) {
        busy.from = max_nanos(busy.from, tick.now - max_nanos(interval, run + queued));
        /* A change that was noticed late is put at the middle of the time in doubt. */
        nanos moved = next ? max_nanos(account->committed,
                                       min_nanos(busy.from, tick.now - sample->unsure / 2))
                           : busy.from;
        add_wait_time(account, (struct range){account->committed, moved}, wait);
        if (next)
            add_wait_time(account, (struct range){moved, busy.from}, next);
    }

    nanos blocked = busy.to - busy.from - run - queued;
    add_time(account, busy, TIME_RUN, run);
    add_time(account, busy, TIME_SYSTEM,
             min_nanos(sample->system - account->system, span + MAX_SLACK));
    add_time(account, busy, TIME_QUEUED, queued);
    add_time(account, busy, tick.after_gap ? TIME_GAP_BLOCKED : TIME_BLOCKED, blocked);
    if (tick.after_gap) {
        add_time(account, busy, TIME_GAP_RUN, run);
    } else if (wait && account->ready_at == NEVER && !(wait->unreadable && unreadable_by_chance)) {
        add_time(account, busy, TIME_WAIT + wait->id,
                 min_nanos(interval, MAX_PERIODS * tick.period));
    } else if (blocked > 0) {
        uint32_t guess = guess_wait(account, next, seconds_of(blocked) / range_seconds(busy));
        time_series_add(&account->series, busy, TIME_WAIT + guess, seconds_of(blocked) * GUESS);
    }
    double brief = fmin(switches * seconds_of(BRIEF_WAIT), seconds_of(blocked));
    if (!tick.after_gap && brief >= NOTABLY_BRIEF * range_seconds(busy))
        time_series_add(&account->series, busy, TIME_MAY_BE_BRIEF, brief);
    account->system = sample->system;
    account->period = tick.period;
}

static void enter(struct account *account, const struct wait *wait, nanos now)
{
    account->committed = now;
    account->wait = wait;
    account->ready_at = wait ? NEVER : now;
    if (names_a_wait(wait))
        account->recent = wait;
    account->streak = names_a_wait(wait) ? 0 : account->streak + 1;
}

void account_open(struct account *account, const struct thread_sample *sample,
                  const struct wait *wait, struct tick tick)
{
    *account = (struct account){.tickless = sample->tickless, .ready_at = NEVER};
    if (sample->event == EVENT_BORN) {
        /* Half an interval here and half at its exit: then threads that live for less than an
         * interval are, taken together, credited with as much waiting as they did. */
        nanos interval = tick.now - tick.previous;
        nanos counted = min_nanos(sample->counters.run, interval) +
                        min_nanos(sample->counters.queued, interval);
        account->committed = tick.now - min_nanos(interval, counted + (wait ? interval / 2 : 0));
        commit_interval(account, sample, wait, tick, false);
    }
    account->counters = sample->counters;
    account->system = sample->system;
    enter(account, wait, tick.now);
}

bool account_has_run(const struct account *account, const struct thread_sample *sample)
{
    return sample->counters.run != account->counters.run ||
           sample->counters.queued != account->counters.queued ||
           sample->counters.switches != account->counters.switches;
}

void account_update(struct account *account, const struct thread_sample *sample,
                    const struct wait *wait, struct tick tick, bool unreadable_by_chance)
{
    account->tickless = sample->tickless;
    const struct wait *was = account->wait;
    bool ran = account_has_run(account, sample);
    if (!ran && !wait) {
        account->ready_at = min_nanos(account->ready_at, tick.now);
    } else if (!ran && was && wait->kind->state == was->kind->state) {
        account_rename(account, wait); /* a better reading of the same wait */
        account->ready_at = NEVER;
    } else if (!ran && was && was->unreadable) {
        enter(account, wait, account->committed);
    } else {
        commit_interval(account, sample, wait, tick, unreadable_by_chance);
        enter(account, wait, tick.now);
    }
}

void account_rename(struct account *account, const struct wait *wait)
{
    if (account->recent == account->wait)
        account->recent = wait;
    account->wait = wait;
}

void account_close(struct account *account, struct tick tick)
{
    bool blocked = account->ready_at == NEVER;
    nanos end = blocked && !tick.after_gap ? (tick.previous + tick.now) / 2 : tick.previous;
    end = max_nanos(account->committed, end);
    if (account->wait)
        add_wait_time(account,
                      (struct range){account->committed, min_nanos(account->ready_at, end)},
                      account->wait);
    if (!blocked)
        add_time(account, (struct range){account->ready_at, end},
                 account->tickless ? TIME_RUN : TIME_QUEUED, end - account->ready_at);
    account->committed = end;
    account->wait = NULL;
    account->closed = true;
}

/* What one unit of weight is worth in blocked seconds. */
struct weight_values {
    double usual, brief; /* for a wait that was caught as it ended */
};

/* The weights add up to the blocked time but for chance. Where they fall short by more, and the
 * thread switches often enough, samples have missed brief waits, whose time must not go to longer
 * ones. */
static double missed_time(const struct account *account, const struct tally *tally, double weights)
{
    double blocked = tally_get(tally, TIME_BLOCKED);
    double ready = tally_get(tally, TIME_RUN) + tally_get(tally, TIME_QUEUED);
    double room = tally_get(tally, TIME_MAY_BE_BRIEF);
    if (room <= 0)
        return 0;
    double error = sqrt(seconds_of(account->period) * blocked * ready / (blocked + ready));
    return blocked - weights > 2 * error + seconds_of(account->period)
               ? fmin(blocked - weights, room)
               : 0;
}

static bool is_brief(const struct waits *waits, uint32_t key)
{
    return waits->by_id.at[key - TIME_WAIT]->brief;
}

static struct weight_values value_weights(const struct account *account, const struct waits *waits,
                                          const struct tally *tally)
{
    double weights = 0, brief = 0;
    VEC_EACH (key, tally->used) {
        if (*key < TIME_WAIT)
            continue;
        weights += tally->sums.at[*key];
        brief += is_brief(waits, *key) ? tally->sums.at[*key] : 0;
    }
    /* If none was caught as it ended, nothing says that the missed waits differ from the others. */
    double missed = brief > 0 ? missed_time(account, tally, weights) : 0;
    double usual = weights > 0 ? (tally_get(tally, TIME_BLOCKED) - missed) / weights : 0;
    return (struct weight_values){.usual = usual,
                                  .brief = usual + (brief > 0 ? missed / brief : 0)};
}

static double value_of(const struct weight_values *values, const struct waits *waits, uint32_t key)
{
    if (key < TIME_WAIT)
        return 1;
    return is_brief(waits, key) ? values->brief : values->usual;
}

void account_pool(struct account *pool, const struct account *account, const struct waits *waits,
                  struct tally *scratch)
{
    tally_clear(scratch);
    VEC_EACH (old, account->series.buckets)
        tally_add(scratch, old->key, old->amount);
    struct weight_values values = value_weights(account, waits, scratch);
    VEC_EACH (old, account->series.buckets)
        if (old->key != TIME_MAY_BE_BRIEF)
            time_series_add(&pool->series, (struct range){old->from * SLOT, old->to * SLOT},
                            old->key, old->amount * value_of(&values, waits, old->key));
    pool->closed = true;
}

static double overlap(struct range range, nanos from, nanos to)
{
    return fmax(range_overlap(range, (struct range){from, to}), 0);
}

void account_sum(const struct account *account, const struct waits *waits, struct range range,
                 struct tally *tally)
{
    time_series_sum(&account->series, range, tally);
    if (!account->closed) {
        tally_add(tally, account->tickless ? TIME_RUN : TIME_QUEUED,
                  overlap(range, account->ready_at, NEVER));
        if (account->wait) {
            double waited = overlap(range, account->committed, account->ready_at);
            tally_add(tally, TIME_BLOCKED, waited);
            tally_add(tally, TIME_WAIT + account->wait->id, waited);
        }
    }
    struct weight_values values = value_weights(account, waits, tally);
    VEC_EACH (key, tally->used)
        tally->sums.at[*key] *= value_of(&values, waits, *key);
    tally_add(tally, TIME_WAIT + WAIT_ID_GAP, tally_get(tally, TIME_GAP_BLOCKED));
}
