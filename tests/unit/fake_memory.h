/* A target's memory for tests: one readable, zero-filled region. */
#pragma once

#include "threadtop/os/memory.h"

enum { FAKE_MEMORY_SIZE = 16 << 10 };

struct fake_memory {
    uint64_t start;
    size_t pointer_size;
    unsigned reads;
    /* If set, it is called after each read, and may change the memory as a running program does. */
    void (*after_read)(struct fake_memory *fake);
    uint8_t bytes[FAKE_MEMORY_SIZE];
};

/* A read that runs off the end is cut short, as one of /proc/PID/mem is. */
struct memory fake_memory_reader(struct fake_memory *fake);

void fake_memory_put(struct fake_memory *fake, uint64_t address, const void *bytes, size_t size);
void fake_memory_put_word(struct fake_memory *fake, uint64_t address, uint32_t value);
/* Writes `pointer_size` bytes. */
void fake_memory_put_pointer(struct fake_memory *fake, uint64_t address, uint64_t value);
