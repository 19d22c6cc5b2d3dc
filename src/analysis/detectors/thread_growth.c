/* Threads that are started, block, and stay, so that their number keeps rising. */
#include "../detection.h"

#define SHORTEST_RANGE 2.0 /* seconds */
/* Of the threads that were started in the range, this share must have stayed blocked. */
#define STAYING_SHARE 0.7

/* A pool that fills up at its start grows in only some parts of the range. */
enum { PARTS = 4, MIN_GROWTH = 8 };

/* It has been in one wait for most of its life. */
static bool has_stayed(const struct summary *summary, const struct thread_row *row)
{
    return row->born && row->wait_now &&
           row->waited >= seconds_of(summary->range.to - row->born_at) / 2;
}

static const struct wait_row *commonest_wait(const struct summary *summary)
{
    struct map counts = {0};
    const struct wait_row *commonest = NULL;
    size_t most = 0;
    VEC_EACH (row, summary->threads) {
        if (!has_stayed(summary, row))
            continue;
        if (!map_get(&counts, row->wait_now->key))
            map_put(&counts, row->wait_now->key, NEW(size_t));
        size_t *count = map_get(&counts, row->wait_now->key);
        if (++*count > most) {
            most = *count;
            commonest = row->wait_now;
        }
    }
    map_free_all(&counts);
    return commonest;
}

void detect_thread_growth(struct detection *detection)
{
    const struct summary *summary = detection->summary;
    if (summary->seconds < SHORTEST_RANGE)
        return;
    double growth[PARTS] = {0}, born = 0, stayed = 0, ended = 0;
    VEC_EACH (row, summary->threads) {
        born += row->born;
        ended += row->exited && !row->born;
        if (!has_stayed(summary, row))
            continue;
        stayed++;
        size_t part =
            (size_t)(PARTS * seconds_of(row->born_at - summary->range.from) / summary->seconds);
        growth[part < PARTS ? part : PARTS - 1]++;
    }
    ARRAY_EACH (part, growth)
        if (*part <= 0)
            return;
    /* Threads that each live for longer than the range end as fast as others begin. */
    if (stayed < STAYING_SHARE * born || ended > (1 - STAYING_SHARE) * stayed ||
        !detection_holds(detection, FINDING_THREAD_GROWTH, 0, stayed - ended, MIN_GROWTH))
        return;
    const struct wait_row *wait = commonest_wait(summary);
    struct candidate *candidate =
        detection_add(detection, FINDING_THREAD_GROWTH, FORM_THREAD_GROWTH, 0, wait->mean_threads);
    /* If they pile up behind a known cause, that goes first. */
    candidate->yields_to = wait->mean_threads / 2;
    candidate->finding.wait = wait;
    candidate->finding.figures.growth.threads = stayed - ended;
    VEC_EACH (row, summary->threads)
        if (has_stayed(summary, row))
            VEC_PUSH(candidate->finding.tids, row->tid);
}
