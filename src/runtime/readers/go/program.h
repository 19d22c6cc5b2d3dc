/* What is known of one attached Go process, and does not change. */
#pragma once

#include "globals.h"

struct go_program {
    const struct language_host *host;
    struct go_binary binary;
    struct go_layout layout;
    struct go_globals globals;
};

/* 0 if it cannot be read. */
static inline uint64_t go_read_number(const struct go_program *program, uint64_t address,
                                      size_t size)
{
    uint64_t value = 0;
    return memory_read_all(&program->host->memory, address, &value, size) ? value : 0;
}

static inline uint64_t go_read_word(const struct go_program *program, uint64_t address)
{
    return go_read_number(program, address, GO_WORD);
}
