#include "block_cache.h"

#include <string.h>

void block_cache_flush(struct block_cache *cache)
{
    memset(cache->starts, 0, sizeof cache->starts);
}

void block_cache_reset(struct block_cache *cache, const struct memory *source, size_t max_reads)
{
    cache->source = source;
    cache->failed = false;
    cache->reads_left = max_reads;
    block_cache_flush(cache);
}

static bool read_source(struct block_cache *cache, uint64_t address, void *buffer, size_t size)
{
    if (!cache->reads_left)
        return false;
    cache->reads_left--;
    return memory_read_all(cache->source, address, buffer, size);
}

/* NULL if it cannot be read. Nothing is ever mapped at address 0. */
static const uint8_t *block_at(struct block_cache *cache, uint64_t start)
{
    size_t slot = start / BLOCK_SIZE_BYTES % CACHED_BLOCKS;
    if (start && cache->starts[slot] != start)
        cache->starts[slot] =
            read_source(cache, start, cache->blocks[slot], BLOCK_SIZE_BYTES) ? start : 0;
    return start && cache->starts[slot] == start ? cache->blocks[slot] : NULL;
}

static bool read_blocks(struct block_cache *cache, uint64_t address, uint8_t *buffer, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t offset = (address + done) % BLOCK_SIZE_BYTES;
        size_t len =
            size - done < BLOCK_SIZE_BYTES - offset ? size - done : BLOCK_SIZE_BYTES - offset;
        const uint8_t *block = block_at(cache, address + done - offset);
        if (!block)
            return false;
        memcpy(buffer + done, block + offset, len);
        done += len;
    }
    return true;
}

bool block_cache_read(struct block_cache *cache, uint64_t address, void *buffer, size_t size)
{
    if (size > BLOCK_SIZE_BYTES ? read_source(cache, address, buffer, size)
                                : read_blocks(cache, address, buffer, size))
        return true;
    memset(buffer, 0, size);
    cache->failed = true;
    return false;
}

/* All the machines that are read are little-endian. */
static uint64_t read_number(struct block_cache *cache, uint64_t address, size_t size)
{
    uint64_t value = 0;
    block_cache_read(cache, address, &value, size);
    return value;
}

uint8_t block_cache_u8(struct block_cache *cache, uint64_t address)
{
    return (uint8_t)read_number(cache, address, sizeof(uint8_t));
}

uint16_t block_cache_u16(struct block_cache *cache, uint64_t address)
{
    return (uint16_t)read_number(cache, address, sizeof(uint16_t));
}

uint32_t block_cache_u32(struct block_cache *cache, uint64_t address)
{
    return (uint32_t)read_number(cache, address, sizeof(uint32_t));
}

uint64_t block_cache_u64(struct block_cache *cache, uint64_t address)
{
    return read_number(cache, address, sizeof(uint64_t));
}

bool block_cache_string(struct block_cache *cache, uint64_t address, char *text, size_t size)
{
    for (size_t len = 0; len < size;) {
        size_t in_block = BLOCK_SIZE_BYTES - (address + len) % BLOCK_SIZE_BYTES;
        size_t wanted = in_block < size - len ? in_block : size - len;
        if (!block_cache_read(cache, address + len, text + len, wanted))
            break;
        if (memchr(text + len, '\0', wanted))
            return true;
        len += wanted;
    }
    *text = '\0';
    cache->failed = true;
    return false;
}
