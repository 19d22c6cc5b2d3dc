#include "threadtop/history/demand.h"

/* A process's first reading stands for this long. */
#define FIRST_REACH (500 * MILLISECOND)
#define TRIM_INTERVAL (10 * SECOND)

/* Past either, the oldest readings are forgotten. */
enum { MAX_TRACKS = 8192, MAX_SPANS = 100000 };

struct demand_span {
    struct range range;
    float present;               /* the share of the range in which there were any connections */
    float connections, doubtful; /* means */
    float oldest;                /* seconds */
};

static uint64_t key_of(pid_t pid, enum demand_kind kind, const char *address)
{
    return hash_text(hash_number((uint64_t)pid, kind), address);
}

const struct demand_track *demand_coverage(const struct demand_history *demand, pid_t pid)
{
    return map_get(&demand->by_key, key_of(pid, DEMAND_LISTENING, NULL));
}

static struct demand_track *find_track(struct demand_history *demand,
                                       const struct demand_sample *row)
{
    uint64_t key = key_of(row->pid, row->kind, row->address);
    struct demand_track *track = map_get(&demand->by_key, key);
    if (!track) {
        track = NEW(struct demand_track);
        *track = (struct demand_track){.pid = row->pid,
                                       .kind = row->kind,
                                       .address = row->address ? mem_strdup(row->address) : NULL};
        map_put(&demand->by_key, key, track);
    }
    return track;
}

static void free_track(struct demand_track *track)
{
    free(track->address);
    VEC_FREE(track->spans);
    free(track);
}

/* Something steady costs one span however long it lasts. */
static void add_row(struct demand_track *track, const struct demand_sample *row, struct range range)
{
    if (range.to <= range.from || range.from < track->latest.to)
        return;
    track->latest = range;
    struct demand_span span = {.range = range,
                               .present = row->connections > 0 ? 1 : 0,
                               .connections = (float)row->connections,
                               .doubtful = (float)row->doubtful,
                               .oldest = (float)seconds_of(row->oldest)};
    struct demand_span *last = track->spans.len ? &track->spans.at[track->spans.len - 1] : NULL;
    if (last && last->range.to == range.from && last->present == span.present &&
        last->connections == span.connections && last->doubtful == span.doubtful &&
        last->oldest == span.oldest)
        last->range.to = range.to;
    else
        VEC_PUSH(track->spans, span);
}

static void merge(struct demand_span *span, const struct demand_span *next)
{
    double all = seconds_of(next->range.to - span->range.from);
    float first = (float)(range_seconds(span->range) / all);
    float second = (float)(range_seconds(next->range) / all);
    span->range.to = next->range.to;
    span->present = first * span->present + second * next->present;
    span->connections = first * span->connections + second * next->connections;
    span->doubtful = first * span->doubtful + second * next->doubtful;
    span->oldest = next->oldest > span->oldest ? next->oldest : span->oldest;
}

static nanos cell_at(enum resolution resolution, nanos now, nanos time)
{
    return resolution_widen(resolution, now, (struct range){time, time + 1}).from;
}

/* Merges the spans that lie within one cell of the history's time series. */
static void compact(struct demand_track *track, enum resolution resolution, nanos now)
{
    size_t kept = 0;
    VEC_EACH (span, track->spans) {
        struct demand_span *last = kept ? &track->spans.at[kept - 1] : NULL;
        if (last && cell_at(resolution, now, last->range.from) ==
                        cell_at(resolution, now, span->range.to - 1))
            merge(last, span);
        else
            track->spans.at[kept++] = *span;
    }
    track->spans.len = kept;
}

/* The most recent come first. */
static int compare_tracks(const void *left, const void *right)
{
    const struct demand_track *a = *(struct demand_track *const *)left;
    const struct demand_track *b = *(struct demand_track *const *)right;
    return ORDER(b->latest.to, a->latest.to);
}

/* Drops the spans that end by `time`. */
static void forget_until(struct demand_track *track, nanos time)
{
    size_t kept = 0;
    VEC_EACH (span, track->spans)
        if (span->range.to > time)
            track->spans.at[kept++] = *span;
    track->spans.len = kept;
    if (kept && track->spans.at->range.from < time)
        track->spans.at->range.from = time;
    track->spans.cap = kept + 1;
    track->spans.at = mem_resize(track->spans.at, track->spans.cap, sizeof *track->spans.at);
}

/* Past the limits, all tracks forget the same oldest time. If only some did, what is left could
 * pass for idleness. */
static void trim(struct demand_history *demand, enum resolution resolution, nanos now)
{
    VEC(struct demand_track *) tracks = {0};
    size_t cursor = 0, spans = 0;
    nanos start = now, cut = 0;
    for (struct demand_track *track; (track = map_next(&demand->by_key, &cursor));) {
        compact(track, resolution, now);
        spans += track->spans.len;
        if (track->spans.len && track->spans.at->range.from < start)
            start = track->spans.at->range.from;
        VEC_PUSH(tracks, track);
    }
    if (spans > MAX_SPANS)
        cut = start + (now - start) / 2;
    if (tracks.len > MAX_TRACKS) {
        VEC_SORT(tracks, compare_tracks);
        nanos end = tracks.at[MAX_TRACKS]->latest.to;
        cut = end > cut ? end : cut;
    }
    for (size_t i = 0; cut && i < tracks.len; i++) {
        struct demand_track *track = tracks.at[i];
        forget_until(track, cut);
        if (!track->spans.len) {
            map_remove(&demand->by_key, key_of(track->pid, track->kind, track->address));
            free_track(track);
        }
    }
    VEC_FREE(tracks);
}

void demand_history_feed(struct demand_history *demand, const struct sample *sample,
                         struct tick tick, enum resolution resolution)
{
    VEC_EACH (pid, sample->sockets_read) {
        struct demand_sample reading = {.pid = *pid, .kind = DEMAND_LISTENING, .connections = 1};
        struct demand_track *coverage = find_track(demand, &reading);
        nanos from = coverage->latest.to;
        if (!coverage->spans.len || tick.now - from > DEMAND_REACH)
            from = tick.now > FIRST_REACH ? tick.now - FIRST_REACH : 0;
        add_row(coverage, &reading, (struct range){from, tick.now});
    }
    VEC_EACH (row, sample->demand) {
        const struct demand_track *coverage = demand_coverage(demand, row->pid);
        if (coverage && coverage->latest.to == tick.now)
            add_row(find_track(demand, row), row, coverage->latest);
    }
    if (resolution != RESOLUTION_KEEP && tick.now - demand->trimmed_at >= TRIM_INTERVAL) {
        demand->trimmed_at = tick.now;
        trim(demand, resolution, tick.now);
    }
}

void demand_history_free(struct demand_history *demand)
{
    size_t cursor = 0;
    for (struct demand_track *track; (track = map_next(&demand->by_key, &cursor));)
        free_track(track);
    map_free(&demand->by_key);
}

static size_t count_beginning_before(const struct demand_track *track, nanos time)
{
    size_t low = 0;
    for (size_t high = track->spans.len; low < high;) {
        size_t middle = (low + high) / 2;
        if (track->spans.at[middle].range.from < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct demand_sum demand_track_sum(const struct demand_track *track, struct range range)
{
    struct demand_sum sum = {0};
    for (size_t i = count_beginning_before(track, range.to); i-- > 0;) {
        const struct demand_span *span = &track->spans.at[i];
        double seconds = range_overlap(span->range, range);
        if (seconds <= 0)
            break;
        sum.seconds += seconds * span->present;
        sum.connections += seconds * span->connections;
        sum.doubtful += seconds * span->doubtful;
        sum.oldest = span->oldest > sum.oldest ? span->oldest : sum.oldest;
    }
    return sum;
}

nanos demand_track_end_before(const struct demand_track *track, nanos time)
{
    size_t count = count_beginning_before(track, time);
    return count ? track->spans.at[count - 1].range.to : -1;
}
