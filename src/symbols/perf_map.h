/* An index of a perf map, the file in which a JIT compiler lists the code that it has made. Each
 * line is "START SIZE NAME", with the numbers in hex. The file only grows, and is not trusted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PERF_MAP_MAX_READ = 16 << 20,  /* bytes; of more than this at once, only the last are read */
    PERF_MAP_MAX_ENTRIES = 250000, /* past this, the oldest are forgotten */
    PERF_MAP_NAME_SIZE = 1024,     /* a longer name is cut */
};

struct perf_map_entry {
    uint64_t start, size;
    uint64_t id; /* differs between any two entries that one map has had */
};

struct perf_map;

/* Takes over the descriptor, which is that of a regular file. It reads nothing yet. */
struct perf_map *perf_map_new(int fd);
void perf_map_free(struct perf_map *map);

/* Reads the whole lines that have been added since the last call. An entry replaces all the earlier
 * ones that it overlaps, because their code has been freed. */
void perf_map_update(struct perf_map *map);
size_t perf_map_entry_count(const struct perf_map *map);
/* Whether the file had been deleted at the last update. */
bool perf_map_is_deleted(const struct perf_map *map);

/* The entry that holds `address`, or NULL. It is valid until the next update. */
const struct perf_map_entry *perf_map_find(const struct perf_map *map, uint64_t address);
/* Names stay in the file. False if it has been rewritten; the next update then starts afresh. */
bool perf_map_read_name(struct perf_map *map, const struct perf_map_entry *entry,
                        char name[PERF_MAP_NAME_SIZE]);
