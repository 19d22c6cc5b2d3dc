/* Reads a process's memory in aligned blocks, so that nearby fields cost one system call.
 *
 * A failed read gives zeros and sets `failed`, so a run of reads needs one check at its end. */
#pragma once

#include "threadtop/os/memory.h"

enum { BLOCK_SIZE_BYTES = 1024, CACHED_BLOCKS = 64 };

struct block_cache {
    const struct memory *source;
    bool failed;       /* a read has failed or passed the limit; the user may clear it */
    size_t reads_left; /* from `source` */
    uint64_t starts[CACHED_BLOCKS]; /* 0 for an empty slot */
    uint8_t blocks[CACHED_BLOCKS][BLOCK_SIZE_BYTES];
};

/* Forgets all that was read. `max_reads` bounds the work that corrupt memory can cause. */
void block_cache_reset(struct block_cache *cache, const struct memory *source, size_t max_reads);
/* Forgets all that was read, and keeps the limit and `failed`. Use it to read a value again. */
void block_cache_flush(struct block_cache *cache);

/* More than a block is read at once, and is not cached. */
bool block_cache_read(struct block_cache *cache, uint64_t address, void *buffer, size_t size);
uint8_t block_cache_u8(struct block_cache *cache, uint64_t address);
uint16_t block_cache_u16(struct block_cache *cache, uint64_t address);
uint32_t block_cache_u32(struct block_cache *cache, uint64_t address);
uint64_t block_cache_u64(struct block_cache *cache, uint64_t address);
/* A string that ends within `size` bytes. On failure `text` is "". */
bool block_cache_string(struct block_cache *cache, uint64_t address, char *text, size_t size);
