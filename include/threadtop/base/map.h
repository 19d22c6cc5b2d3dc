/* Hashing, a map from 64-bit keys to pointers, and a pool of shared strings. */
#pragma once

#include "threadtop/base/mem.h"

#include <stdint.h>

/* Each mixes one more value into `hash`. Collisions are rare enough at 64 bits that callers use a
 * hash as an identity. */
uint64_t hash_number(uint64_t hash, uint64_t value);
uint64_t hash_bytes(uint64_t hash, const char *bytes, size_t len);
uint64_t hash_text(uint64_t hash, const char *text); /* NULL differs from "" */

/* All zeros is an empty map. Values must not be NULL, and the caller owns them. */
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
/* Iterates in no particular order, and returns NULL at the end. Start with *cursor = 0, and do not
 * change the map meanwhile. */
void *map_next(const struct map *map, size_t *cursor);
void map_free(struct map *map);
/* Calls free() on each value, then frees the map. */
void map_free_all(struct map *map);

/* Interned strings, valid until the pool is freed; all zeros is an empty pool. */
struct strings {
    struct map index;
    struct arena arena;
};
const char *strings_keep(struct strings *strings, const char *text); /* NULL stays NULL */
void strings_free(struct strings *strings);

/* A map from keys to array indexes; all zeros is an empty one. */
struct indexes {
    struct map map;
};
/* Returns the key's index. A new key is added with the index `next`. */
size_t indexes_find(struct indexes *indexes, uint64_t key, size_t next);
void indexes_free(struct indexes *indexes);
