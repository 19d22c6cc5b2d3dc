#include "threadtop/analysis/dump.h"

/* The time from which CPU samples are taken, and over which idleness is judged. */
#define DUMP_WINDOW (2 * SECOND)
#define RECENT_READING (300 * MILLISECOND)

typedef VEC(const struct lock_row *) lock_list;

struct grouping {
    const struct history *history;
    struct dump *dump;
    struct map holders; /* struct thread_row, by the key of a lock */
    struct map held;    /* lock_list, by the key of a thread */
    struct indexes group_indexes;
};

/* The last reading of a lock's owner still holds if that thread has not run since. If it has, the
 * lock must have had that owner in two recent readings, and the thread must not be waiting for it
 * now. */
static const struct thread *present_holder(const struct history *history, const struct lock *lock)
{
    if (!lock || !lock->waiters || !lock->owner.certain || lock->owner.gone)
        return NULL;
    const struct thread *thread =
        map_get(&history->live_threads, (uint64_t)task_thread(lock->owner.task));
    if (!thread || history_now(history) - lock->read_at > DUMP_WINDOW)
        return NULL;
    bool has_run = !thread_wait(thread) || thread->account.committed > lock->read_at;
    bool recent = history_now(history) - lock->read_at <= RECENT_READING;
    if (has_run && (!recent || lock->read_at == lock->owner_since || thread->lock == lock))
        return NULL;
    return thread;
}

static void find_holders(struct grouping *grouping)
{
    const struct history *history = grouping->history;
    const struct summary *summary = grouping->dump->summary;
    VEC_EACH (entry, summary->locks) {
        const struct lock_row *lock = *entry;
        const struct thread *thread =
            present_holder(history, map_get(&history->waits.locks.by_key, lock->key));
        const struct thread_row *row = thread ? summary_thread(summary, thread->serial) : NULL;
        if (!row)
            continue;
        map_put(&grouping->holders, lock->key, (void *)row);
        lock_list *held = map_get(&grouping->held, row->key);
        if (!held) {
            held = NEW(lock_list);
            map_put(&grouping->held, row->key, held);
        }
        VEC_PUSH(*held, lock);
    }
}

static const struct thread_row *awaited_thread(const struct grouping *grouping,
                                               const struct thread_row *row)
{
    const struct history *history = grouping->history;
    if (!row->wait_now || row->goroutines)
        return NULL;
    if (row->wait_now->lock)
        return map_get(&grouping->holders, row->wait_now->lock->key);
    const struct related_task *peer = &history_thread(history, row->key)->peer;
    if (peer->role != ROLE_EXITS || !peer->certain)
        return NULL;
    const struct thread *joined =
        map_get(&history->live_threads, (uint64_t)task_thread(peer->task));
    return joined ? summary_thread(grouping->dump->summary, joined->serial) : NULL;
}

static enum dump_rank rank_of(const struct thread_row *row)
{
    static const enum dump_rank by_idleness[] = {[IDLENESS_HELD_UP] = DUMP_HELD_UP,
                                                 [IDLENESS_UNCLEAR] = DUMP_UNCLEAR,
                                                 [IDLENESS_IDLE] = DUMP_IDLE};
    if (row->wait_now)
        return by_idleness[row->wait_now->idleness];
    const struct goroutine_figures *goroutines = row->goroutines;
    if (!goroutines || goroutines->state == GOROUTINE_RUNNING ||
        goroutines->state == GOROUTINE_RUNNABLE)
        return DUMP_RUNNING;
    return goroutines->system ? DUMP_IDLE : DUMP_UNCLEAR;
}

/* The stack with most of the thread's time on a CPU, or else in waits; NULL if there is none. */
static const struct stack *commonest_stack(const struct thread_row *row, bool on_cpu)
{
    const struct stack_time *best = NULL;
    STACK_TIME_EACH (time, row) {
        if (!time->stack || on_cpu != !time->wait)
            continue;
        if (row->wait_now && time->wait != row->wait_now)
            continue;
        if (!best || time->mean_threads > best->mean_threads)
            best = time;
    }
    return best ? best->stack : NULL;
}

static void choose_stack(const struct thread_row *row, struct dump_group *group)
{
    const struct {
        const struct stack *stack;
        enum stack_origin origin;
    } choices[] = {
        {row->stack_now, STACK_PRESENT},
        {commonest_stack(row, true), STACK_CPU_SAMPLE},
        {commonest_stack(row, false), STACK_EARLIER_WAIT},
    };
    ARRAY_EACH (choice, choices) {
        if (choice->stack) {
            group->stack = choice->stack;
            group->origin = choice->origin;
            return;
        }
    }
}

/* Waits that read the same are alike in any process, unless they are for different locks. */
static uint64_t hash_wait(const struct wait_row *wait)
{
    if (!wait)
        return 0;
    uint64_t key = hash_number(wait->kind->id, wait->lock ? wait->lock->key : 0);
    return hash_number(key, resource_label_hash(&wait->resource));
}

/* Unlike the stack's own key, it is the same whether or not a JIT compiler has inlined the calls.
 */
static uint64_t hash_stack(const struct stack *stack)
{
    if (!stack)
        return 0;
    uint64_t key = hash_number(0, stack->cut);
    for (size_t i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];
        key = hash_text(hash_text(hash_text(key, frame->function), frame->module), frame->file);
        key = hash_number(hash_number(key, frame->offset), (uint64_t)frame->line);
    }
    return key;
}

static void add_row(struct grouping *grouping, const struct thread_row *row)
{
    struct dump *dump = grouping->dump;
    struct dump_group group = {.rank = rank_of(row), .wait = row->wait_now};
    choose_stack(row, &group);
    group.awaited = awaited_thread(grouping, row);
    group.assumed =
        !row->goroutines && row->wait_now && history_thread(grouping->history, row->key)->assumed;
    const lock_list *held = row->goroutines ? NULL : map_get(&grouping->held, row->key);

    uint64_t key = hash_number(hash_wait(group.wait), hash_stack(group.stack));
    key = hash_number(hash_number(key, group.rank), group.origin);
    key = hash_number(key, group.assumed);
    key = hash_number(key, group.awaited ? group.awaited->key : 0);
    if (held || row->goroutines)
        key = hash_number(key, (uintptr_t)row);
    size_t index = indexes_find(&grouping->group_indexes, key, dump->groups.len);
    if (index >= dump->groups.len) {
        for (size_t i = 0; held && i < held->len; i++)
            VEC_PUSH(group.holds, held->at[i]);
        VEC_PUSH(dump->groups, group);
    }
    VEC_PUSH(dump->groups.at[index].rows, row);
    dump->groups.at[index].count += row->goroutines ? row->goroutines->count_now : 1;
    dump->lacking += !group.stack && dump_row_has_stack(row);
}

static int compare_rows(const void *left, const void *right)
{
    const struct thread_row *const *a = left, *const *b = right;
    return ORDER((*a)->tid, (*b)->tid);
}

/* A Go program's own goroutines say more than its threads, or than those of its runtime. */
static int order_in_rank(const struct dump_group *group)
{
    enum { GOROUTINES, HOLDERS, THREADS, SYSTEM_GOROUTINES };
    const struct goroutine_figures *goroutines = dump_group_goroutines(group);
    if (goroutines)
        return goroutines->system ? SYSTEM_GOROUTINES : GOROUTINES;
    return group->holds.len ? HOLDERS : THREADS;
}

static int compare_groups(const void *left, const void *right)
{
    const struct dump_group *a = left, *b = right;
    if (a->rank != b->rank)
        return ORDER(a->rank, b->rank);
    if (order_in_rank(a) != order_in_rank(b))
        return ORDER(order_in_rank(a), order_in_rank(b));
    if (a->count != b->count)
        return ORDER(b->count, a->count);
    int by_id = compare_rows(a->rows.at, b->rows.at);
    return by_id ? by_id : ORDER(a->rows.at[0]->key, b->rows.at[0]->key);
}

static void free_grouping(struct grouping *grouping)
{
    size_t cursor = 0;
    for (lock_list *held; (held = map_next(&grouping->held, &cursor));)
        VEC_FREE(*held);
    map_free_all(&grouping->held);
    map_free(&grouping->holders);
    indexes_free(&grouping->group_indexes);
}

struct dump *dump_new(const struct history *history)
{
    struct range range = history_window(history_now(history), DUMP_WINDOW);
    struct dump *dump = NEW(struct dump);
    dump->summary = summary_new(history, history_widen(history, range), NULL);
    struct grouping grouping = {.history = history, .dump = dump};
    find_holders(&grouping);
    VEC_EACH (row, dump->summary->threads)
        if (!row->exited)
            add_row(&grouping, row);
    VEC_EACH (row, dump->summary->goroutines)
        if (row->goroutines->count_now)
            add_row(&grouping, row);
    free_grouping(&grouping);
    VEC_EACH (group, dump->groups)
        VEC_SORT(group->rows, compare_rows);
    VEC_SORT(dump->groups, compare_groups);
    return dump;
}

void dump_free(struct dump *dump)
{
    VEC_EACH (group, dump->groups) {
        VEC_FREE(group->holds);
        VEC_FREE(group->rows);
    }
    VEC_FREE(dump->groups);
    summary_free(dump->summary);
    free(dump);
}
