#include "stretch_parts.h"

#include "threadtop/history/store.h"

/* A part under this share of its stretch waits until it has added up to more. Otherwise every
 * sample of a thread that is nearly idle, or nearly always busy, would make three slices. */
#define NOTABLE_SHARE 0.1
/* A parked thread's stretch is long, and this much is notable in any. */
#define NOTABLE_TIME (5 * MILLISECOND)
/* Counters are not later than this. The excess is time before the watch, or stolen time. */
#define MAX_UNPLACED (250 * MILLISECOND)

enum { BLOCKED, QUEUED, RUN };

static nanos clamp(nanos value, nanos min, nanos max)
{
    return value < min ? min : value > max ? max : value;
}

/* Gives the time of the parts that are too short to the longest. */
static void drop_short_parts(nanos lengths[MAX_STRETCH_PARTS], nanos total)
{
    nanos notable = clamp((nanos)(NOTABLE_SHARE * (double)total), 0, NOTABLE_TIME);
    size_t longest = 0;
    for (size_t i = 1; i < MAX_STRETCH_PARTS; i++)
        if (lengths[i] > lengths[longest])
            longest = i;
    for (size_t i = 0; i < MAX_STRETCH_PARTS; i++) {
        if (lengths[i] < notable) {
            lengths[longest] += lengths[i];
            lengths[i] = 0;
        }
    }
}

static void take_lengths(const struct stretch *stretch, struct unplaced_time *unplaced,
                         nanos lengths[MAX_STRETCH_PARTS])
{
    nanos total = stretch->range.to - stretch->range.from;
    /* A counter falls if an exec puts another thread in this one's place. */
    nanos run = unplaced->run + clamp(stretch->run, 0, total + MAX_UNPLACED);
    nanos queued =
        unplaced->queued + clamp(stretch->queued, 0, total - unplaced->queued + MAX_UNPLACED);
    lengths[RUN] = clamp(run, 0, total);
    nanos rest = total - lengths[RUN];
    /* With no sign of any wait, the rest is a wait for a CPU that has not been counted yet. */
    lengths[QUEUED] = stretch->likely_wait ? clamp(queued, 0, rest) : rest;
    lengths[BLOCKED] = rest - lengths[QUEUED];
    drop_short_parts(lengths, total);
    unplaced->run = clamp(run - lengths[RUN], -MAX_UNPLACED, MAX_UNPLACED);
    unplaced->queued = clamp(queued - lengths[QUEUED], -MAX_UNPLACED, MAX_UNPLACED);
}

size_t stretch_divide(const struct stretch *stretch, struct unplaced_time *unplaced,
                      struct stretch_part parts[MAX_STRETCH_PARTS])
{
    nanos total = stretch->range.to - stretch->range.from;
    if (!stretch->ran) {
        /* The kernel counts a wait for a CPU when it ends. */
        if (stretch->state == STATE_RUNNABLE)
            unplaced->queued -= total;
        else if (stretch->state == STATE_RUNNING)
            unplaced->run -= total;
        parts[0] = (struct stretch_part){stretch->range, stretch->state, stretch->wait};
        return total > 0;
    }

    nanos lengths[MAX_STRETCH_PARTS];
    take_lengths(stretch, unplaced, lengths);
    const struct wait *wait = stretch->likely_wait;
    const struct stretch_part kinds[] = {
        [BLOCKED] = {.state = wait ? wait->kind->state : STATE_UNKNOWN, .wait = wait},
        [QUEUED] = {.state = STATE_RUNNABLE},
        [RUN] = {.state = STATE_RUNNING}};
    size_t first = stretch->wait ? BLOCKED : QUEUED, count = 0;
    nanos from = stretch->range.from;
    for (size_t i = 0; i < MAX_STRETCH_PARTS; i++) {
        size_t kind = (first + i) % MAX_STRETCH_PARTS;
        if (!lengths[kind])
            continue;
        parts[count] = kinds[kind];
        parts[count].range = (struct range){from, from + lengths[kind]};
        from += lengths[kind];
        count++;
    }
    return count;
}
