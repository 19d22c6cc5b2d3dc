#include "threadtop/base/map.h"

#include <string.h>

uint64_t hash_number(uint64_t hash, uint64_t value)
{
    /* The SplitMix64 mixer: every input bit reaches every output bit. */
    uint64_t x = (hash * 0x9e3779b97f4a7c15U) + value + 0x9e3779b97f4a7c15U;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t len)
{
    hash = hash_number(hash, len);
    for (size_t at = 0; at < len; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, len - at < sizeof word ? len - at : sizeof word);
        hash = hash_number(hash, word);
    }
    return hash;
}

uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text)) : hash_number(hash, UINT64_MAX);
}

static size_t home_of(const struct map *map, uint64_t key)
{
    return (size_t)hash_number(0, key) & (map->cap - 1);
}

/* The slot that holds `key`, or the free one where it belongs. */
static struct map_slot *slot_of(const struct map *map, uint64_t key)
{
    size_t at = home_of(map, key);
    while (map->slots[at].value && map->slots[at].key != key)
        at = (at + 1) & (map->cap - 1);
    return &map->slots[at];
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->cap ? slot_of(map, key)->value : NULL;
}

static void grow(struct map *map)
{
    struct map old = *map;
    map->cap = old.cap ? old.cap * 2 : 16;
    map->slots = mem_zeroed(map->cap, sizeof *map->slots);
    for (size_t i = 0; i < old.cap; i++)
        if (old.slots[i].value)
            *slot_of(map, old.slots[i].key) = old.slots[i];
    free(old.slots);
}

void map_put(struct map *map, uint64_t key, void *value)
{
    if (map->len * 4 >= map->cap * 3)
        grow(map);
    struct map_slot *slot = slot_of(map, key);
    map->len += !slot->value;
    *slot = (struct map_slot){key, value};
}

void map_remove(struct map *map, uint64_t key)
{
    if (!map_get(map, key))
        return;
    size_t mask = map->cap - 1;
    size_t hole = (size_t)(slot_of(map, key) - map->slots);
    /* Shift later entries back into the freed slot, or linear probing would not find them. */
    for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
        if (((at - home_of(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = NULL;
    map->len--;
}

void *map_next(const struct map *map, size_t *cursor)
{
    while (*cursor < map->cap) {
        void *value = map->slots[*cursor].value;
        (*cursor)++;
        if (value)
            return value;
    }
    return NULL;
}

void map_free(struct map *map)
{
    free(map->slots);
    *map = (struct map){0};
}

void map_free_all(struct map *map)
{
    size_t cursor = 0;
    for (void *value; (value = map_next(map, &cursor));)
        free(value);
    map_free(map);
}

size_t indexes_find(struct indexes *indexes, uint64_t key, size_t next)
{
    uintptr_t number = (uintptr_t)map_get(&indexes->map, key);
    if (number)
        return number - 1;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the stored value is the index plus one */
    map_put(&indexes->map, key, (void *)(next + 1));
    return next;
}

void indexes_free(struct indexes *indexes)
{
    map_free(&indexes->map);
}

const char *strings_keep(struct strings *strings, const char *text)
{
    if (!text)
        return NULL;
    uint64_t key = hash_text(0, text);
    char *kept = map_get(&strings->index, key);
    if (!kept) {
        kept = arena_strdup(&strings->arena, text);
        map_put(&strings->index, key, kept);
    }
    return kept;
}

void strings_free(struct strings *strings)
{
    map_free(&strings->index);
    arena_free(&strings->arena);
}
