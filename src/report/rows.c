/* Picks the rows that the user asked for, and folds pools. */
#include "threadtop/evidence/title.h"
#include "threadtop/report/describe.h"
#include "threadtop/report/tables.h"

#include <ctype.h>
#include <string.h>

/* Less than this is the rounding of the counters. */
#define NOTABLE_SHORT_LIVED 0.05
#define MIN_WAITERS 0.005 /* less rounds to 0.00 */

static const char *title_of(const struct thread_row *row)
{
    return row->tid && row->tid == row->pid ? row->process->title : NULL;
}

const char *thread_row_label(const struct thread_row *row)
{
    return title_of(row) ? title_of(row) : row->name;
}

static bool has(const char *text, const char *filter)
{
    return text && strcasestr(text, filter);
}

static bool wait_matches(const struct wait_row *wait, const char *filter)
{
    struct arena arena = {0};
    bool matches = has(wait->kind->label, filter) ||
                   has(describe_wait_target(wait, &arena), filter) || has(wait->wchan, filter) ||
                   has(wait->syscall, filter);
    arena_free(&arena);
    return matches;
}

static bool lock_matches(const struct lock_row *lock, const char *filter)
{
    struct arena arena = {0};
    bool matches = has(describe_lock(lock, &arena), filter) ||
                   (lock->holders.len && has(describe_holder(lock->holders.at, &arena), filter));
    arena_free(&arena);
    return matches;
}

static bool thread_matches(const struct thread_row *row, const char *filter)
{
    char id[16];
    snprintf(id, sizeof id, "%d", row->tid);
    const struct wait_row *wait = row->main_wait;
    return has(row->name, filter) || has(row->process->title, filter) || has(id, filter) ||
           has(state_info[row->state].name, filter) || (wait && wait_matches(wait, filter));
}

static bool is_filtering(const struct selection *selection)
{
    return selection->filter && *selection->filter;
}

static bool thread_wanted(const struct thread_row *row, const struct selection *selection)
{
    return !(selection->hide_idle && thread_row_is_idle(row)) &&
           (!is_filtering(selection) || thread_matches(row, selection->filter));
}

/* The name with its last run of digits replaced by a star. */
static void name_pool(const char *name, char pool[TITLE_SIZE])
{
    int end = (int)strlen(name);
    while (end && !isdigit((unsigned char)name[end - 1]))
        end--;
    int start = end;
    while (start && isdigit((unsigned char)name[start - 1]))
        start--;
    snprintf(pool, TITLE_SIZE, "%.*s%s%s", start, name, end ? "*" : "", name + end);
}

/* The title with a star for each number or dotted address. Its words stay, so that a server's
 * processes are folded by what they say they do. */
static void name_titled_pool(const char *title, char pool[TITLE_SIZE])
{
    size_t len = 0;
    while (*title && len < TITLE_SIZE - 1) {
        size_t number = isdigit((unsigned char)*title) ? strspn(title, "0123456789.") : 0;
        pool[len++] = (char)(number ? '*' : *title);
        title += number ? number : 1;
    }
    pool[len] = '\0';
}

struct pool {
    uint64_t key;
    char name[TITLE_SIZE];
    VEC(const struct thread_row *) members;
};

static void merge_wait_times(const struct pool *pool, struct arena *arena, struct thread_row *sum)
{
    size_t max = 0;
    VEC_EACH (member, pool->members)
        max += (*member)->wait_time_count;
    sum->wait_times = arena_zeroed(arena, max * sizeof *sum->wait_times);
    struct map by_wait = {0};
    VEC_EACH (member, pool->members) {
        for (size_t i = 0; i < (*member)->wait_time_count; i++) {
            const struct wait_time *wait_time = &(*member)->wait_times[i];
            struct wait_time *merged = map_get(&by_wait, wait_time->wait->key);
            if (!merged) {
                merged = &sum->wait_times[sum->wait_time_count++];
                merged->wait = wait_time->wait;
                map_put(&by_wait, wait_time->wait->key, merged);
            }
            merged->mean_threads += wait_time->mean_threads;
        }
    }
    map_free(&by_wait);
}

static const struct thread_row *fold_pool(const struct pool *pool, struct arena *arena)
{
    const struct thread_row *first = pool->members.at[0];
    if (pool->members.len == 1)
        return first;
    uint64_t *keys = arena_zeroed(arena, pool->members.len * sizeof *keys);
    struct thread_row *sum = ARENA_NEW(arena, struct thread_row);
    *sum =
        (struct thread_row){.key = pool->key,
                            .pid = first->pid,
                            .name = arena_printf(arena, "%s (%zu)", pool->name, pool->members.len),
                            .process = first->process,
                            .member_keys = keys,
                            .left_early = true,
                            .cpu = -1};
    VEC_EACH (entry, pool->members) {
        const struct thread_row *row = *entry;
        keys[sum->members++] = row->key;
        sum->pid = row->pid == sum->pid ? row->pid : 0;
        sum->left_early &= row->left_early;
        sum->mean_threads += row->mean_threads;
        sum->idle_share += row->idle_share * row->mean_threads;
        sum->cpu_seconds += row->cpu_seconds;
        sum->system_seconds += row->system_seconds;
        for (enum state state = 0; state < STATES; state++)
            sum->shares[state] += row->shares[state] * row->mean_threads;
    }
    sum->idle_share /= sum->mean_threads;
    for (enum state state = 0; state < STATES; state++)
        sum->shares[state] /= sum->mean_threads;
    merge_wait_times(pool, arena, sum);
    thread_row_finish(sum, NULL);
    return sum;
}

/* A main thread is no part of the pool that has inherited its name, but the main threads of
 * processes with one name or title are a pool. */
static void fold(row_list *rows, struct arena *arena)
{
    struct map by_key = {0};
    VEC(struct pool *) pools = {0};
    VEC_EACH (entry, *rows) {
        const struct thread_row *row = *entry;
        struct pool found = {0};
        if (title_of(row))
            name_titled_pool(title_of(row), found.name);
        else
            name_pool(row->name, found.name);
        found.key = hash_text(hash_text(row->tid == row->pid, found.name),
                              row->tid == row->pid ? NULL : row->process->name);
        struct pool *pool = map_get(&by_key, found.key);
        if (!pool) {
            pool = ARENA_NEW(arena, struct pool);
            *pool = found;
            map_put(&by_key, found.key, pool);
            VEC_PUSH(pools, pool);
        }
        VEC_PUSH(pool->members, row);
    }
    rows->len = 0;
    VEC_EACH (pool, pools) {
        VEC_PUSH(*rows, fold_pool(*pool, arena));
        VEC_FREE((*pool)->members);
    }
    VEC_FREE(pools);
    map_free(&by_key);
}

void rows_of_threads(const struct summary *summary, const struct selection *selection,
                     struct arena *arena, row_list *rows)
{
    rows->len = 0;
    VEC_EACH (row, summary->threads)
        if (thread_wanted(row, selection))
            VEC_PUSH(*rows, row);
    if (selection->fold)
        fold(rows, arena);
    const struct thread_row *rest = &summary->short_lived;
    if (rest->mean_threads >= NOTABLE_SHORT_LIVED && thread_wanted(rest, selection))
        VEC_PUSH(*rows, rest);
}

void rows_of_waits(const struct summary *summary, const struct selection *selection, row_list *rows)
{
    rows->len = 0;
    VEC_EACH (entry, summary->waits) {
        const struct wait_row *wait = *entry;
        if (selection->hide_idle && wait_row_is_idle(wait))
            continue;
        if (!is_filtering(selection) || wait_matches(wait, selection->filter) ||
            has(state_info[wait->kind->state].name, selection->filter))
            VEC_PUSH(*rows, wait);
    }
}

void rows_of_locks(const struct summary *summary, const struct selection *selection, row_list *rows)
{
    rows->len = 0;
    VEC_EACH (entry, summary->locks) {
        const struct lock_row *lock = *entry;
        if (lock->waiters >= MIN_WAITERS &&
            (!is_filtering(selection) || lock_matches(lock, selection->filter)))
            VEC_PUSH(*rows, lock);
    }
}
