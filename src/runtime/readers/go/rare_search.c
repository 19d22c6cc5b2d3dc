#include "rare_search.h"

enum { MAX_FOUND = 256, MAX_FOUND_ALIKE = 32 };

struct finds {
    struct indexes signatures;
    size_t counts[MAX_FOUND]; /* by signature */
    size_t total;
};

void rare_search_add_common(struct rare_search *search, uint64_t signature)
{
    indexes_find(&search->common, signature, 0);
}

static bool is_worth_reading(const struct rare_search *search, struct finds *finds,
                             const struct go_g *g)
{
    if (!g->alive || g->state == GOROUTINE_RUNNING || finds->total == MAX_FOUND)
        return false;
    uint64_t signature = go_g_signature(g);
    if (map_get(&search->common.map, signature))
        return false;
    size_t index = indexes_find(&finds->signatures, signature, finds->signatures.map.len);
    if (finds->counts[index] == MAX_FOUND_ALIKE)
        return false;
    finds->counts[index]++;
    finds->total++;
    return true;
}

void rare_search_run(struct rare_search *search, const struct goroutines *goroutines,
                     goroutine_flags *found)
{
    if (!search->common.map.len)
        return;
    size_t total = goroutines->all.len;
    size_t end = search->next + RARE_SEARCH_SIZE < total ? search->next + RARE_SEARCH_SIZE : total;
    struct finds finds = {0};
    for (size_t first = search->next; first < end; first += GO_BATCH) {
        struct go_g gs[GO_BATCH];
        size_t count = end - first < GO_BATCH ? end - first : GO_BATCH;
        for (size_t i = 0; i < count; i++)
            gs[i].address = goroutines->all.at[first + i].address;
        go_g_read(goroutines->sites->program, gs, count);
        for (size_t i = 0; i < count; i++)
            if (!found->at[first + i] && is_worth_reading(search, &finds, &gs[i]))
                found->at[first + i] = true;
    }
    search->next = end < total ? end : 0;
    indexes_free(&finds.signatures);
    indexes_free(&search->common);
}

void rare_search_free(struct rare_search *search)
{
    indexes_free(&search->common);
}
