/* The part of a summary that lists the waits. */
#include "builder.h"

#include <math.h>
#include <string.h>

/* Waits below this round to nothing in every output. */
#define MIN_WAIT 0.0005
/* Waits below this show as 0.00 in tables. Like ones on different resources share a row. */
#define SMALL_WAIT 0.005
/* A wait that is known to hold work up goes before larger ones that may not, from this size on. */
#define NOTABLE_WAIT 0.05

/* A thread does nothing else from this share of its time on. */
#define ONLY_WAIT 0.9

static struct wait_row *add_row(struct builder *builder, struct wait_row content)
{
    struct wait_row *row = ARENA_NEW(&builder->summary->arena, struct wait_row);
    *row = content;
    map_put(&builder->summary->waits_by_key, row->key, row);
    VEC_PUSH(builder->summary->waits, row);
    return row;
}

/* Waits share a row only if they can be judged together. */
static uint64_t row_key(const struct wait *wait, const struct call_site *site)
{
    uint64_t key = wait->key;
    if (wait->kind->flags & KIND_AMBIGUOUS && site->key && !wait->aggregate)
        key = hash_number(key, site->key);
    return site->user_rule ? hash_number(key, (uintptr_t)site->user_rule->idleness) : key;
}

void wait_row_set_peer(struct summary *summary, struct wait_row *row, const struct wait *wait,
                       bool latest)
{
    uint64_t old = row->resource.peer.task.id, peer = wait->resource.peer.task.id;
    row->peer_varies |= old && peer && old != peer;
    /* Some peers are looked for only once a wait has lasted. */
    if (peer && (!old || (latest && resource_peer_hash(&row->resource) !=
                                        resource_peer_hash(&wait->resource))))
        row->resource = resource_copy(&wait->resource, &summary->arena);
}

struct wait_row *builder_wait_row(struct builder *builder, const struct wait *wait)
{
    struct summary *summary = builder->summary;
    struct wait_row *row = map_get(&summary->waits_by_evidence, wait->evidence);
    if (row)
        return row;
    uint64_t key = row_key(wait, builder_call_site(builder, wait->stack));
    row = map_get(&summary->waits_by_key, key);
    bool goroutines = wait->letter == LETTER_GOROUTINE;
    if (!row)
        row = add_row(builder,
                      (struct wait_row){
                          .key = key,
                          .wait_key = wait->key,
                          .aggregate_key = wait->aggregate_key,
                          .kind = wait->kind,
                          .goroutines = goroutines,
                          .wchan = goroutines ? NULL : arena_strdup(&summary->arena, wait->wchan),
                          .syscall = arena_strdup(&summary->arena, wait->syscall),
                          .resource = resource_copy(&wait->resource, &summary->arena),
                          .aggregate = wait->aggregate,
                          .lock = wait->lock ? builder_lock_row(builder, wait->lock) : NULL,
                      });
    wait_row_set_peer(summary, row, wait, false);
    map_put(&summary->waits_by_evidence, wait->evidence, row);
    return row;
}

void thread_row_add_wait_time(struct thread_row *row, struct wait_row *wait, double mean_threads)
{
    if (wait->last_member != row->key) {
        wait->last_member = row->key;
        wait->last_wait_time = row->wait_time_count++;
        wait->members += row->goroutines ? row->members : 1;
        row->wait_times[wait->last_wait_time] = (struct wait_time){wait, 0};
    }
    wait->mean_threads += mean_threads;
    row->wait_times[wait->last_wait_time].mean_threads += mean_threads;
}

static bool is_small(const struct wait_row *wait)
{
    if (wait->goroutines)
        return false;
    if (wait->lock)
        return wait->lock->waiters < SMALL_WAIT;
    return !wait->aggregate && resource_has_label(&wait->resource) &&
           wait->mean_threads < SMALL_WAIT;
}

static struct wait_row *add_aggregate(struct builder *builder, const struct wait_row *example)
{
    return add_row(builder, (struct wait_row){.key = example->aggregate_key,
                                              .aggregate_key = example->aggregate_key,
                                              .kind = example->kind,
                                              .wchan = example->wchan,
                                              .syscall = example->syscall,
                                              .resource = example->resource,
                                              .aggregate = true});
}

/* Sets `merged_into` of each small wait that has others like it. Returns whether there are any. */
static bool choose_aggregates(struct builder *builder)
{
    struct summary *summary = builder->summary;
    struct map first_small = {0};
    bool any = false;
    for (size_t i = 0, count = summary->waits.len; i < count; i++) {
        struct wait_row *wait = summary->waits.at[i];
        if (!is_small(wait))
            continue;
        struct wait_row *aggregate = map_get(&builder->summary->waits_by_key, wait->aggregate_key);
        struct wait_row *first = map_get(&first_small, wait->aggregate_key);
        if (!aggregate && first) {
            aggregate = add_aggregate(builder, first);
            first->merged_into = aggregate;
        } else if (!aggregate) {
            map_put(&first_small, wait->aggregate_key, wait);
        }
        wait->merged_into = aggregate;
        any |= aggregate != NULL;
    }
    map_free(&first_small);
    return any;
}

/* Adds the thread's wait times again, each to its own row or to the aggregate that replaces it. */
static void move_to_aggregates(const struct builder *builder, struct thread_row *row)
{
    size_t count = row->wait_time_count;
    bool affected = false;
    for (size_t i = 0; i < count; i++)
        affected |= row->wait_times[i].wait->merged_into != NULL;
    if (!affected)
        return;
    for (size_t i = 0; i < count; i++) {
        struct wait_row *wait =
            map_get(&builder->summary->waits_by_key, row->wait_times[i].wait->key);
        wait->mean_threads -= row->wait_times[i].mean_threads;
        wait->members--;
        wait->last_member = 0;
    }
    row->wait_time_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct wait_time wait_time = row->wait_times[i];
        struct wait_row *wait = map_get(&builder->summary->waits_by_key, wait_time.wait->key);
        thread_row_add_wait_time(row, wait->merged_into ? wait->merged_into : wait,
                                 wait_time.mean_threads);
    }
    for (struct stack_time *stack_time = row->stack_times;
         stack_time < row->stack_times + row->stack_time_count; stack_time++)
        if (stack_time->wait && stack_time->wait->merged_into)
            stack_time->wait = stack_time->wait->merged_into;
    thread_row_order_wait_times(row);
}

void builder_merge_small_waits(struct builder *builder)
{
    struct summary *summary = builder->summary;
    if (!choose_aggregates(builder))
        return;
    VEC_EACH (row, summary->threads)
        move_to_aggregates(builder, row);
    move_to_aggregates(builder, &summary->short_lived);
}

static void add_site_times(struct builder *builder)
{
    struct summary *summary = builder->summary;
    struct indexes index = {0};
    const struct stack_time *previous = NULL;
    size_t at = 0;
    TASK_EACH(row, summary)
    {
        STACK_TIME_EACH (time, row) {
            if (!time->wait || !time->stack)
                continue;
            /* Threads that are parked in one place share their entry. */
            if (time != previous) {
                const struct call_site *site = builder_call_site(builder, time->stack);
                at = indexes_find(&index, hash_number(time->wait->key, site->key),
                                  summary->site_times.len);
                if (at >= summary->site_times.len)
                    VEC_PUSH(summary->site_times, (struct site_time){time->wait, *site});
            }
            previous = time;
            summary->site_times.at[at].mean_threads += time->mean_threads;
        }
    }
    indexes_free(&index);
}

static void add_member(struct builder *builder, const struct thread_row *row)
{
    for (size_t i = 0; row->tid && i < row->wait_time_count; i++) {
        struct wait_row *wait = summary_writable_wait(builder->summary, row->wait_times[i].wait);
        wait->example = wait->example ? wait->example : row;
        wait->parked += row->cpu_seconds <= 0;
        bool times_out = row->timed || wait->kind->state == STATE_SLEEP;
        wait->passing += row->cpu_seconds > 0 && (!times_out || row->wait_times[i].mean_threads <
                                                                    ONLY_WAIT * row->mean_threads);
        wait->timed |= row->timed && row->wait_now->kind->state == wait->kind->state;
    }
}

static void add_goroutines(struct builder *builder, const struct thread_row *row)
{
    struct wait_row *wait = summary_writable_wait(builder->summary, row->main_wait);
    size_t ran = (size_t)ceil((1 - row->goroutines->parked) * (double)row->members);
    ran = thread_row_has_run(row) ? ran : 0;
    wait->example = wait->example ? wait->example : row;
    wait->parked += row->members - ran;
    wait->passing += wait->kind->state == STATE_SLEEP ? 0 : ran;
}

static void mark_varied_sites(struct summary *summary)
{
    struct map elsewhere = {0}; /* mean threads, by the key of the wait */
    VEC_EACH (time, summary->site_times) {
        const char *own = call_site_function(&time->site),
                   *usual = call_site_function(&time->wait->site);
        if (!own || !usual || strcmp(own, usual) == 0)
            continue;
        double *sum = map_get(&elsewhere, time->wait->key);
        if (!sum)
            map_put(&elsewhere, time->wait->key, sum = NEW(double));
        *sum += time->mean_threads;
        summary_writable_wait(summary, time->wait)->site_varies =
            *sum >= VARIED_SHARE * time->wait->mean_threads;
    }
    map_free_all(&elsewhere);
}

void builder_describe_waits(struct builder *builder)
{
    VEC_EACH (row, builder->summary->goroutines)
        if (row->main_wait)
            add_goroutines(builder, row);
    ROW_EACH (row, builder->summary)
        add_member(builder, row);
    add_site_times(builder);
    VEC_EACH (time, builder->summary->site_times) {
        struct wait_row *wait = summary_writable_wait(builder->summary, time->wait);
        if (time->mean_threads > wait->site_threads) {
            wait->site = time->site;
            wait->site_threads = time->mean_threads;
        }
    }
    mark_varied_sites(builder->summary);
}

static int importance(const struct wait_row *wait)
{
    if (wait_row_is_idle(wait))
        return 0;
    return wait->idleness == IDLENESS_HELD_UP && wait->mean_threads >= NOTABLE_WAIT ? 2 : 1;
}

static int compare_waits(const void *left, const void *right)
{
    const struct wait_row *a = *(struct wait_row *const *)left,
                          *b = *(struct wait_row *const *)right;
    if (importance(a) != importance(b))
        return ORDER(importance(b), importance(a));
    /* Parked threads tie but for rounding, which must not reorder them. */
    int order = ORDER(round(b->mean_threads / MIN_WAIT), round(a->mean_threads / MIN_WAIT));
    return order ? order : ORDER(a->key, b->key);
}

void builder_order_waits(struct builder *builder)
{
    struct summary *summary = builder->summary;
    size_t kept = 0;
    VEC_EACH (wait, summary->waits)
        if ((*wait)->mean_threads >= MIN_WAIT)
            summary->waits.at[kept++] = *wait;
    summary->waits.len = kept;
    VEC_SORT(summary->waits, compare_waits);
    for (size_t i = 0; i < kept; i++)
        summary->waits.at[i]->place = i;
}
