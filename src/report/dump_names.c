#include "dump_names.h"

#include <stdio.h>
#include <string.h>

enum { MAX_LISTED_SINGLY = 8 };

struct pool {
    const char *pattern;
    VEC(const struct thread_row *) rows;
};

static const char *name_of(const struct thread_row *row)
{
    const char *title = row->process->title;
    return title && row->tid == row->pid ? title : row->name;
}

const char *dump_name_process(const struct summary *summary, const struct thread_row *row,
                              struct arena *arena)
{
    return summary->processes.len > 1 ? arena_printf(arena, " in pid %d", row->pid) : "";
}

const char *dump_name_thread(const struct summary *summary, const struct thread_row *row,
                             struct arena *arena)
{
    return arena_printf(arena, "\"%s\" tid %d%s", name_of(row), row->tid,
                        dump_name_process(summary, row, arena));
}

static const char *pattern_of(const char *name, struct arena *arena)
{
    int len = (int)strcspn(name, "0123456789");
    return name[len] ? arena_printf(arena, "%.*s*", len, name) : name;
}

/* "4133-4140, 4150". */
static const char *list_ids(const struct pool *pool, struct arena *arena)
{
    char *text = NULL;
    FILE *list = open_memstream(&text, &(size_t){0});
    if (!list)
        abort();
    const struct thread_row *const *rows = pool->rows.at;
    for (size_t first = 0; first < pool->rows.len;) {
        size_t last = first;
        while (last + 1 < pool->rows.len && rows[last + 1]->tid == rows[last]->tid + 1)
            last++;
        fprintf(list, "%s%d", first ? ", " : "", rows[first]->tid);
        if (last > first)
            fprintf(list, "-%d", rows[last]->tid);
        first = last + 1;
    }
    fclose(list);
    const char *kept = arena_strdup(arena, text);
    free(text);
    return kept;
}

static const char *name_pool(const struct summary *summary, const struct pool *pool,
                             struct arena *arena)
{
    const struct thread_row *first = pool->rows.at[0];
    if (pool->rows.len == 1)
        return dump_name_thread(summary, first, arena);
    bool one_name = true, one_process = true;
    VEC_EACH (row, pool->rows) {
        one_name &= strcmp(name_of(*row), name_of(first)) == 0;
        one_process &= (*row)->process == first->process;
    }
    return arena_printf(arena, "\"%s\" (%zu) tids %s%s", one_name ? name_of(first) : pool->pattern,
                        pool->rows.len, list_ids(pool, arena),
                        one_process ? dump_name_process(summary, first, arena) : "");
}

dump_lines dump_name_members(const struct summary *summary, const struct dump_group *group,
                             struct arena *arena)
{
    VEC(struct pool) pools = {0};
    struct indexes indexes = {0};
    VEC_EACH (row, group->rows) {
        const char *pattern = pattern_of(name_of(*row), arena);
        uint64_t key = group->count > MAX_LISTED_SINGLY ? hash_text(0, pattern) : (*row)->key;
        size_t index = indexes_find(&indexes, key, pools.len);
        if (index >= pools.len)
            VEC_PUSH(pools, (struct pool){.pattern = pattern});
        VEC_PUSH(pools.at[index].rows, *row);
    }
    dump_lines lines = {0};
    VEC_EACH (pool, pools) {
        VEC_PUSH(lines, name_pool(summary, pool, arena));
        VEC_FREE(pool->rows);
    }
    VEC_FREE(pools);
    indexes_free(&indexes);
    return lines;
}
