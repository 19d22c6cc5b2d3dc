#include "pools.h"

#include <ctype.h>
#include <string.h>

void pools_name(const char *name, char pool[TITLE_SIZE])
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

static double likeness(const struct thread_row *member, const struct thread_row *pool)
{
    bool same_wait = state_is_blocked(pool->state) && member->main_wait == pool->main_wait;
    return same_wait + member->shares[pool->state];
}

static const struct thread_row *fold_pool(const struct pool *pool, struct arena *arena)
{
    const struct thread_row *first = pool->members.at[0];
    if (pool->members.len == 1)
        return first;
    uint64_t *keys = arena_zeroed(arena, pool->members.len * sizeof *keys);
    const char *name = thread_row_label(first);
    VEC_EACH (entry, pool->members)
        name = strcmp(thread_row_label(*entry), name) ? pool->name : name;
    struct thread_row *sum = ARENA_NEW(arena, struct thread_row);
    *sum = (struct thread_row){.key = pool->key,
                               .pid = first->pid,
                               .name = arena_printf(arena, "%s (%zu)", name, pool->members.len),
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
    sum->typical = first;
    VEC_EACH (entry, pool->members)
        if (likeness(*entry, sum) > likeness(sum->typical, sum))
            sum->typical = *entry;
    return sum;
}

/* A main thread is no part of the pool that has inherited its name, but the main threads of
 * processes with one name or title are a pool. */
static struct pool pool_of(const struct thread_row *row)
{
    struct pool pool = {0};
    if (thread_row_title(row))
        name_titled_pool(thread_row_title(row), pool.name);
    else
        pools_name(row->name, pool.name);
    pool.key = hash_text(hash_text(row->tid == row->pid, pool.name),
                         row->tid == row->pid ? NULL : row->process->name);
    return pool;
}

/* Threads often all have the program's name, so the idle ones are told apart by where they wait. */
static struct pool idle_pool_of(const struct thread_row *row)
{
    if (!row->left_early && !(thread_row_is_idle(row) && row->main_wait))
        return (struct pool){.key = row->key};
    struct pool pool = pool_of(row);
    if (row->left_early) {
        pool.key = hash_number(pool.key, row->process->dropped);
        return pool;
    }
    pool.key = hash_number(hash_number(pool.key, row->main_wait->kind->id),
                           thread_row_site_in(row, row->main_wait).key);
    return pool;
}

static int largest_first(const void *left, const void *right)
{
    const struct pool *a = *(struct pool *const *)left, *b = *(struct pool *const *)right;
    return a->members.len != b->members.len ? ORDER(b->members.len, a->members.len)
                                            : ORDER(a->members.at[0]->key, b->members.at[0]->key);
}

void pools_fold(row_list *rows, bool only_idle, struct arena *arena)
{
    struct map by_key = {0};
    VEC(struct pool *) pools = {0};
    VEC_EACH (entry, *rows) {
        const struct thread_row *row = *entry;
        struct pool found = only_idle ? idle_pool_of(row) : pool_of(row);
        struct pool *pool = map_get(&by_key, found.key);
        if (!pool) {
            pool = ARENA_NEW(arena, struct pool);
            *pool = found;
            map_put(&by_key, found.key, pool);
            VEC_PUSH(pools, pool);
        }
        VEC_PUSH(pool->members, row);
    }
    if (only_idle)
        VEC_SORT(pools, largest_first);
    rows->len = 0;
    VEC_EACH (pool, pools) {
        VEC_PUSH(*rows, fold_pool(*pool, arena));
        VEC_FREE((*pool)->members);
    }
    VEC_FREE(pools);
    map_free(&by_key);
}
