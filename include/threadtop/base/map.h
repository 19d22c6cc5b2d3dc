/* Hashing, a map from 64-bit keys to pointers, and a pool of shared strings. */
#pragma once

#include "threadtop/base/mem.h"

#include <stdint.h>

/* Each folds one more value into `hash`. At 64 bits, a hash serves as an identity. */
uint64_t hash_number(uint64_t hash, uint64_t value);
uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t len);
uint64_t hash_text(uint64_t hash, const char *text); /* NULL differs from "" */

/* All zeros is an empty map. Values are never NULL and stay the caller's. */
struct map {
    struct map_slot {
        uint64_t key;
        void *value;
    } * slots;
    size_t len, cap;
};
void *map_get(const struct map *map, uint64_t key);
void map_put(struct map *map, uint64_t key, void *value);
void map_remove(struct map *map, uint64_t key);
/* The next value in no set order, or NULL. Start with *cursor = 0; do not change the map. */
void *map_next(const struct map *map, size_t *cursor);
void map_free(struct map *map);
/* The same, after passing each value to free(). */
void map_free_all(struct map *map);

/* One lasting copy of each distinct string; all zeros is an empty pool. */
struct strings {
    struct map index;
    struct arena arena;
};
const char *strings_keep(struct strings *strings, const char *text); /* NULL stays NULL */
void strings_free(struct strings *strings);

/* A map from keys to places in an array; all zeros is an empty one. */
struct indexes {
    struct map map;
};
/* The key's place. A new key is given `next`. */
size_t indexes_find(struct indexes *indexes, uint64_t key, size_t next);
void indexes_free(struct indexes *indexes);
