/* The fields of an A64 instruction. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The lowest bits of the register fields. */
enum { RD = 0, RN = 5, RM = 16 };

static inline uint32_t field(uint32_t word, int low, int bits)
{
    return word >> low & ((UINT32_C(1) << bits) - 1);
}

static inline int64_t signed_field(uint32_t word, int low, int bits)
{
    int64_t sign = INT64_C(1) << (bits - 1);
    return (field(word, low, bits) ^ sign) - sign;
}

/* A signed number of instructions, in bytes. */
static inline int64_t offset_at(uint32_t word, int low, int bits)
{
    return signed_field(word, low, bits) * (int64_t)sizeof word;
}
