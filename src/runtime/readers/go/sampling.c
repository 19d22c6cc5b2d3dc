#include "sampling.h"

enum {
    RUN_LENGTH = 16,
    SAMPLE_SIZE = 2048, /* up to twice as many are read in full */
    THOROUGH_SAMPLE_SIZE = 65536,
    MAX_TRACKED = 1024,
    MAX_TRACKED_PER_CLASS = 64,
    MIN_RUNS_TO_SCALE = 3,
    FIRST_RUNS = 2, /* are always read: they hold the main goroutine and the runtime's own */
};

struct class_count {
    size_t members, tracked;
    struct run_count drawn;
};

struct classes {
    VEC(struct class_count) all;
    struct indexes indexes;
    size_t drawn; /* members that were not sure to be read */
};

static uint64_t goroutine_class(const struct goroutine *goroutine)
{
    if (!goroutine->alive)
        return 0;
    uint64_t hash = hash_number(goroutine->state, goroutine->reason);
    hash = hash_number(hash, goroutine->system);
    return hash_number(hash, goroutine->stack ? goroutine->stack->key : 0);
}

void run_count_add(struct run_count *count, const struct sampled_goroutine *member)
{
    if (!member->run || member->run == count->last)
        return;
    count->runs++;
    count->last = member->run;
}

bool run_count_is_enough(struct run_count count)
{
    return count.runs >= MIN_RUNS_TO_SCALE;
}

static struct class_count *class_of(struct classes *classes, const struct sampled_goroutine *member)
{
    size_t index =
        indexes_find(&classes->indexes, goroutine_class(member->goroutine), classes->all.len);
    if (index == classes->all.len)
        VEC_PUSH(classes->all, (struct class_count){0});
    return &classes->all.at[index];
}

/* The number of runs in a block; 1 if all are read. */
static size_t stride_for(size_t total, bool thorough)
{
    size_t size = thorough ? THOROUGH_SAMPLE_SIZE : SAMPLE_SIZE;
    return total <= 2 * size ? 1 : (total + size - 1) / size;
}

static void choose(struct go_sample *sample, struct goroutines *goroutines, size_t stride)
{
    size_t total = goroutines->all.len;
    size_t drawn_run = 0;
    sample->readings++;
    sample->members.len = 0;
    for (size_t run = 0; run * RUN_LENGTH < total; run++) {
        /* With the same place in each block, a pattern that repeats would be miscounted. */
        if (run % stride == 0)
            drawn_run = run + (hash_number(0, run) % stride + sample->readings) % stride;
        bool drawn = run == drawn_run;
        for (size_t i = run * RUN_LENGTH; i < (run + 1) * RUN_LENGTH && i < total; i++) {
            struct goroutine *goroutine = &goroutines->all.at[i];
            bool sure = stride == 1 || sample->tracked.at[i] || run < FIRST_RUNS;
            if (sure || drawn)
                VEC_PUSH(sample->members, (struct sampled_goroutine){.goroutine = goroutine,
                                                                     .weight = 1,
                                                                     .run = sure ? 0 : run + 1});
        }
    }
}

/* The most of each class that can be tracked within MAX_TRACKED; at least 1. */
static size_t tracking_quota(const struct classes *classes)
{
    size_t quota = MAX_TRACKED_PER_CLASS;
    for (; quota > 1; quota /= 2) {
        size_t tracked = 0;
        VEC_EACH (class, classes->all)
            tracked += class->members < quota ? class->members : quota;
        if (tracked <= MAX_TRACKED)
            break;
    }
    return quota;
}

/* A class that is found in few runs is counted as it was seen, if all of that can be tracked.
 * Scaling would make 5 goroutines look like 150. */
static bool is_scaled(const struct class_count *class, size_t quota)
{
    return run_count_is_enough(class->drawn) || class->members > quota;
}

static void set_weights(struct go_sample *sample, struct classes *classes, size_t total,
                        size_t quota)
{
    size_t scaled = 0;
    VEC_EACH (member, sample->members)
        if (member->run && is_scaled(class_of(classes, member), quota))
            scaled++;
    size_t unread = total - sample->members.len;
    VEC_EACH (member, sample->members)
        if (member->run && (!scaled || is_scaled(class_of(classes, member), quota)))
            member->weight += (double)unread / (double)(scaled ? scaled : classes->drawn);
}

/* Those that are tracked already come first, so that their waits can be timed. */
static void choose_tracked(struct go_sample *sample, struct classes *classes,
                           struct goroutines *goroutines, size_t quota)
{
    size_t tracked = 0;
    for (int pass = 0; pass < 2; pass++) {
        VEC_EACH (member, sample->members) {
            if ((member->run != 0) != pass)
                continue;
            struct class_count *class = class_of(classes, member);
            bool track =
                member->goroutine->alive && class->tracked < quota && tracked < MAX_TRACKED;
            sample->tracked.at[member->goroutine - goroutines->all.at] = track;
            class->tracked += track;
            tracked += track;
        }
    }
}

/* Those that are sure to be read were mostly in the last reading too. */
static bool has_new_wait(const struct go_sample *sample)
{
    VEC_EACH (member, sample->members)
        if (!member->run && member->goroutine->alive && !member->goroutine->parked &&
            member->goroutine->state != GOROUTINE_RUNNING)
            return true;
    return false;
}

void go_sample_read(struct go_sample *sample, struct goroutines *goroutines, nanos now,
                    bool thorough)
{
    while (sample->tracked.len < goroutines->all.len)
        VEC_PUSH(sample->tracked, false);
    rare_search_run(&sample->search, goroutines, &sample->tracked);
    size_t stride = stride_for(goroutines->all.len, thorough);
    sample->partial = stride > 1;
    choose(sample, goroutines, stride);
    for (size_t first = 0; first < sample->members.len; first += GO_BATCH) {
        struct goroutine *batch[GO_BATCH];
        size_t count = 0;
        for (; count < GO_BATCH && first + count < sample->members.len; count++)
            batch[count] = sample->members.at[first + count].goroutine;
        goroutines_update(goroutines, batch, count, now);
    }
    sample->quiet_readings = has_new_wait(sample) ? 0 : sample->quiet_readings + 1;
    if (!sample->partial)
        return;

    struct classes classes = {0};
    VEC_EACH (member, sample->members) {
        struct class_count *class = class_of(&classes, member);
        class->members++;
        run_count_add(&class->drawn, member);
        classes.drawn += member->run != 0;
    }
    size_t quota = tracking_quota(&classes);
    set_weights(sample, &classes, goroutines->all.len, quota);
    choose_tracked(sample, &classes, goroutines, quota);
    VEC_EACH (member, sample->members)
        if (member->weight > 1)
            rare_search_add_common(&sample->search, member->goroutine->signature);
    VEC_FREE(classes.all);
    indexes_free(&classes.indexes);
}

bool go_sample_is_finished(const struct go_sample *sample)
{
    size_t searches = sample->partial ? sample->tracked.len / RARE_SEARCH_SIZE + 1 : 0;
    return sample->quiet_readings > searches;
}

void go_sample_free(struct go_sample *sample)
{
    VEC_FREE(sample->members);
    VEC_FREE(sample->tracked);
    rare_search_free(&sample->search);
}
