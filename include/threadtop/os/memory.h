/* Read access to another process's memory. It goes through a callback so that tests can fake it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct memory {
    size_t (*read)(void *context, uint64_t address, void *buffer, size_t size);
    void *context;
};

/* Returns how many bytes could be read from the start. */
static inline size_t memory_read(const struct memory *memory, uint64_t address, void *buffer,
                                 size_t size)
{
    return memory->read(memory->context, address, buffer, size);
}

static inline bool memory_read_all(const struct memory *memory, uint64_t address, void *buffer,
                                   size_t size)
{
    return memory_read(memory, address, buffer, size) == size;
}
