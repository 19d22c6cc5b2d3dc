/* Bounded reads from bytes that are not trusted. Numbers are little-endian. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define GO_WORD ((size_t)8)

struct go_bytes {
    const uint8_t *at;
    size_t size;
};

static inline bool go_bytes_has(struct go_bytes bytes, uint64_t offset, size_t size)
{
    return offset <= bytes.size && size <= bytes.size - offset;
}

/* Empty if `offset` is out of range. */
static inline struct go_bytes go_bytes_from(struct go_bytes bytes, uint64_t offset)
{
    if (offset >= bytes.size)
        return (struct go_bytes){0};
    return (struct go_bytes){.at = bytes.at + offset, .size = bytes.size - offset};
}

static inline struct go_bytes go_bytes_first(struct go_bytes bytes, uint64_t size)
{
    return (struct go_bytes){.at = bytes.at, .size = size < bytes.size ? size : bytes.size};
}

/* This and the next three give 0 for a number that is out of range. */
static inline uint64_t go_number(struct go_bytes bytes, uint64_t offset, size_t size)
{
    uint64_t value = 0;
    if (bytes.at && go_bytes_has(bytes, offset, size))
        memcpy(&value, bytes.at + offset, size);
    return value;
}

static inline uint8_t go_u8(struct go_bytes bytes, uint64_t offset)
{
    return (uint8_t)go_number(bytes, offset, sizeof(uint8_t));
}

static inline uint32_t go_u32(struct go_bytes bytes, uint64_t offset)
{
    return (uint32_t)go_number(bytes, offset, sizeof(uint32_t));
}

static inline uint64_t go_u64(struct go_bytes bytes, uint64_t offset)
{
    return go_number(bytes, offset, sizeof(uint64_t));
}

/* Finds the next `pattern` from *offset on, and sets *offset to its start. */
static inline bool go_bytes_find(struct go_bytes bytes, const void *pattern, size_t size,
                                 size_t *offset)
{
    struct go_bytes rest = go_bytes_from(bytes, *offset);
    const uint8_t *found = rest.at ? memmem(rest.at, rest.size, pattern, size) : NULL;
    if (found)
        *offset = (size_t)(found - bytes.at);
    return found != NULL;
}
